"""Raising one alert for each visit of a watched person, and correcting it as evidence changes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

import numpy as np
from msgspec.structs import replace

from streamreid.alerts.events import announce, new_alert_id
from streamreid.alerts.watchlist import Visit, Watchlist, applies
from streamreid.core.arrays import Floats
from streamreid.gallery.exclusion import seen_together
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import SAME_VISIT_S, representatives_of, visits_of
from streamreid.gallery.records import Tracklet
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.watch_records import STANDING, Alert, Watch

RETRACT_SHARE = 0.3  # of the threshold: an alert must not flicker
PRESENT_S = 3.0
RECENT_ALERTS = 8  # of a watch in a camera, that a new visit is checked against

Crowd = Callable[[str, float], int]  # how many people a space has in the window before a time


class WatchEvaluator:
    """A watch does not wait for the linker: an alert gets its person once they have an id."""

    def __init__(self, gallery: Gallery, settings: LinkSettings, crowd: Crowd) -> None:
        self._gallery = gallery
        self._settings = settings
        self._crowd = crowd
        self._lists: dict[str, Watchlist] = {}
        self._watches: dict[str, Watch] = {}
        self._recent: dict[tuple[str, str], list[str]] = {}  # alerts, by watch and camera
        self._present: list[str] = []  # tracklets in view: their people are rivals for a watch

    def check(self, keys: Collection[str]) -> None:
        """Look at the visits of tracklets that have just been updated, or given to someone else."""
        gallery = self._gallery
        if not gallery.watches:
            return
        if self._watches != gallery.watches:
            self._watches = dict(gallery.watches)
            self._lists = {}
            self._recent = {k: v for k, v in self._recent.items() if k[0] in self._watches}
        current = sorted(
            filter(None, map(gallery.tracklets.get, {*keys, *self._present})),
            key=lambda t: (t.end, t.key),
        )
        self._present = [
            t.key for t in current if not t.closed and t.end > current[-1].end - PRESENT_S
        ]
        for space, visits in self._visits(current).items():
            watchlist = self._list(space)
            probabilities = self._weigh(watchlist, visits, self._crowd(space, current[-1].end))
            for visit, row in zip(visits, probabilities, strict=True):
                if any(t.key in keys for t in visit.tracklets):
                    alerted = {alert.watch for alert in self._alerts_of(visit)}
                    columns = {watchlist.columns.get(name or "") for name in alerted}
                    columns.update(np.flatnonzero(row >= watchlist.thresholds).tolist())
                    for column in sorted(c for c in columns if c is not None):
                        self._settle(watchlist.watches[column], visit, float(row[column]))

    def _visits(self, tracklets: list[Tracklet]) -> dict[str, list[Visit]]:
        """The visits that these tracklets are part of, by space. Those with a person come first."""
        spaces = {t.key: t.space for t in tracklets}
        visits: dict[str, list[Visit]] = defaultdict(list)
        for person in dict.fromkeys(t.person for t in tracklets if t.person):
            own = list(self._gallery.members[person].values())
            history = representatives_of(own)
            for visit in visits_of(own):
                if current := [spaces[t.key] for t in visit if t.key in spaces]:
                    visits[current[-1]].append(Visit(visit, history))
        for tracklet in tracklets:
            if not tracklet.person and (tracklet.alerts or not tracklet.inanimate):
                visits[tracklet.space].append(Visit([tracklet], [tracklet]))
        return visits

    def _list(self, space: str) -> Watchlist:
        site = self._gallery.sites[space]
        if space not in self._lists or self._lists[space].site is not site:
            self._lists[space] = Watchlist(list(self._watches.values()), site, self._settings)
        return self._lists[space]

    def _weigh(self, watchlist: Watchlist, visits: list[Visit], crowd: int) -> Floats:
        probabilities = watchlist.by_looks(visits, crowd)
        people = np.array([visit.person or 0 for visit in visits])
        for column, watched in watchlist.of_person:
            probabilities[people == self._gallery.follow_aliases(watched), column] = 1
        probabilities[[not v.person and v.tracklets[0].inanimate for v in visits]] = 0
        return probabilities * watchlist.by_attributes(visits)

    def _alerts_of(self, visit: Visit) -> list[Alert]:
        gallery = self._gallery
        names = [name for t in visit.tracklets for name in gallery.tracklets[t.key].alerts]
        return sorted(map(gallery.alerts.__getitem__, names), key=lambda alert: alert.time)

    def _settle(self, watch: Watch, visit: Visit, probability: float) -> None:
        """Leave the visit with one standing alert, or none."""
        gallery = self._gallery
        alerts = [alert for alert in self._alerts_of(visit) if alert.watch == watch.name]
        for alert in alerts:
            self._note(alert)
        standing = [alert for alert in alerts if alert.state in STANDING]
        holds = probability >= RETRACT_SHARE * watch.threshold
        for index, alert in enumerate(standing):
            if index or not holds:
                announce(gallery, replace(alert, state="retracted"), "retracted")
            elif alert.person != visit.person:
                announce(gallery, _naming(alert, visit.person, probability), "revised")
        on_duty = [t for t in visit.tracklets if applies(watch, t)]
        if standing or probability < watch.threshold or not on_duty:
            return
        if any(alert.state != "retracted" for alert in alerts):  # an operator's "wrong" stands
            return
        tracklet = max(on_duty, key=lambda t: (t.end, t.weight))  # the one that tipped it
        for alert in self._alerts_near(watch, visit):
            if not visit.person:  # probably the same visit; the linker will soon tell
                return
            if alert.state in STANDING and self._may_take_over(alert, visit):
                self._move(_naming(alert, visit.person, probability), tracklet)
                return
        if alerts:
            revived = replace(_naming(alerts[0], visit.person, probability), state="open")
            announce(gallery, revived, "revised")
        else:
            self._raise(watch, tracklet, probability)

    def _note(self, alert: Alert) -> None:
        key = (alert.watch or "", alert.camera)
        others = [name for name in self._recent.get(key, ()) if name != alert.id]
        self._recent[key] = [*others, alert.id][-RECENT_ALERTS:]

    def _alerts_near(self, watch: Watch, visit: Visit) -> Iterator[Alert]:
        """The watch's alerts on other visits to this camera, about as this one began."""
        gallery = self._gallery
        first = visit.tracklets[0]
        last_end = max(t.end for t in visit.tracklets)
        for name in self._recent.get((watch.name, first.camera), ()):
            if (alert := gallery.alerts.get(name)) and alert.state != "retracted":
                raised_on = gallery.tracklets[alert.tracklet or ""]
                own = list(gallery.members.get(raised_on.person or 0, {}).values()) or [raised_on]
                other = next(v for v in visits_of(own) if raised_on in v)
                gap_s = max(first.start - max(t.end for t in other), other[0].start - last_end)
                if gap_s <= SAME_VISIT_S:
                    yield alert

    def _may_take_over(self, alert: Alert, visit: Visit) -> bool:
        """Whether it was raised on a fragment that got no id, and can be part of this visit."""
        raised_on = self._gallery.tracklets[alert.tracklet or ""]
        together = seen_together([[raised_on], visit.tracklets], self._settings.together_s)
        return not raised_on.person and not together & {(0, 1), (1, 0)}

    def _move(self, alert: Alert, tracklet: Tracklet) -> None:
        gallery = self._gallery
        old = gallery.tracklets[alert.tracklet or ""]
        gallery.amend(old.key, alerts=tuple(name for name in old.alerts if name != alert.id))
        gallery.amend(tracklet.key, alerts=(*gallery.tracklets[tracklet.key].alerts, alert.id))
        announce(gallery, replace(alert, tracklet=tracklet.key), "revised")

    def _raise(self, watch: Watch, tracklet: Tracklet, probability: float) -> None:
        gallery = self._gallery
        alert = Alert(
            new_alert_id(gallery, tracklet.stored_at),
            "person",
            tracklet.camera,
            tracklet.end,
            watch=watch.name,
            tracklet=tracklet.key,
            latency_s=max(tracklet.stored_at - tracklet.end, 0),
        )
        gallery.amend(tracklet.key, alerts=(*gallery.tracklets[tracklet.key].alerts, alert.id))
        self._note(alert)
        announce(gallery, _naming(alert, tracklet.person, probability), "raised")


def _naming(alert: Alert, person: int | None, probability: float) -> Alert:
    earlier = (other for other in alert.people if other and other != person)
    return replace(alert, people=(*earlier, person or 0), probability=probability)
