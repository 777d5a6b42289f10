"""Commands that look at video, detections or crops."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

import streamreid
from streamreid.cli.configured import ENCODER, GALLERY, NETWORKS, SERVER, configured
from streamreid.cli.options import AsJson, Duration, Fps, Sources, Starts
from streamreid.cli.terminal import (
    camera_progress,
    messages,
    print_json,
    print_table,
    stop_on_signals,
)
from streamreid.core.errors import InputError

if TYPE_CHECKING:
    from streamreid.config import Config


@configured(*SERVER, *NETWORKS, *GALLERY)
def run(
    site: "Config",
    sources: Sources = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write tracks and summary.json here.")
    ] = None,
    video: Annotated[bool, Option("--video", help="Also write annotated video.")] = False,
    report: Annotated[bool, Option("--report", help="Also write report.html.")] = False,
    duration: Duration = None,
    start: Starts = None,
    fps: Fps = None,
    harvest: Annotated[bool, Option("--harvest", help="Also keep crops for `adapt`.")] = False,
    serve: Annotated[bool, Option("--serve", help="Also serve the API and the console.")] = False,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the cameras on this Ray cluster.")
    ] = None,
    as_json: AsJson = False,
    config: Path | None = None,
) -> None:
    """Follow people across cameras, into the gallery."""
    from streamreid.api.sources import with_sources
    from streamreid.cli.reloading import CamerasInFile

    site = with_sources(site.harvesting() if harvest else site, sources or [], start or [], fps)
    with stop_on_signals() as stop, ExitStack() as stack:
        if serve:
            from streamreid.web.server import serving

            stack.enter_context(serving(site))
        summary = streamreid.run(
            site,
            out,
            duration_s=duration,
            video=video,
            report=report,
            stop=stop,
            progress=stack.enter_context(camera_progress()),
            new_cameras=CamerasInFile(config) if config and not sources else None,
            spread=True,
            ray=ray,
        )
    if as_json:
        print_json([asdict(summary)])
        return
    frames = sum(camera.frames for camera in summary.cameras.values())
    print(
        f"People: {summary.people}. {frames} frames in {summary.seconds:.1f} s "
        f"({frames / summary.seconds:.0f} a second)." + f" Results are in {out}" * bool(out)
    )


@configured(*NETWORKS)
def demo(
    site: "Config",
    out: Annotated[
        Path, Option(metavar="DIR", help="Write the scene and the results here.")
    ] = Path("streamreid-demo"),
    as_json: AsJson = False,
) -> None:
    """Run the whole system on a generated three-camera scene."""
    from streamreid.demo.play import demo as play

    with stop_on_signals() as stop, camera_progress() as progress:
        journeys = play(out, site, stop, progress)
    if as_json:
        print_json(asdict(journey) | {"right": journey.right} for journey in journeys)
        return
    rows = [
        (
            j.person or "missed",
            " > ".join(j.route),
            j.truth or "nobody",
            " > ".join(j.true_route),
            "yes" if j.right else "NO",
        )
        for j in journeys
    ]
    print_table(("person", "went", "truth", "truly went", "right"), rows)
    messages.print(f"Open {out / 'report.html'}; the annotated videos are beside it.")


@configured()
def track(
    site: "Config",
    detections: Annotated[Path, Argument(metavar="DET.txt", help="MOTChallenge detections.")],
    fps: Annotated[float, Option(metavar="N", help="Their frame rate.")],
    out: Annotated[Path, Option(metavar="FILE", help="Write MOTChallenge tracks here.")],
    preset: Annotated[
        Literal["default", "sort"], Option(help="sort is the published algorithm.")
    ] = "default",
) -> None:
    """Run the tracker alone, on a file of detections."""
    messages.print(f"Wrote {streamreid.track_file(detections, out, fps, preset)} tracks to {out}")


@configured(*ENCODER)
def embed(
    site: "Config",
    folder: Annotated[Path, Argument(help="A folder of crops, one person in each.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Write the arrays here.")],
) -> None:
    """Write the descriptors and attributes of a folder of crops."""
    embedded = streamreid.embed(folder, site)
    embedded.save(out)
    messages.print(f"Wrote {len(embedded.names)} descriptors to {out}")


@configured(*NETWORKS, *GALLERY)
def compare(
    site: "Config",
    first: Annotated[Path, Argument(metavar="A", help="A crop or a photo.")],
    second: Annotated[Path, Argument(metavar="B", help="Another.")],
    pick: Annotated[
        list[int] | None,
        Option(metavar="N", help="Of several people, the Nth from the left. Twice: in A, in B."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give the probability that two pictures show one person."""
    if pick and len(pick) > 2:
        raise InputError("--pick: give it once, or once for each picture")
    picks = (pick[0], pick[-1]) if pick else (None, None)
    comparison = streamreid.compare(first, second, site, picks=picks)
    if as_json:
        print_json([asdict(comparison)])
        return
    shown = min(max(comparison.probability, 0.01), 0.99)  # looks alone never give certainty
    print(f"Probability of one person: {shown:.2f} (by {comparison.model})")


@configured(*NETWORKS, *GALLERY)
def doctor(site: "Config", sources: Sources = None, as_json: AsJson = False) -> None:
    """Check the device, codecs, store, models and each camera."""
    from streamreid.api.sources import with_sources

    checks = list(streamreid.doctor(with_sources(site, sources or [], [])))
    if as_json:
        print_json(map(asdict, checks))
    else:
        print_table(
            ("check", "result", "detail"),
            [(c.name, "ok" if c.ok else "FAILED", c.detail) for c in checks],
        )
    if not all(check.ok for check in checks):
        raise Exit(2)
