"""When each recording starts."""

from collections.abc import Mapping

from streamreid.config import Camera
from streamreid.core.errors import InputError
from streamreid.core.times import DURATION, parse_duration, parse_moment
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import recording_key
from streamreid.video.recording import Recording

APART_S = 60.0


def set_starts(
    recordings: Mapping[str, Recording], cameras: Mapping[str, Camera], gallery: Gallery, now: float
) -> None:
    """Recordings start together, unless a camera's `start` gives a time or a delay."""
    moments, delays = {}, {}
    for name in recordings:
        text = (cameras[name].start or "0").strip().lower().removeprefix("+")
        try:
            if DURATION.fullmatch(text):
                delays[name] = parse_duration(text)
            else:
                moments[name] = parse_moment(text.upper())
        except ValueError as error:
            raise InputError(f"start of {name}: {error}") from None
    # A recording that the gallery has seen keeps its time. A camera cannot show two things at
    # once, so a new one comes after whatever that camera has already shown.
    known = [
        gallery.recordings[key] - delay
        for name, delay in delays.items()
        if (key := recording_key(name, recordings[name].id)) in gallery.recordings
    ]
    shown = (t.end + APART_S for t in gallery.tracklets.values() if t.camera in delays)
    together = min(moments.values() or known or [round(max([now, *shown]))])
    for name, recording in recordings.items():
        recording.start = moments[name] if name in moments else together + delays[name]
