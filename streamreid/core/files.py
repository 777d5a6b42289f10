"""Writing files: whole or not at all, and for their owner alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` if the block ends well."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        partial.touch(0o600 if private else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def make_private(path: Path) -> Path:
    """Create a file that its owner alone can read, or make an existing one so, before writing."""
    path.touch(0o600)
    if path.is_file():  # not a pipe or a device
        path.chmod(0o600)
    return path
