"""Commands that ask the gallery."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import streamreid
from streamreid.cli.configured import GALLERY, NETWORKS, configured
from streamreid.cli.options import (
    AsCsv,
    AsJson,
    Attributes,
    Cameras,
    Images,
    PersonId,
    Pick,
    Since,
    Until,
)
from streamreid.cli.terminal import messages, print_csv, print_json, print_table
from streamreid.core.times import past_span, readable
from streamreid.core.vocabulary import in_words, listed

if TYPE_CHECKING:
    from streamreid import Sighting
    from streamreid.api.lookup import Match
    from streamreid.config import Config

SIGHTINGS_SHOWN = 6


@configured(*GALLERY)
def people(
    site: "Config",
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the people in the gallery."""
    from streamreid.api import views

    with streamreid.Lookup(site) as lookup:
        found = lookup.people(camera or (), *past_span(since, until))
        if as_json or as_csv:
            lookup.note("export", f"{len(found)} people")
    if as_csv:
        print_csv(views.PERSON_COLUMNS, map(views.person_json, found))
    elif as_json:
        print_json(map(views.person_json, found))
    elif found:
        rows = [
            (
                f"{p.id}{' (held)' * p.held}",
                ", ".join(p.cameras),
                readable(p.first_seen),
                readable(p.last_seen),
                ", ".join(in_words(p.attributes)[:6]),
            )
            for p in found
        ]
        print_table(("person", "cameras", "first seen", "last seen", "looks (estimated)"), rows)
    else:
        messages.print("Nobody has been seen.")


@configured(*NETWORKS, *GALLERY)
def search(
    site: "Config",
    images: Images = None,
    person: PersonId = None,
    attributes: Attributes = "",
    pick: Pick = None,
    camera: Cameras = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many people to show.")] = 10,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Find a person, and see where they went."""
    from streamreid.api import views

    start, end = past_span(since, until)
    with streamreid.Lookup(site) as lookup:
        matches = lookup.search(
            images or [],
            person=person,
            attributes=listed(attributes),
            pick=pick,
            cameras=camera or (),
            since=start,
            until=end,
            limit=limit,
        )
    if as_csv:
        print_csv(views.MATCH_COLUMNS, views.match_rows(views.match_json(m, site) for m in matches))
    else:
        print_matches(matches, site, as_json, by_looks=bool(images or person))


@configured(*GALLERY)
def suggestions(
    site: "Config",
    person: Annotated[int | None, Option(metavar="ID", help="Only this person's.")] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many to show.")] = 100,
    confirm: Annotated[
        tuple[int, int] | None, Option(metavar="ID ID", help="Merge these two.")
    ] = None,
    reject: Annotated[
        tuple[int, int] | None, Option(metavar="ID ID", help="Keep these two apart for good.")
    ] = None,
    page: Annotated[
        Path | None, Option(metavar="FILE", help="Write their pictures, side by side, as HTML.")
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List the pairs of people who may be one, or decide on a pair."""
    from streamreid.api import views

    if confirm and reject:
        raise streamreid.InputError("give --confirm or --reject, not both")
    with streamreid.Operator(site) as operator:
        if confirm:
            messages.print(f"They are now person {operator.confirm_suggestion(*confirm)}.")
            return
        if reject:
            operator.reject_suggestion(*reject)
            messages.print(f"People {reject[0]} and {reject[1]} stay apart.")
            return
        found = operator.suggestions(person, limit)
        if page:
            operator.write_suggestions(found, page)
            messages.print(f"Wrote {page}")
        elif as_json or as_csv:
            operator.note("export", f"{len(found)} suggestions")
    lines = [views.suggestion_json(suggestion, site) for suggestion in found]
    if as_csv:
        print_csv(views.SUGGESTION_COLUMNS, views.suggestion_rows(lines))
    elif as_json:
        print_json(lines)
    elif found:
        rows = [
            (
                f"{s.probability:.2f}",
                s.people[0].id,
                ", ".join(_described(s.sightings[0])),
                s.people[1].id,
                ", ".join(_described(s.sightings[1])),
            )
            for s in found
        ]
        print_table(("probability", "person", "seen", "may be", "seen"), rows)
        messages.print("See them with --page FILE; decide with --confirm ID ID or --reject ID ID.")
    else:
        messages.print("There are no suggestions.")


@configured(*GALLERY)
def cameras(site: "Config", as_json: AsJson = False) -> None:
    """Show the live cameras' health, and what has been learned about the site."""
    with streamreid.Lookup(site) as lookup:
        facts = lookup.facts()
    if as_json:
        print_json({"kind": f.kind, "cameras": f.cameras, **f.values} for f in facts)
    elif facts:
        print_table(
            ("about", "cameras", "what"), [(f.kind, ", ".join(f.cameras), f.text) for f in facts]
        )
    else:
        messages.print("No camera has run yet.")


def print_matches(matches: list["Match"], site: "Config", as_json: bool, by_looks: bool) -> None:
    """Show a ranking, and say if nobody in it is likely."""
    from streamreid.api.lookup import LIKELY
    from streamreid.api.views import match_json, playback_url

    if not matches or matches[0].probability < LIKELY:
        messages.print("Nobody is a likely match." + " These come closest:" * bool(matches))
    if as_json:
        print_json(match_json(match, site) for match in matches)
        return
    rows: list[tuple[object, ...]] = []
    for match in matches:
        sightings = match.person.sightings
        latest = sightings[-SIGHTINGS_SHOWN if match.probability >= LIKELY else -1 :]
        own = [(*_described(s), _certainty(s), playback_url(s, site) or "") for s in latest]
        if earlier := len(sightings) - len(latest):
            own.append((f"and {earlier} earlier", "", "", "", ""))
        rows += [(match.person.id, f"{match.probability:.2f}", *own[0])]
        rows += [("", "", *row) for row in own[1:]]
    if matches:
        print_table(("person", "probability", "camera", "from", "for", "is theirs", ""), rows)
        if by_looks and not matches[0].site_calibrated:
            messages.print(
                "Probabilities use the shipped calibration until the site has given evidence."
            )


def _described(sighting: "Sighting") -> tuple[str, str, str]:
    return sighting.camera, readable(sighting.start), f"{sighting.end - sighting.start:.0f} s"


def _certainty(sighting: "Sighting") -> str:
    if sighting.confirmed:
        return "confirmed"
    return "-" if sighting.probability is None else f"{min(sighting.probability, 0.99):.2f}"
