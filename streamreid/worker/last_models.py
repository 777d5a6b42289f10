"""The gallery's choice of models, kept on this machine for a start while the store is down."""

from contextlib import suppress
from pathlib import Path

from streamreid.core.errors import StoreError
from streamreid.core.files import replacing
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import ModelChoice, decode, encode

Kept = tuple[dict[str, ModelChoice], dict[str, tuple[str, ...]]]


def keep_models(gallery: Gallery, path: Path) -> None:
    """Note the models of a gallery that has been read. A full disk must not stop a worker."""
    if gallery.choice:
        with suppress(OSError), replacing(path, private=True) as partial:
            partial.write_bytes(encode((gallery.choices, gallery.promoted)))


def recall_models(gallery: Gallery, path: Path) -> None:
    """Lend them to a gallery that cannot be read yet. Its first refresh replaces them."""
    with suppress(OSError, StoreError):
        choices, promoted = decode(path.read_bytes(), Kept)
        gallery.choices.update(choices)
        gallery.promoted.update(promoted)
