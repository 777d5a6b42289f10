"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from streamreid.config import Config

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="A YAML config.")]
DataDir = Annotated[Path | None, Option(metavar="DIR", help="Where the embedded gallery is kept.")]
Redis = Annotated[
    str | None,
    Option(metavar="URL", envvar="STREAMREID_REDIS", help="Use the shared gallery in this Redis."),
]
DetectorName = Annotated[
    str | None, Option(metavar="M", help="Ultralytics weights, or hf:NAME. Default: yolo26n.pt.")
]
ModelFile = Annotated[
    Path | None,
    Option("--model", metavar="M", help="An appearance model, instead of the shipped one."),
]
Device = Annotated[
    str | None, Option(metavar="D", help="auto, cuda, openvino-int8, openvino or torch.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON Lines.")]
Sources = Annotated[
    list[str] | None,
    Argument(metavar="[NAME=]SOURCE...", help="Streams, webcams, video files or image folders."),
]
Cameras = Annotated[
    list[str] | None, Option("--camera", metavar="C", help="Only people seen in this camera.")
]
Since = Annotated[
    str | None, Option(metavar="T", help="Only people seen since then: 2h, 2027-01-02 14:00.")
]
Until = Annotated[str | None, Option(metavar="T", help="Only people seen before then.")]


def settings(file: Path | None, **overrides: Any) -> "Config":
    """The config file, with the command line's options on top."""
    from streamreid.config import load_config

    return load_config(file, **overrides)
