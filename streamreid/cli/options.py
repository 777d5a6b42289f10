"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
