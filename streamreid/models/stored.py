"""Copying the models that a gallery stores into files, for the networks to open."""

from pathlib import Path

from streamreid.core.errors import ModelError
from streamreid.core.files import replacing
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import ModelChoice, model_key
from streamreid.models.choices import files_of


def promoted_file(gallery: Gallery, model: str, folder: Path) -> Path:
    """The file of a model that adaptation made, or that was promoted from a file."""
    path = folder / f"{model}.safetensors"
    if not path.exists():
        content = gallery.store.blobs([model_key(model)])[0]
        if content is None:
            raise ModelError(f"the gallery no longer has model {model}")
        for old in folder.glob("*.safetensors"):
            if old.stem not in gallery.models:
                old.unlink(missing_ok=True)
        _write(path, content)
    return path


def chosen_file(gallery: Gallery, choice: ModelChoice, folder: Path) -> Path | None:
    """The file that `model use` stored, if it did."""
    path = folder / "chosen" / ("-".join(choice.file_ids) + Path(choice.model).suffix)
    if not all(file.exists() for file in files_of(path)):
        contents = list(filter(None, gallery.store.blobs(choice.blob_keys)))
        if len(contents) < len(choice.file_ids):
            return None
        for file, content in zip(files_of(path), contents, strict=True):
            _write(file, content)
    return path


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(path, private=True) as partial:
        partial.write_bytes(content)
