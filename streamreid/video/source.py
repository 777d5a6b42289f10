"""Where a camera's frames come from. A password stays inside, out of every message."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from streamreid.core.errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
WEBCAM = re.compile(r"/dev/(video\d+|v4l/.+)|webcam:.+")
WEBCAM_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}


@dataclass(frozen=True, slots=True)
class LiveSource:
    """A stream or a device."""

    label: str  # safe to show: paths and queries hold passwords on some cameras
    addresses: tuple[str, ...] = field(repr=False)  # tried in turn while the login is refused
    format: str | None = None


def parse_source(
    text: str, username: str | None = None, password: str | None = None
) -> LiveSource | Path:
    """A path stands for a video file or a folder of images."""
    if WEBCAM.fullmatch(text):
        return _webcam(text)
    if "://" in text:
        return _stream(text, username, password)
    path = Path(text).expanduser()
    if not path.exists():
        # A mistyped URL ends up here, password and all.
        raise InputError(f"{text.rpartition('@')[2]}: no such file or folder")
    return path


def _webcam(text: str) -> LiveSource:
    device = text.removeprefix("webcam:")
    input_format = WEBCAM_FORMATS.get(sys.platform, "v4l2")
    if input_format == "dshow":
        device = f"video={device}"
    elif input_format == "v4l2" and device.isdigit():
        device = f"/dev/video{device}"
    return LiveSource(text, (device,), input_format)


def _stream(text: str, username: str | None, password: str | None) -> LiveSource:
    scheme, _, rest = text.partition("://")
    scheme = scheme.lower()
    # People paste passwords unescaped, so everything up to the last @ is the login.
    login, _, location = rest.rpartition("@")
    try:
        parts = urlsplit(f"{scheme}://{location}")
        valid = bool(parts.hostname) and parts.port != 0 and " " not in parts.netloc
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"{scheme}://...: expected a URL like rtsp://user:password@host:554/path")
    label = f"{scheme}://{parts.netloc}"
    if scheme not in SCHEMES:
        raise InputError(f"{label}: unknown scheme; use one of {', '.join(SCHEMES)}")
    user, _, secret = login.partition(":")
    user = unquote(user) if username is None else username
    # In a URL, "%41" may be an escape or part of the password.
    secrets = dict.fromkeys([unquote(secret), secret] if password is None else [password])
    logins = [f"{quote(user, safe='')}:{quote(s, safe='')}@" if user or s else "" for s in secrets]
    return LiveSource(label, tuple(f"{scheme}://{each}{location}" for each in logins))
