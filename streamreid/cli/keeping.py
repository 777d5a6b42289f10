"""Commands that correct, erase, back up and audit the gallery."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import streamreid
from streamreid.cli.options import AsCsv, AsJson, ConfigFile, DataDir, Redis, settings
from streamreid.cli.terminal import messages, print_csv, print_json, print_table
from streamreid.times import readable

gallery_app = Typer(help="Correct, audit, back up or restore the gallery.", no_args_is_help=True)

Person = Annotated[int, Argument(metavar="PERSON")]
File = Annotated[Path, Argument(metavar="FILE")]


def _operator(
    config: Path | None, data_dir: Path | None, redis: str | None
) -> "streamreid.Operator":
    return streamreid.Operator(settings(config, data_dir=data_dir, redis=redis))


def forget(
    person: Person, config: ConfigFile = None, data_dir: DataDir = None, redis: Redis = None
) -> None:
    """Erase a person everywhere."""
    with _operator(config, data_dir, redis) as operator:
        watches = operator.forget(person)
    messages.print(f"Erased person {person}.")
    for name in watches:
        messages.print(
            f"The watch {name!r} matched them, and keeps its pictures until it is removed."
        )


@gallery_app.command()
def hold(
    person: Person,
    release: Annotated[bool, Option("--release", help="Lift the hold.")] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
) -> None:
    """Keep a person past the retention period."""
    with _operator(config, data_dir, redis) as operator:
        operator.hold(person, not release)
    messages.print(f"Person {person} is {'released' if release else 'on hold'}.")


@gallery_app.command()
def confirm(
    person: Person, config: ConfigFile = None, data_dir: DataDir = None, redis: Redis = None
) -> None:
    """Say that all of a person's sightings are right."""
    with _operator(config, data_dir, redis) as operator:
        operator.confirm(person)
    messages.print(f"Confirmed person {person}.")


@gallery_app.command()
def merge(
    people: Annotated[list[int], Argument(metavar="PERSON...")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
) -> None:
    """Say that several people are one."""
    with _operator(config, data_dir, redis) as operator:
        messages.print(f"They are now person {operator.merge(people)}.")


@gallery_app.command()
def split(
    person: Person,
    tracklets: Annotated[list[str], Argument(metavar="TRACKLET...", help="From search --json.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
) -> None:
    """Say that some of a person's tracklets show someone else."""
    with _operator(config, data_dir, redis) as operator:
        messages.print(f"Those are now person {operator.split(person, tracklets)}.")


@gallery_app.command()
def audit(
    config: ConfigFile = None,
    data_dir: DataDir = None,
    redis: Redis = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show who searched, watched, exported, changed and erased what."""
    from streamreid.api.views import AUDIT_COLUMNS, audit_json

    with _operator(config, data_dir, redis) as operator:
        entries = operator.audit()
    if as_csv:
        print_csv(AUDIT_COLUMNS, map(audit_json, entries))
    elif as_json:
        print_json(map(audit_json, entries))
    else:
        print_table(
            AUDIT_COLUMNS, [(readable(e.time), e.user, e.action, e.detail) for e in entries]
        )


@gallery_app.command()
def export(
    file: File, config: ConfigFile = None, data_dir: DataDir = None, redis: Redis = None
) -> None:
    """Back up the gallery, with its pictures, watches, alerts, harvest and models."""
    from streamreid.api.backup import export_gallery

    with _operator(config, data_dir, redis) as operator:
        messages.print(f"Wrote {export_gallery(operator, file)} tracklets to {file}")


@gallery_app.command("import")
def restore(
    file: File, config: ConfigFile = None, data_dir: DataDir = None, redis: Redis = None
) -> None:
    """Restore a backup into an empty gallery, of either kind."""
    from streamreid.api.backup import import_gallery

    with _operator(config, data_dir, redis) as operator:
        messages.print(
            f"Read {import_gallery(operator, file)} tracklets into {operator.store.label}"
        )
