"""Commands that correct, erase, back up and audit the gallery."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import streamreid
from streamreid.cli.configured import GALLERY, configured
from streamreid.cli.options import AsCsv, AsJson
from streamreid.cli.terminal import messages, print_csv, print_json, print_table
from streamreid.core.times import readable

if TYPE_CHECKING:
    from streamreid.config import Config

gallery_app = Typer(help="Correct, audit, back up or restore the gallery.", no_args_is_help=True)

Person = Annotated[int, Argument(metavar="PERSON")]
File = Annotated[Path, Argument(metavar="FILE")]


@configured(*GALLERY)
def forget(site: "Config", person: Person) -> None:
    """Erase a person everywhere."""
    with streamreid.Operator(site) as operator:
        watches = operator.forget(person)
    messages.print(f"Erased person {person}.")
    for name in watches:
        messages.print(
            f"The watch {name!r} matched them, and keeps its pictures until it is removed."
        )


@gallery_app.command()
@configured(*GALLERY)
def hold(
    site: "Config",
    person: Person,
    release: Annotated[bool, Option("--release", help="Lift the hold.")] = False,
) -> None:
    """Keep a person past the retention period."""
    with streamreid.Operator(site) as operator:
        operator.hold(person, not release)
    messages.print(f"Person {person} is {'released' if release else 'on hold'}.")


@gallery_app.command()
@configured(*GALLERY)
def confirm(site: "Config", person: Person) -> None:
    """Say that all of a person's sightings are right."""
    with streamreid.Operator(site) as operator:
        operator.confirm(person)
    messages.print(f"Confirmed person {person}.")


@gallery_app.command()
@configured(*GALLERY)
def merge(site: "Config", people: Annotated[list[int], Argument(metavar="PERSON...")]) -> None:
    """Say that several people are one."""
    with streamreid.Operator(site) as operator:
        messages.print(f"They are now person {operator.merge(people)}.")


@gallery_app.command()
@configured(*GALLERY)
def split(
    site: "Config",
    person: Person,
    tracklets: Annotated[list[str], Argument(metavar="TRACKLET...", help="From search --json.")],
) -> None:
    """Say that some of a person's tracklets show someone else."""
    with streamreid.Operator(site) as operator:
        messages.print(f"Those are now person {operator.split(person, tracklets)}.")


@gallery_app.command()
@configured(*GALLERY)
def undo(
    site: "Config", person: Annotated[int | None, Argument(metavar="[PERSON]")] = None
) -> None:
    """Take back your latest correction, or anyone's latest of one person."""
    with streamreid.Operator(site) as operator:
        messages.print(f"Took back: {operator.undo(person)}.")


@gallery_app.command()
@configured(*GALLERY)
def audit(site: "Config", as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """Show who searched, watched, exported, changed and erased what."""
    from streamreid.api.views import AUDIT_COLUMNS, audit_json

    with streamreid.Operator(site) as operator:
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
@configured(*GALLERY)
def export(site: "Config", file: File) -> None:
    """Back up the gallery, with its pictures, watches, alerts, harvest and models."""
    from streamreid.api.backup import export_gallery

    with streamreid.Operator(site) as operator:
        messages.print(f"Wrote {export_gallery(operator, file)} tracklets to {file}")


@gallery_app.command("import")
@configured(*GALLERY)
def restore(site: "Config", file: File) -> None:
    """Restore a backup into an empty gallery, of either kind."""
    from streamreid.api.backup import import_gallery

    with streamreid.Operator(site) as operator:
        messages.print(
            f"Read {import_gallery(operator, file)} tracklets into {operator.store.label}"
        )
