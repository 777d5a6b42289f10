"""Commands that train, measure and export models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Argument, Option, Typer

from streamreid.cli.configured import ENCODER, configured
from streamreid.cli.options import AsJson
from streamreid.cli.terminal import messages, print_json, print_table, step_progress
from streamreid.core.errors import InputError

if TYPE_CHECKING:
    from streamreid.config import Config

model_app = Typer(help="Describe, export, promote or roll back a model.", no_args_is_help=True)


@configured()
def train(
    site: "Config",
    recipe: Annotated[Path, Argument(metavar="RECIPE.yaml")],
    stage: Annotated[
        list[int] | None, Option(min=1, max=3, metavar="N", help="Run only this stage.")
    ] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="Where the image sets are.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where checkpoints and the model go.")
    ] = None,
    start: Annotated[Path | None, Option(metavar="M", help="Go on from this model.")] = None,
) -> None:
    """Train a model. Run it again to resume."""
    from trainer.recipe import load_recipe

    plan = load_recipe(recipe, data=data, out=out, start=start)
    from trainer.training import train as run_recipe

    with step_progress() as on_step:
        print(run_recipe(plan, stage or (), on_step))


@configured(*ENCODER)
def evaluate(
    site: "Config",
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A data set; with --truth, a folder from run --out.")
    ],
    truth: Annotated[
        Path | None, Option(metavar="DIR", help="Score tracks against these <camera>.txt files.")
    ] = None,
    descriptor: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="fused, embedding, attributes, binary or fc7."),
    ] = None,
    xqda: Annotated[
        bool, Option("--xqda", help="Also learn a metric on the other people.")
    ] = False,
    lomo: Annotated[
        bool, Option("--lomo", help="Also fuse with LOMO features, under XQDA.")
    ] = False,
    rerank: Annotated[bool, Option("--rerank", help="Also re-rank, in both ways.")] = False,
    fusion: Annotated[
        bool, Option("--fusion", help="Also score by the verification and identification heads.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Draw the CMC, rank lists and heat map here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on a data set, or a run against its truth."""
    rows: list[dict[str, Any]]
    if truth:
        from trainer.evaluation.tracks import score_run

        folders = {"final": folder} | (
            {"live": folder / "live"} if (folder / "live").is_dir() else {}
        )
        rows = [{"result": name, **score_run(path, truth)} for name, path in folders.items()]
    else:
        from trainer.evaluation.features import Kind
        from trainer.evaluation.protocol import Methods, evaluate

        if (folder / "summary.json").exists():
            raise InputError(f"{folder}: holds a run's results; give --truth DIR to score them")
        kinds: list[Any] = descriptor or [site.descriptor]
        if unknown := set(kinds) - set(get_args(Kind)):
            raise InputError(
                f"--descriptor {min(unknown)}: expected one of {', '.join(get_args(Kind))}"
            )
        results = evaluate(folder, site, Methods(kinds, xqda, lomo, rerank, fusion), out)
        rows = [
            {"dataset": r.dataset, "descriptor": r.descriptor, "method": r.method, **r.figures}
            for r in results
        ]
    rows = [
        {k: round(v, 2 if as_json else 1) if isinstance(v, float) else v for k, v in row.items()}
        for row in rows
    ]
    if as_json:
        print_json(rows)
        return
    for headers in dict.fromkeys(tuple(row) for row in rows):
        print_table(headers, [list(row.values()) for row in rows if tuple(row) == headers])


@model_app.command()
@configured("model")
def info(
    site: "Config",
    which: Annotated[str | None, Argument(metavar="[M]", help="A name or a file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's architecture, training data and terms."""
    from streamreid.api.model_files import model_facts

    facts = model_facts(site, which)
    if as_json:
        print_json([facts])
        return
    for name, value in facts.items():
        print(
            f"{name.replace('_', ' '):14}",
            ", ".join(map(str, value)) if isinstance(value, tuple) else value,
        )


@model_app.command()
@configured("model")
def export(
    site: "Config",
    out: Annotated[Path, Argument(metavar="FILE", help="NAME.onnx, or NAME.xml for OpenVINO.")],
) -> None:
    """Write the shipped model, or the configured file, as ONNX or OpenVINO IR."""
    from streamreid.api.model_files import export_model

    export_model(site, out)
    messages.print(f"Wrote {out}")
