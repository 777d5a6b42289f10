"""Which models a config asks for, and which a gallery already has."""

from pathlib import Path
from typing import Any, get_args

from streamreid.appearance.encoder import FOREIGN_SUFFIXES
from streamreid.config import Config, ModelName
from streamreid.core.errors import InputError, ModelError
from streamreid.core.hashing import file_id
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import ModelChoice

DEFAULT = "intel-0277"
SHIPPED = "shipped"  # whichever model this release has, so that an upgrade keeps the gallery
NAMES: tuple[str, ...] = get_args(ModelName)


def is_foreign(choice: ModelChoice) -> bool:
    """Whether its model is an ONNX or OpenVINO network, which gives no attributes."""
    if choice.model in NAMES:
        return choice.model != SHIPPED
    return Path(choice.model).suffix in FOREIGN_SUFFIXES


def files_of(path: Path) -> list[Path]:
    """An OpenVINO model is two files."""
    return [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]


def ids_of(path: Path) -> tuple[str, ...]:
    """The ids of those of a model's files that exist."""
    return tuple(file_id(file) for file in files_of(path) if file.is_file())


def chosen_by(config: Config, before: ModelChoice | None = None) -> ModelChoice:
    """What the config asks for. A setting that it does not state stays as it was `before`."""
    model = config.model or DEFAULT
    settings: dict[str, Any] = {
        name: getattr(before if before and name not in config.model_fields_set else config, name)
        for name in ("attributes", "descriptor", "pooling")
    }
    settings["attributes"] = settings["attributes"] is not False
    if isinstance(model, Path):
        _require_files(model)
        settings["file_ids"] = ids_of(model)
        same = before and before.file_ids == settings["file_ids"]
        if model.suffix in FOREIGN_SUFFIXES:
            keeps = before if same and "model_input" not in config.model_fields_set else None
            settings["model_input"] = (keeps or config).model_input
    choice = ModelChoice(str(model.absolute()) if isinstance(model, Path) else model, **settings)
    if not (choice.attributes or is_foreign(choice)):
        raise InputError(
            f"{model} is an attribute model, and `attributes` is false; set it to true in the "
            "config, or choose intel-0277, intel-0288 or an ONNX or OpenVINO file"
        )
    return choice


def differences(config: Config, choice: ModelChoice) -> list[str]:
    """The settings that the config states, and that the gallery has otherwise."""
    different: list[str] = [
        name
        for name in ("attributes", "descriptor", "pooling")
        if name in config.model_fields_set
        and getattr(config, name) != (getattr(choice, name) or False)
    ]
    if isinstance(config.model, Path):
        same = ids_of(config.model) == choice.file_ids
    else:
        same = config.model in (None, choice.model)
    return different if same else ["model", *different]


def of_version_1(gallery: Gallery, config: Config) -> ModelChoice | None:
    """A gallery that stores no choice names its model, descriptor and pooling in its spaces.

    Of a model file it has only the id. Where it has several models, the config picks; or else the
    latest is taken.
    """
    families = {name: s.space.family for name, s in list(gallery.sites.items()) if s.space.family}
    if not families:
        return None
    file = config.model if isinstance(config.model, Path) else None
    file_ids = ids_of(file) if file else ()
    family = f"{file_ids[0] if file_ids else SHIPPED}-{config.descriptor}-{config.pooling}"
    if family not in families.values():
        known = (t for t in list(gallery.tracklets.values()) if t.space in families)
        latest = max(known, key=lambda tracklet: tracklet.stored_at, default=None)
        family = families[latest.space if latest else min(families)]
    base, *method = family.split("-")
    settings: dict[str, Any] = dict(zip(("descriptor", "pooling"), method, strict=True))
    if base == SHIPPED:
        return ModelChoice(SHIPPED, **settings)
    if not file or file_ids[:1] != (base,):
        return ModelChoice("", (base,), **settings)
    if file.suffix in FOREIGN_SUFFIXES:
        settings |= {"model_input": config.model_input, "attributes": None}
    return ModelChoice(str(file.absolute()), file_ids, **settings)


def _require_files(model: Path) -> None:
    for file in files_of(model):
        if not file.is_file():
            names = "" if file.suffix else f"; the names are {', '.join(NAMES)}"
            raise ModelError(f"{file}: no such model file{names}")
