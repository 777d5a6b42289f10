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
AsCsv = Annotated[bool, Option("--csv", help="Print CSV.")]
Duration = Annotated[
    float | None, Option(metavar="S", help="Stop after this many seconds of video.")
]
Starts = Annotated[
    list[str] | None,
    Option(metavar="NAME=TIME", help="When a recording starts: a time, or a delay such as 5m."),
]
Fps = Annotated[
    float | None,
    Option(metavar="N", help="The frame rate of image folders, or of files whose own is wrong."),
]
Port = Annotated[int | None, Option(metavar="N", help="The server's port; default 8470.")]
Host = Annotated[str | None, Option(metavar="ADDRESS", help="Where it listens; default loopback.")]
Images = Annotated[
    list[Path] | None, Argument(metavar="[IMAGE]...", help="Crops or photos of one person.")
]
PersonId = Annotated[int | None, Option(metavar="ID", help="This person, and their look-alikes.")]
Attributes = Annotated[str, Option(metavar="A,B", help='For example "red top, backpack".')]
Pick = Annotated[
    int | None, Option(metavar="N", help="Of several people in a photo, the Nth from the left.")
]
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
