"""Raising one alert for each visit of a watched person, and correcting it as evidence changes."""

from collections.abc import Callable, Collection

import numpy as np
from msgspec.structs import replace

from streamreid.alerts.events import announce, new_alert_id
from streamreid.alerts.watchlist import Watchlist, applies
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import visits_of
from streamreid.gallery.records import Tracklet
from streamreid.gallery.watch_records import STANDING, Alert, Watch

RETRACT_SHARE = 0.3  # of the threshold: an alert must not flicker
PRESENT_S = 3.0

Crowd = Callable[[str, float], int]  # how many people a space has in the window before a time


class WatchEvaluator:
    def __init__(self, gallery: Gallery, crowd: Crowd) -> None:
        self._gallery, self._crowd = gallery, crowd
        self._lists: dict[str, Watchlist] = {}
        self._watches: dict[str, Watch] = {}
        self._present: list[str] = []  # tracklets in view: their people are rivals for a watch

    def check(self, keys: Collection[str]) -> None:
        """Look at the people of tracklets that have just been updated, or given to someone else."""
        gallery = self._gallery
        if not gallery.watches:
            return
        if self._watches != gallery.watches:
            self._watches, self._lists = dict(gallery.watches), {}
        changed = sorted(
            filter(None, map(gallery.tracklets.get, {*keys, *self._present})),
            key=lambda t: (t.end, t.key),
        )
        self._present = [
            t.key for t in changed if not t.closed and t.end > changed[-1].end - PRESENT_S
        ]
        spaces = {t.person: t.space for t in changed if t.person}
        for space in set(spaces.values()):
            watchlist, ids = self._list(space), [p for p in spaces if spaces[p] == space]
            people = [list(gallery.members[person].values()) for person in ids]
            probabilities = watchlist.by_looks(people, self._crowd(space, changed[-1].end))
            for column, watched in watchlist.of_person:
                probabilities[np.equal(ids, gallery.follow_aliases(watched)), column] = 1
            probabilities *= watchlist.by_attributes(people)
            for tracklets, row in zip(people, probabilities, strict=True):
                alerted = {gallery.alerts[a].watch or "" for t in tracklets for a in t.alerts}
                columns = {watchlist.columns[name] for name in alerted & watchlist.columns.keys()}
                columns.update(np.flatnonzero(row >= watchlist.thresholds).tolist())
                visits = visits_of(tracklets) if columns else []
                for visit in (v for v in visits if any(t.key in keys for t in v)):
                    for column in sorted(columns):
                        self._settle(watchlist.watches[column], visit, float(row[column]))

    def _list(self, space: str) -> Watchlist:
        site = self._gallery.sites[space]
        if space not in self._lists or self._lists[space].site is not site:
            self._lists[space] = Watchlist(list(self._watches.values()), site)
        return self._lists[space]

    def _settle(self, watch: Watch, visit: list[Tracklet], probability: float) -> None:
        """Leave the visit with one standing alert, or none."""
        gallery, person = self._gallery, visit[0].person or 0
        alerts = [a for t in visit for a in map(gallery.alerts.__getitem__, t.alerts)]
        alerts = sorted((a for a in alerts if a.watch == watch.name), key=lambda a: a.time)
        standing = [alert for alert in alerts if alert.state in STANDING]
        holds = probability >= RETRACT_SHARE * watch.threshold
        for index, alert in enumerate(standing):
            if index or not holds:
                announce(gallery, replace(alert, state="retracted"), "retracted")
            elif alert.person != person:
                announce(gallery, _naming(alert, person, probability), "revised")
        on_duty = [t for t in visit if applies(watch, t)]
        if standing or probability < watch.threshold or not on_duty:
            return
        if not alerts:
            self._raise(watch, max(on_duty, key=lambda t: t.weight), probability)
        elif all(alert.state == "retracted" for alert in alerts):  # an operator's "wrong" stands
            revived = replace(_naming(alerts[0], person, probability), state="open")
            announce(gallery, revived, "revised")

    def _raise(self, watch: Watch, tracklet: Tracklet, probability: float) -> None:
        gallery, key = self._gallery, tracklet.key
        alert_id = new_alert_id(gallery, tracklet.stored_at)
        alert = Alert(
            alert_id,
            "person",
            tracklet.camera,
            tracklet.end,
            watch=watch.name,
            tracklet=key,
            latency_s=max(tracklet.stored_at - tracklet.end, 0),
        )
        gallery.amend(key, alerts=(*gallery.tracklets[key].alerts, alert_id))
        announce(gallery, _naming(alert, tracklet.person or 0, probability), "raised")


def _naming(alert: Alert, person: int, probability: float) -> Alert:
    earlier = (other for other in alert.people if other != person)
    return replace(alert, people=(*earlier, person), probability=probability)
