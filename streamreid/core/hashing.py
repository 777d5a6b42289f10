"""Naming things by their content."""

import hashlib
from pathlib import Path

SAMPLE_BYTES = 1 << 20


def file_id(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def recording_id(paths: list[Path]) -> str:
    """Like `file_id`, but reads only the ends of the first and last file, as video is large."""
    digest = hashlib.sha256(str(len(paths)).encode())
    for path in (paths[0], paths[-1]):
        with path.open("rb") as file:
            digest.update(file.read(SAMPLE_BYTES))
            file.seek(max(0, path.stat().st_size - SAMPLE_BYTES))
            digest.update(file.read())
    return digest.hexdigest()[:12]


def text_id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
