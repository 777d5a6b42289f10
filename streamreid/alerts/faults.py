"""Alerts for cameras that are offline or frozen, and for problems of the system's own."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from streamreid.alerts.events import announce, new_alert_id
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.watch_records import STANDING, Alert, CameraRecord
from streamreid.status import SILENT, CameraStatus

PATIENCE_S = 10.0  # a reconnect, or a worker's restart, is no fault


def raise_problem(gallery: Gallery, problem: str, now: float) -> bool:
    """Raise a system alert, unless the same one is still open. Returns whether it did."""
    for alert in gallery.alerts.values():
        if alert.kind == "system" and alert.state == "open" and alert.problem == problem:
            return False
    alert = Alert(new_alert_id(gallery, now), "system", "", now, problem=problem)
    announce(gallery, alert, "raised")
    return True


class FaultWatch:
    """Judges cameras by the statuses that workers post."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._bad_since: dict[str, float] = {}
        self._checked_at = 0.0

    def check(self, statuses: Mapping[str, CameraStatus], now: float) -> None:
        """Raise and resolve the cameras' alerts."""
        gallery = self._gallery
        if abs(now - self._checked_at) > PATIENCE_S:  # we, or the store, were the ones away
            self._bad_since.clear()
        self._checked_at = now
        for name in sorted({*statuses, *gallery.cameras}):
            if name not in gallery.cameras:
                gallery.write("camera", name, CameraRecord())
            status = statuses.get(name)
            problem = status.problem if status else SILENT
            if problem is None:
                self._bad_since.pop(name, None)
                self._resolve(name)
            elif status is None and self._reviewed(name):  # nobody expects it back
                self.retire([name])
            elif now - self._bad_since.setdefault(name, now) >= PATIENCE_S:
                self._raise(name, bool(status and status.frozen), problem, now)

    def retire(self, cameras: Iterable[str]) -> None:
        """These were stopped on purpose."""
        for name in set(cameras) & self._gallery.cameras.keys():
            self._resolve(name)
            self._bad_since.pop(name, None)
            self._gallery.write("camera", name, None)

    def _reviewed(self, name: str) -> bool:
        alert = self._gallery.alerts.get(self._gallery.cameras[name].alert or "")
        return alert is not None and alert.state != "open"

    def _raise(self, name: str, frozen: bool, problem: str, now: float) -> None:
        if not self._gallery.cameras[name].alert:
            alert_id = new_alert_id(self._gallery, now)
            alert = Alert(alert_id, "frozen" if frozen else "offline", name, now, problem=problem)
            self._gallery.write("camera", name, CameraRecord(alert_id))
            announce(self._gallery, alert, "raised")

    def _resolve(self, name: str) -> None:
        if alert_id := self._gallery.cameras[name].alert:
            self._gallery.write("camera", name, CameraRecord())
            if (alert := self._gallery.alerts[alert_id]).state in STANDING:
                announce(self._gallery, replace(alert, state="resolved"), "resolved")
