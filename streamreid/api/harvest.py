"""What the harvest holds, and getting it out."""

from pathlib import Path

from streamreid.api.session import Session
from streamreid.core.errors import InputError
from streamreid.core.files import make_private
from streamreid.gallery.settings import Policy
from streamreid.harvest.collection import CameraHarvest, Harvested, from_gallery, harvest_sizes
from streamreid.harvest.export import Layout, contact_sheet, export


def sizes(session: Session) -> list[CameraHarvest]:
    """By camera."""
    with session.reading() as gallery:
        return harvest_sizes(gallery)


def quota_bytes(session: Session) -> int:
    """The size past which the oldest crops go."""
    with session.reading() as gallery:
        return (gallery.policy or Policy()).harvest_quota_bytes


def write_folder(session: Session, folder: Path, layout: Layout) -> int:
    """Write it as a data set, and return how many crops there are."""
    return export(_exported(session, "the harvest"), folder, layout)


def write_sheet(session: Session, path: Path) -> None:
    """Draw a sample of it, as one picture."""
    contact_sheet(_exported(session, "a sheet of the harvest")).save(make_private(path))


def _exported(session: Session, what: str) -> list[Harvested]:
    with session.reading() as gallery:
        tracklets = from_gallery(gallery)
    if not tracklets:
        raise InputError("the harvest is empty; give sources, or use run --harvest")
    session.note("export", what)
    return tracklets
