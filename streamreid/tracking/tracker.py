"""The default tracker: SORT's loop, with weak boxes, appearance, recovery and splitting."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from streamreid.core.arrays import Floats, area, intersection, iou
from streamreid.core.observations import (
    NOBODY,
    CropFeatures,
    Detections,
    Looker,
    Observation,
    TrackerStep,
    TrackSplit,
)
from streamreid.tracking.assignment import assign, margins_of, sane
from streamreid.tracking.likeness import Contrast, Template
from streamreid.tracking.motion import BatchKalmanFilter
from streamreid.tracking.settings import TrackerSettings

MAX_DOUBTFUL_LOOKS = 8


@dataclass(slots=True, eq=False)
class _Track:
    id: int
    template: Template
    seen_at: float
    began_at: float  # under this id
    looked_at: float = -np.inf
    hits: float = 0
    confirmed: bool = False
    unconfirmed: list[Observation] = field(default_factory=list)
    # (margin, time) of the least certain match between its last true look and first doubtful one.
    weakest: tuple[float, float] = (np.inf, 0.0)


class Tracker:
    """Follows the people of one camera. Call `update` with each analysed frame, in time order."""

    def __init__(self, settings: TrackerSettings | None = None) -> None:
        self._settings = settings or TrackerSettings()
        self._motions = BatchKalmanFilter(self._settings)  # in the order of the tracks
        self._contrast = Contrast()
        self._ids = itertools.count(1)
        self._tracks: list[_Track] = []
        self._time, self._given, self._moved = -np.inf, NOBODY, True

    def update(
        self,
        detections: Detections,
        time: float,
        looker: Looker | None = None,
        size_hw: tuple[int, ...] | None = None,
    ) -> TrackerStep:
        # The very same boxes again say that the scene has not changed, so nobody has swapped.
        self._moved, self._given = detections is not self._given, detections
        detections = sane(detections, size_hw, self._settings.min_score)
        step = TrackerStep([], [], self._expire(time))
        if self._tracks:
            self._motions.predict(max(time - self._time, 0))
        if len(detections):
            self._follow(detections, time, looker, step)
        self._time = time
        return step

    def reset(self) -> TrackerStep:
        """End every track. Later tracks still get new ids."""
        return TrackerStep([], [], self._expire(np.inf))

    def forget_looks(self) -> None:
        """The tracks go on, but descriptors from now on cannot be compared with earlier ones."""
        self._contrast = Contrast()
        for track in self._tracks:
            track.template, track.looked_at = Template(self._settings.template_memory), -np.inf
            track.unconfirmed = [replace(seen, look=None) for seen in track.unconfirmed]

    def _expire(self, time: float) -> list[int]:
        def is_over(track: _Track) -> bool:
            missed = track.seen_at < self._time
            if not track.confirmed and missed:
                return True
            # However slowly frames come, a track gets its chance in the next one.
            return time - track.seen_at > self._settings.max_gap_s * (1 if missed else 3)

        over = [track for track in self._tracks if is_over(track)]
        if over:
            self._motions.keep([n for n, track in enumerate(self._tracks) if track not in over])
            self._tracks = [track for track in self._tracks if track not in over]
        return [track.id for track in over if track.confirmed]

    def _follow(
        self, found: Detections, time: float, looker: Looker | None, step: TrackerStep
    ) -> None:
        s, gains = self._settings, self._motion_gains(found)
        matches, margins = assign(gains), margins_of(gains)
        looks = self._look(looker, found, matches, margins, time) if looker else {}
        if looks:
            cosines = self._cosines(looks, gains.shape)
            gains += self._appearance_gains(cosines, looks)
            by_motion, matches = matches, assign(gains)
            self._learn_contrast(cosines, looks, matches)
            # A track in plain view that looks wrong goes on, to be cut where it went astray.
            for row, column in by_motion.items():
                free = row not in matches and column not in matches.values()
                clean = row in looks and looks[row].quality >= s.clean_quality
                if free and clean and margins[row][column] >= s.ambiguity:
                    matches[row] = column
        for row, column in matches.items():
            track = self._tracks[column]
            if looker and self._is_close_call(gains[row].tolist(), column, time):
                self._split(track, time, step)
                track.template = Template(s.template_memory)
                track.looked_at, track.weakest = -np.inf, (np.inf, time)
            if not track.template.doubtful:
                # Of matches that are all beyond doubt, the first counts as the weakest.
                track.weakest = min(track.weakest, (min(margins[row][column], s.ambiguity), time))
        if rows := list(matches):
            self._motions.correct(
                list(matches.values()), found.boxes_xyxy[rows], found.scores[rows]
            )
        if rows := self._newcomers(found, matches):
            self._motions.start(found.boxes_xyxy[rows], found.scores[rows])
            for row in rows:
                matches[row] = len(self._tracks)
                self._tracks.append(
                    _Track(next(self._ids), Template(s.template_memory), time, time)
                )
        boxes, scores = self._motions.boxes_xyxy, found.scores.tolist()
        for row, column in matches.items():
            track = self._tracks[column]
            seen = Observation(track.id, time, boxes[column], scores[row], looks.get(row))
            self._record(track, seen, step)

    def _motion_gains(self, found: Detections) -> Floats:
        """(boxes, tracks): log odds of a match, before appearance."""
        if not self._tracks:
            return np.empty((len(found), 0))
        s, gains = self._settings, self._motions.log_density(found.boxes_xyxy, found.scores)
        gains += s.overlap_gain * iou(found.boxes_xyxy, self._motions.boxes_xyxy)
        gains += s.score_gain * (found.scores[:, None] - s.even_score)
        gains += [
            s.match_bias
            - s.lost_cost * (track.seen_at < self._time)
            - s.unconfirmed_cost * (not track.confirmed)
            for track in self._tracks
        ]
        for column, track in enumerate(self._tracks):
            if self._time - track.seen_at > s.weak_gap_s:
                gains[found.scores < s.start_score, column] = -1e3
        return gains

    def _look(
        self,
        looker: Looker,
        found: Detections,
        matches: dict[int, int],
        margins: list[list[float]],
        time: float,
    ) -> dict[int, CropFeatures]:
        """At boxes that motion alone cannot place, and clean views of tracks that are due one."""
        s, least = self._settings, {}  # by row, the quality from which a look is worth its cost
        for row, score in enumerate(found.scores.tolist()):
            if row in matches:
                track = self._tracks[matches[row]]
                due = time - track.looked_at >= self._look_every_s(track.template)
                if due and track.template.weight < 1:
                    least[row] = 0.0
                elif margins[row][matches[row]] < s.ambiguity or track.seen_at < self._time:
                    least[row] = s.hopeless_quality
                elif due:
                    least[row] = s.clean_quality
            elif score >= s.start_score:
                least[row] = 0.0
        if not least:
            return {}
        quality = looker.quality(found)
        rows = [row for row in least if quality[row] >= least[row]]
        return dict(zip(rows, looker.look(found.boxes_xyxy[rows], quality[rows]), strict=True))

    def _look_every_s(self, template: Template) -> float:
        s = self._settings
        if template.doubt:
            return s.doubtful_look_every_s
        return s.settled_look_every_s if template.weight >= s.settled_weight else s.look_every_s

    def _is_close_call(self, gains: list[float], column: int, time: float) -> bool:
        """Whether a box might as well be someone else's. The linker, which knows more, decides."""
        s, track = self._settings, self._tracks[column]
        if not (self._moved and track.confirmed) or time - track.began_at <= s.shortest_part_s:
            return False
        others = zip(gains, self._tracks, strict=True)
        rival = max((g for g, t in others if t.confirmed and t is not track), default=-np.inf)
        if self._time - track.seen_at > s.sure_gap_s:
            return rival > s.distant_rival
        return rival > max(gains[column] - s.sure_margin, 0)

    def _split(self, track: _Track, since: float, step: TrackerStep) -> None:
        step.splits.append(TrackSplit(track.id, new_id := next(self._ids), since))
        step.ended.append(track.id)
        track.id, track.began_at = new_id, since

    def _cosines(self, looks: dict[int, CropFeatures], shape: tuple[int, ...]) -> Floats:
        """(boxes, tracks), NaN where either has no descriptor."""
        cosines = np.full(shape, np.nan)
        known = {
            c: t.template.vector
            for c, t in enumerate(self._tracks)
            if t.template.vector is not None
        }
        if looks and known:
            descriptors = np.array([look.descriptor for look in looks.values()])
            cosines[np.ix_(list(looks), list(known))] = (
                descriptors @ np.array(list(known.values())).T
            )
        return cosines

    def _appearance_gains(self, cosines: Floats, looks: dict[int, CropFeatures]) -> Floats:
        s = self._settings
        trust = np.zeros(len(cosines))
        trust[list(looks)] = [look.quality for look in looks.values()]
        trust = np.sqrt(np.outer(trust, [min(t.template.weight, 1) for t in self._tracks]))
        evidence = s.appearance_gain * np.nan_to_num(self._contrast.log_ratio(cosines))
        return trust * np.clip(evidence, -s.appearance_limit, s.appearance_limit)

    def _learn_contrast(
        self, cosines: Floats, looks: dict[int, CropFeatures], matches: dict[int, int]
    ) -> None:
        rows = [
            r for r in matches if r in looks and looks[r].quality >= self._settings.clean_quality
        ]
        if rows:
            pairs = cosines[np.ix_(rows, list(matches.values()))]
            own = np.equal.outer(rows, list(matches))
            self._contrast.learn(pairs[own & ~np.isnan(pairs)], pairs[~own & ~np.isnan(pairs)])

    def _newcomers(self, found: Detections, taken: Collection[int]) -> list[int]:
        """Strong unmatched boxes, less second boxes on someone who already has one."""
        s, boxes = self._settings, found.boxes_xyxy
        rows: list[int] = []
        for row, score in sorted(enumerate(found.scores.tolist()), key=lambda pair: -pair[1]):
            if row not in taken and score >= s.start_score:
                box, others = boxes[row : row + 1], boxes[[*taken, *rows]]
                inside = intersection(box, others) / area(box)
                if not ((iou(box, others) > s.start_overlap) | (inside > s.start_inside)).any():
                    rows.append(row)
        return rows

    def _record(self, track: _Track, seen: Observation, step: TrackerStep) -> None:
        track.seen_at = time = seen.time
        track.hits += seen.score >= self._settings.start_score
        track.unconfirmed.append(seen)
        slow = (
            track.hits == len(track.unconfirmed)
            and time - track.began_at >= self._settings.confirm_s
        )
        track.confirmed |= slow or track.hits >= self._settings.confirm_hits
        if track.confirmed:
            step.seen.extend(track.unconfirmed)
            track.unconfirmed.clear()
        del track.unconfirmed[:-50]  # a weak box on a coat stand can go on for ever
        if seen.look:
            track.looked_at = time
            self._check_person(track, seen.look, step)

    def _check_person(self, track: _Track, look: CropFeatures, step: TrackerStep) -> None:
        """Split the track where it was least sure, if it has come to show someone else."""
        s, template = self._settings, track.template
        evidence = 0.0
        if template.vector is not None and template.weight >= 1:
            if look.quality < s.clean_quality:
                return
            cosine = np.asarray(look.descriptor @ template.vector)
            evidence = s.appearance_gain * float(self._contrast.log_ratio(cosine))
            evidence = look.quality**0.5 * max(evidence, -0.7 * s.split_doubt)
        template.add(look, evidence)
        if template.doubt > s.split_doubt or len(template.doubtful) > MAX_DOUBTFUL_LOOKS:
            if track.confirmed:
                self._split(track, track.weakest[1], step)
            template.restart()
        if template.doubt == 0:
            track.weakest = (np.inf, track.seen_at)
