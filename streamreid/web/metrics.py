"""Prometheus metrics for the whole site, read from the store when they are asked for."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamreid.api.lookup import Lookup

CAMERA_GAUGES = {
    "rate_hz": ("rate_hertz", "Frames analysed a second"),
    "delay_s": ("delay_seconds", "From a frame's arrival to its result"),
    "in_view": ("people", "People in view"),
    "waiting": ("spooled_updates", "Its worker's updates that wait for the store"),
    "link_s": ("link_seconds", "From its worker's latest update to the linker's answer"),
}
CAMERA_COUNTERS = {
    "frames": "Frames received",
    "analysed": "Frames analysed",
    "skipped": "Frames that were due, and passed over for lack of time",
    "reconnects": "Reconnections",
}


class SiteMetrics(Collector):
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup

    def collect(self) -> Iterator[Metric]:
        statuses = self._lookup.cameras()
        up = GaugeMetricFamily("streamreid_camera_up", "1 while it is live", labels=["camera"])
        families: dict[str, GaugeMetricFamily | CounterMetricFamily] = {
            field: GaugeMetricFamily(f"streamreid_camera_{name}", text, labels=["camera"])
            for field, (name, text) in CAMERA_GAUGES.items()
        } | {
            field: CounterMetricFamily(f"streamreid_camera_{field}", text, labels=["camera"])
            for field, text in CAMERA_COUNTERS.items()
        }
        for status in statuses:
            up.add_metric([status.name], status.problem is None)
            for field, family in families.items():
                if (value := getattr(status, field)) is not None:
                    family.add_metric([status.name], value)
        yield from (up, *families.values())
        with self._lookup.reading() as gallery:
            alerts = [alert for alert in gallery.alerts.values() if alert.kind == "person"]
            latest = max(alerts, key=lambda alert: alert.time, default=None)
            values = {
                "log_entries": ("Entries that wait for the linker", gallery.store.backlog()),
                "people": ("People in the gallery", len(gallery.members)),
                "tracklets": ("Tracklets in the gallery", len(gallery.tracklets)),
                "watches": ("Watches", len(gallery.watches)),
                "open_alerts": (
                    "Alerts that nobody has reviewed",
                    sum(a.state == "open" for a in gallery.alerts.values()),
                ),
                "undelivered_events": (
                    "Events that the slowest receiver lacks",
                    self._lookup.undelivered(),
                ),
                "alert_latency_seconds": (
                    "From the frame behind the latest alert to its raising",
                    latest.latency_s if latest else 0,
                ),
            }
        for name, (text, value) in values.items():
            yield GaugeMetricFamily(f"streamreid_{name}", text, value)
