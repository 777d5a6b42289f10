"""Giving a command its config: `--config FILE`, with the options that it names on top."""

import functools
from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Command = Callable[..., None]


def _option(kind: Any, metavar: str, text: str, **more: Any) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=text, **more)]


# By their keys in the config.
OPTIONS = {
    "data_dir": _option(Path, "DIR", "Where the embedded gallery is kept."),
    "redis": _option(
        str, "URL", "Use the shared gallery in this Redis.", envvar="STREAMREID_REDIS"
    ),
    "detector": _option(str, "M", "Ultralytics weights, or hf:NAME. Default: yolo26n.pt."),
    "model": _option(str, "M", "For a new gallery: intel-0277, intel-0288, shipped or a file."),
    "device": _option(str, "D", "auto, cuda, openvino-int8, openvino or torch."),
    "server.port": _option(int, "N", "The server's port; default 8470."),
    "server.host": _option(str, "ADDRESS", "Where it listens; default loopback."),
    "adapt.minutes": _option(float, "N", "The time budget; default 60."),
    "adapt.labelled": _option(list[Path], "DIR", "Attribute labels in PETA's layout."),
}
CONFIG = _option(Path, "FILE", "A YAML config.")
GALLERY, SERVER = ("data_dir", "redis"), ("server.port", "server.host")
ENCODER = ("model", "device")
NETWORKS = ("detector", *ENCODER)


def configured(*keys: str) -> Callable[[Command], Command]:
    """The command's first parameter gets the config; one named `config` gets the file's path."""
    names = {key.rpartition(".")[2]: key for key in keys}

    def decorate(command: Command) -> Command:
        own = list(signature(command).parameters.values())[1:]
        wants_path = any(parameter.name == "config" for parameter in own)

        @functools.wraps(command)
        def with_config(config: Path | None, **given: Any) -> None:
            from streamreid.config import load_config

            overrides: dict[str, Any] = {}
            for name, key in names.items():
                section = key.rpartition(".")[0]
                (overrides.setdefault(section, {}) if section else overrides)[name] = given.pop(
                    name
                )
            given |= {"config": config} if wants_path else {}
            command(load_config(config, **overrides), **given)

        added = {name: OPTIONS[key] for name, key in names.items()} | {"config": CONFIG}
        parameters = [parameter for parameter in own if parameter.name != "config"] + [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in added.items()
        ]
        # Typer reads both.
        vars(with_config)["__signature__"] = signature(command).replace(parameters=parameters)
        with_config.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_config

    return decorate
