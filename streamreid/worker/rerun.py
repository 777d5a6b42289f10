"""Running a recording that the gallery has results of."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from streamreid.gallery.analyses import MAX_COPIES, Analysis, Copy
from streamreid.gallery.entries import Reanalysis, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import recording_key
from streamreid.linking.predecessors import EarlierResults
from streamreid.video.fingerprint import running_checksums
from streamreid.video.recording import Recording
from streamreid.worker.publisher import with_picture

UNFINISHED_FRAMES = 2  # at the end of a file that is still being written
SETTLING_S = 3.0  # a track takes this long to be reported, at most
SHORT_BY_S = 0.5  # analyses end on different frames


def identify(gallery: Gallery, recording: Recording) -> tuple[str, tuple[Copy, ...]]:
    """The id under which the gallery knows this footage, and its copies with this one last."""
    known = {
        analysis.run.partition(".")[0]: analysis.copies
        for key, analysis in gallery.analyses.items()
        if key == recording_key(recording.camera, analysis.run)
    }
    for name, copies in known.items():
        if any(copy.file == recording.id for copy in copies):
            return name, tuple(sorted(copies, key=lambda copy: copy.file == recording.id))
    checksums = running_checksums(recording.path) or [int(recording.id, 16)]
    frames = max(len(checksums) - UNFINISHED_FRAMES, 1)
    own = Copy(recording.id, frames, checksums[frames - 1])
    beginnings = [
        (copy.frames, name)
        for name, copies in known.items()
        for copy in copies
        if copy.frames <= len(checksums) and checksums[copy.frames - 1] == copy.checksum
    ]
    if not beginnings or recording_key(recording.camera, recording.id) in gallery.recordings:
        return recording.id, (own,)
    _, name = max(beginnings)
    return name, (*known[name], own)[-MAX_COPIES:]


class Rerun:
    """Holds back the updates of such recordings until they can replace all the earlier results."""

    def __init__(
        self, gallery: Gallery, analyses: Mapping[str, Analysis], starts: Mapping[str, float]
    ) -> None:
        self.stand_ins: dict[str, str] = {}  # for a held-back tracklet, the stored one in its boxes
        self._analyses = dict(analyses)
        self._starts = dict(starts)
        self._earlier: dict[str, EarlierResults] = {}
        self._held: dict[str, Update] = {}
        for camera, analysis in analyses.items():
            if recording_key(camera, analysis.run) in gallery.recordings:
                earlier = EarlierResults(gallery, camera, analysis, starts[camera])
                stored = gallery.analyses.get(earlier.recording)
                runs = {stored.run} if stored else {t.run for t in earlier.tracklets.values()}
                if runs != {analysis.run}:
                    self._earlier[camera] = earlier

    @property
    def cameras(self) -> list[str]:
        """Those whose updates are being held back."""
        return list(self._earlier)

    def hold(self, updates: Sequence[Update]) -> list[Update]:
        """Keep the updates of those cameras, and return the rest."""
        for update in updates:
            tracklet = update.tracklet
            if earlier := self._earlier.get(tracklet.camera):
                self._held[tracklet.key] = with_picture(update, self._held.get(tracklet.key))
                found = earlier.predecessors(tracklet)
                self.stand_ins[tracklet.key] = found[0].key if found else ""
        return [update for update in updates if update.tracklet.camera not in self._earlier]

    def has_passed(self, times: Mapping[str, float]) -> bool:
        """Whether frames of these times, by camera, are well beyond all the earlier results."""
        return all(self._lead_s(camera, times) >= SETTLING_S for camera in self._earlier)

    def covers(self, times: Mapping[str, float], read_whole: bool) -> bool:
        """Whether a run that ends at these times, or at its files' ends, leaves nothing out."""
        for camera in self._earlier:
            copies = self._analyses[camera].copies
            longest = copies[-1].frames >= max(copy.frames for copy in copies)
            if not (read_whole and longest) and self._lead_s(camera, times) < -SHORT_BY_S:
                return False
        return True

    def entry(self) -> Reanalysis:
        """What replaces the earlier results. Harvested crops are too large for it."""
        return Reanalysis(
            {camera: self._analyses[camera] for camera in self._earlier},
            {camera: self._starts[camera] for camera in self._earlier},
            tuple(replace(update, harvest_jpegs=()) for update in self._held.values()),
        )

    def end(self) -> list[Update]:
        """Once the entry is stored, hold nothing back. Returns the updates that have crops."""
        harvested = [update for update in self._held.values() if update.harvest_jpegs]
        self._earlier.clear()
        self._held.clear()
        return harvested

    def _lead_s(self, camera: str, times: Mapping[str, float]) -> float:
        start = self._starts[camera]
        return times.get(camera, start) - start - self._earlier[camera].end_s
