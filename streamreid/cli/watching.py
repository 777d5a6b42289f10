"""Commands for watches and alerts."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import streamreid
from streamreid.cli.configured import GALLERY, NETWORKS, configured
from streamreid.cli.options import AsCsv, AsJson, Attributes, Images, PersonId, Pick
from streamreid.cli.search import print_matches
from streamreid.cli.terminal import messages, print_csv, print_json, print_table, stop_on_signals
from streamreid.core.times import future_moment, parse_moment, readable
from streamreid.core.vocabulary import listed, phrase

if TYPE_CHECKING:
    from streamreid.config import Config

FOLLOW_POLL_S = 0.1
watch_app = Typer(help="Keep the list of people to be alerted about.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@watch_app.command()
@configured(*NETWORKS, *GALLERY)
def add(
    site: "Config",
    name: Name,
    images: Images = None,
    person: PersonId = None,
    attributes: Attributes = "",
    pick: Pick = None,
    camera: Annotated[list[str] | None, Option(metavar="C", help="Only in this camera.")] = None,
    hours: Annotated[
        str | None, Option(metavar="FROM-TO", help="Only at these times of day: 22:00-06:00.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="Default: 0.7, or 0.5 with attributes.")
    ] = None,
    expires: Annotated[
        str | None, Option(metavar="T", help="After 2h, or at 2027-01-02 14:00. Default: never.")
    ] = None,
    note: Annotated[str, Option(metavar="TEXT")] = "",
    as_json: AsJson = False,
) -> None:
    """Watch for someone, and show where they have been."""
    with streamreid.Operator(site) as operator:
        past = operator.add_watch(
            name,
            images or [],
            person=person,
            attributes=listed(attributes),
            pick=pick,
            cameras=camera or (),
            hours=hours,
            threshold=threshold,
            expires_at=future_moment(expires),
            note=note,
        )
    messages.print(f"Watching for {name}. So far:")
    print_matches(past, site, as_json, by_looks=bool(images or person))


@watch_app.command("list")
@configured(*GALLERY)
def list_watches(site: "Config", as_json: AsJson = False) -> None:
    """Show the watches."""
    from streamreid.api.views import watch_json

    with streamreid.Lookup(site) as lookup:
        watches = lookup.watches()
    rows = [
        (
            w.name,
            ", ".join(
                [f"person {w.person}" if w.person else f"pictures: {w.pictures}"] * bool(w.views)
                + [phrase(name) for name in w.attributes]
            ),
            ", ".join(w.cameras) or "all",
            watch_json(w)["hours"] or "all",
            w.threshold,
            readable(w.expires_at) if w.expires_at else "never",
        )
        for w in watches
    ]
    if as_json:
        print_json(map(watch_json, watches))
    elif rows:
        print_table(("watch", "for", "cameras", "hours", "threshold", "expires"), rows)
    else:
        messages.print("There are no watches.")


@watch_app.command()
@configured(*GALLERY)
def remove(site: "Config", name: Name) -> None:
    """Stop watching, and delete the watch's pictures."""
    with streamreid.Operator(site) as operator:
        operator.remove_watch(name)
    messages.print(f"No longer watching for {name}.")


@configured(*GALLERY)
def alerts(
    site: "Config",
    follow: Annotated[bool, Option("--follow", help="Go on, with each event as it comes.")] = False,
    everything: Annotated[bool, Option("--all", help="Also those that no longer stand.")] = False,
    acknowledge: Annotated[str | None, Option(metavar="ID", help="Mark this one as seen.")] = None,
    wrong: Annotated[str | None, Option(metavar="ID", help="Mark this one as wrong.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the standing alerts, or review one."""
    from streamreid.api.views import ALERT_COLUMNS, alert_json

    with streamreid.Operator(site) as operator:
        if acknowledge:
            operator.review(acknowledge, "acknowledged")
        if wrong:
            operator.review(wrong, "wrong")
        lines = [alert_json(alert) for alert in operator.alerts(everything)]
        after = operator.shared.gallery.head.next_event - 1
        if as_csv:
            operator.note("export", f"{len(lines)} alerts")
            print_csv(ALERT_COLUMNS, lines)
        elif as_json:
            print_json(lines)
        elif lines:
            print_table(("id", "time", "camera", "what", "state"), [_row(line) for line in lines])
        elif not follow:
            messages.print("There are no alerts.")
        if follow:
            _follow(operator, after, as_json)


def _follow(lookup: "streamreid.Lookup", after: int, as_json: bool) -> None:
    with stop_on_signals() as stop:
        sys.stdout.flush()
        while not stop.wait(FOLLOW_POLL_S):
            try:
                events = lookup.store.events(after, 100)
            except streamreid.StoreError as error:
                messages.print(f"{error}; retrying")
                stop.wait(5)
                continue
            for number, text in events:
                after, event = number, json.loads(text)
                event.pop("snapshot_jpeg", None)
                words = "  ".join((*_row(event)[:-1], event["event"]))
                print(json.dumps(event) if as_json else words, flush=True)


def _row(alert: dict[str, Any]) -> tuple[str, ...]:
    what = f"{alert['kind']}: {alert['problem']}"
    if alert["watch"]:
        who = f"person {alert['person']}" if alert["person"] else "no id yet"
        what = f"{alert['watch']}: {who}, {alert['probability']:.2f}"
    return alert["id"], readable(parse_moment(alert["time"])), alert["camera"], what, alert["state"]
