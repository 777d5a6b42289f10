"""Commands that harvest tracklets, adapt the model to them, and change over to it."""

import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import streamreid
from streamreid.cli.configured import ENCODER, GALLERY, NETWORKS, configured
from streamreid.cli.options import AsJson, Duration, Fps, Sources, Starts
from streamreid.cli.terminal import (
    camera_progress,
    messages,
    print_json,
    print_table,
    stop_on_signals,
)
from streamreid.cli.training import model_app
from streamreid.core.errors import InputError
from streamreid.core.times import iso, readable

if TYPE_CHECKING:
    from streamreid.config import Config


@configured(*NETWORKS, *GALLERY)
def harvest(
    site: "Config",
    sources: Sources = None,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.jpg", help="Draw a sample of the harvest.")
    ] = None,
    export: Annotated[Path | None, Option(metavar="DIR", help="Write the harvest here.")] = None,
    layout: Annotated[
        Literal["tracklets", "market", "mars"], Option(help="Of --export.")
    ] = "tracklets",
    duration: Duration = None,
    start: Starts = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Keep crops of the sources' tracklets for training, and show what the harvest holds."""
    from streamreid.api import harvest as crops
    from streamreid.api.sources import with_sources

    if sheet and sheet.suffix.lower() not in (".jpg", ".jpeg", ".png", ".webp"):
        raise InputError(f"{sheet}: expected a name that ends in .jpg, .png or .webp")
    if sources:
        site = with_sources(site.harvesting(), sources, start or [], fps)
        with stop_on_signals() as stop, camera_progress() as progress:
            streamreid.run(site, duration_s=duration, stop=stop, progress=progress, spread=True)
    with streamreid.Lookup(site) as lookup:
        sizes = crops.sizes(lookup)
        if export:
            messages.print(f"Wrote {crops.write_folder(lookup, export, layout)} crops to {export}")
        if sheet:
            crops.write_sheet(lookup, sheet)
            messages.print(f"Wrote {sheet}")
    if as_json:
        print_json(map(asdict, sizes))
    elif sizes:
        print_table(
            ("camera", "tracklets", "MB"), [(s.camera, s.tracklets, s.megabytes) for s in sizes]
        )
    else:
        messages.print("The harvest is empty.")


@configured("adapt.minutes", "adapt.labelled", *ENCODER, *GALLERY)
def adapt(
    site: "Config",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the candidate here, whatever the gate says.")
    ] = None,
    folder: Annotated[
        Path | None,
        Option(
            "--harvest", metavar="DIR", help="A folder with tracklets.jsonl, not the gallery's."
        ),
    ] = None,
    promote: Annotated[bool, Option("--promote", help="Promote it if it passes.")] = False,
    threads: Annotated[int | None, Option(min=1, metavar="N", help="Default: every core.")] = None,
    unattended: Annotated[bool, Option(hidden=True)] = False,
    as_json: AsJson = False,
) -> None:
    """Fine-tune the running model on the harvest, with no labels."""
    from streamreid.config import Config

    if unattended:  # a worker started this, and gives its settings on standard input
        site = Config.model_validate_json(sys.stdin.read()).model_copy(update={"redis": site.redis})
        _step_aside()
        promote, threads = True, 1
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    from trainer.adaptation.job import adapt as run

    adapted = run(site, folder=folder, out=out, promote=promote, threads=threads)
    if as_json:
        print_json(
            [{"model": adapted.model, "promoted": adapted.promoted, **asdict(adapted.verdict)}]
        )
        return
    print(adapted.verdict.report())
    if adapted.promoted:
        print(f"Model {adapted.model} is now running.")
    elif adapted.verdict.passed:
        print(f"`streamreid model promote` puts model {adapted.model} to work.")


def _step_aside() -> None:
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    elif sys.platform != "win32":
        os.nice(19)


@model_app.command("list")
@configured("model", *GALLERY)
def list_models(site: "Config", as_json: AsJson = False) -> None:
    """Show the configured model, and those that adaptation has made from it."""
    with streamreid.Lookup(site) as lookup:
        entries = streamreid.Shelf(lookup).entries()
    if as_json:
        print_json(asdict(e) | {"added_at": e.added_at and iso(e.added_at)} for e in entries)
        return
    rows = [
        (
            e.id,
            e.state,
            readable(e.added_at) if e.added_at else "configured",
            e.parent or "",
            e.identity or "",
        )
        for e in entries
    ]
    print_table(("model", "state", "made", "from", "identity model"), rows)


@model_app.command()
@configured("device", *GALLERY)
def use(
    site: "Config",
    which: Annotated[
        str, Argument(metavar="NAME|FILE", help="intel-0277, intel-0288, shipped or a file.")
    ],
) -> None:
    """Change the gallery and its workers to a model. People, ids and watches carry over."""
    with streamreid.Lookup(site) as lookup:
        messages.print(f"The gallery now uses {streamreid.Shelf(lookup).use(which)}.")


@model_app.command()
@configured(*ENCODER, *GALLERY)
def promote(
    site: "Config",
    which: Annotated[
        str | None, Argument(metavar="[ID|FILE]", help="Default: the newest candidate.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Even if it did not pass the gate.")] = False,
) -> None:
    """Change every worker over to a model. None of them needs a restart."""
    with streamreid.Lookup(site) as lookup:
        named = (
            Path(which) if which and which.endswith((".safetensors", ".onnx", ".xml")) else which
        )
        messages.print(f"Model {streamreid.Shelf(lookup).promote(named, force)} is now running.")


@model_app.command()
@configured(*ENCODER, *GALLERY)
def rollback(site: "Config") -> None:
    """Go back to the model that ran before."""
    with streamreid.Lookup(site) as lookup:
        messages.print(f"Model {streamreid.Shelf(lookup).rollback()} is now running.")
