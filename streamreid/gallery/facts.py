"""What has been learned about a site, for people to read."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from streamreid.gallery.site import SITE_WIDE, Site


@dataclass(frozen=True, slots=True)
class Fact:
    """One thing that is known about some cameras, in words and as values."""

    kind: str
    cameras: list[str]
    text: str
    values: dict[str, object]


def describe_site(site: Site) -> Iterator[Fact]:
    """The calibration, then each overlap and each transit."""
    calibration = site.current_calibration
    source = "site" if site.calibration else "shipped"
    yield Fact(
        "calibration",
        sorted(set(site.centres_f16) - {SITE_WIDE}),
        f"{source}: cosines of {calibration.same_mean:.2f} for one person, "
        f"{calibration.different_mean:.2f} for strangers, give or take {calibration.deviation:.2f}",
        {"model": site.space.id, "source": source, **asdict(calibration)},
    )
    for overlap in site.overlaps:
        text = f"positions map to within {overlap.error:.2f} of a person's height"
        yield Fact(
            "overlap",
            [overlap.source, overlap.target],
            text,
            {"error": overlap.error, "homography": overlap.homography},
        )
    for transit in site.transits:
        text = (
            f"{transit.fastest_s:.0f} to {transit.slowest_s:.0f} s"
            if transit.fastest_s > 0
            else "seen in both at once"
        )
        values: dict[str, object] = {
            "fastest_s": transit.fastest_s,
            "slowest_s": transit.slowest_s,
            "links": transit.links,
        }
        yield Fact(
            "transit",
            [transit.source, transit.target],
            f"{text}, over {transit.links} moves",
            values,
        )
