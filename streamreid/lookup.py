"""Asking the gallery who was seen, and where."""

import difflib
import logging
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from streamreid.arrays import Image
from streamreid.config import Config
from streamreid.errors import InputError, ModelError
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.people import Person, Sighting, describe_person
from streamreid.gallery.search import Filter, Match, best_matches, by_attributes, by_likeness
from streamreid.gallery.site import SITE_WIDE, Site
from streamreid.store import open_store
from streamreid.vocabulary import PETA_ATTRIBUTES, phrase

if TYPE_CHECKING:
    from streamreid.appearance.encoder import Encoder

log = logging.getLogger(__name__)

Picture = Path | str | Image
Scores = tuple[dict[int, float], Site | None]  # log odds by person, and the site that gave them


class Lookup:
    """A reader of the gallery. Each call sees what the linker has committed by then."""

    def __init__(self, config: Config | None = None) -> None:
        self._config = config or Config()
        self._gallery = Gallery(open_store(self._config.data_dir, self._config.redis_url))

    def people(
        self, cameras: Sequence[str] = (), since: float = -math.inf, until: float = math.inf
    ) -> list[Person]:
        return [
            describe_person(self._gallery, person)
            for person in self._admitted(cameras, since, until)
        ]

    def person(self, person: int) -> Person:
        """An id that was merged gives the person it went into."""
        self._gallery.refresh()
        return describe_person(self._gallery, self._gallery.resolve(person))

    def sites(self) -> list[Site]:
        """What has been learned about the cameras, for each model that has run here."""
        self._gallery.refresh()
        return list(self._gallery.sites.values())

    def thumbnail(self, sighting: Sighting) -> bytes | None:
        """A JPEG of the sighting's best crop."""
        return self._gallery.store.blobs([sighting.thumbnail_key])[0]

    def search(
        self,
        pictures: Sequence[Picture] = (),
        *,
        person: int | None = None,
        attributes: Sequence[str] = (),
        cameras: Sequence[str] = (),
        since: float = -math.inf,
        until: float = math.inf,
        limit: int = 10,
    ) -> list[Match]:
        """Rank people, best first, by crops of one person or by an id, and by attributes."""
        if len(pictures) and person is not None:
            raise InputError("search by pictures or by --person, not both")
        if not (len(pictures) or person is not None or attributes):
            raise InputError("nothing to search for: give a picture, --person or --attributes")
        wanted = [_attribute_index(name) for name in attributes]
        people = self._admitted(cameras, since, until)
        odds, site = dict.fromkeys(people, math.inf), None
        if len(pictures):
            odds, site = self._by_pictures(pictures, people)
        elif person is not None:
            odds, site = self._by_person(self._gallery.resolve(person), people)
        scores = dict(
            zip(odds, (-np.logaddexp(0, -np.array(list(odds.values())))).tolist(), strict=True)
        )
        if wanted:
            chances = by_attributes(self._gallery, wanted, list(scores))
            scores = {
                p: score + math.log(max(chances[p], 1e-30))
                for p, score in scores.items()
                if p in chances
            }
        return best_matches(self._gallery, scores, limit, bool(site and site.calibration))

    def close(self) -> None:
        self._gallery.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _admitted(self, cameras: Sequence[str], since: float, until: float) -> list[int]:
        self._gallery.refresh()
        known = {t.camera for t in self._gallery.tracklets.values()} if cameras else set()
        if unknown := set(cameras) - known - set(self._config.cameras):
            raise InputError(
                f"no camera {min(unknown)!r} in the gallery; "
                f"it has: {', '.join(sorted(known)) or 'none'}"
            )
        return Filter(cameras, since, until).people(self._gallery)

    @cached_property
    def _encoder(self) -> "Encoder":
        from streamreid.pipeline.parts import open_encoder

        return open_encoder(self._config)

    def _by_pictures(self, pictures: Sequence[Picture], people: list[int]) -> Scores:
        from streamreid.appearance.descriptors import pool
        from streamreid.pipeline.parts import space_of
        from streamreid.video.pictures import read_picture

        crops = [read_picture(Path(p)) if isinstance(p, str | Path) else p for p in pictures]
        query = pool(self._encoder.encode(crops)[0], self._config.pooling)
        site = self._gallery.sites.get(space_of(self._encoder, self._config).id)
        if site is None:
            if people:
                raise ModelError(
                    "the gallery was made with another model, descriptor or pooling; "
                    "give search the settings of that run"
                )
            return {}, None
        weights = np.array([float(len(crops))])
        odds = by_likeness(
            self._gallery, site, site.centre(query[None], [SITE_WIDE]), weights, people
        )
        if len(odds) < len(people):
            log.warning(
                "%d people were stored by another model, and were not compared",
                len(people) - len(odds),
            )
        return odds, site

    def _by_person(self, person: int, people: list[int]) -> Scores:
        tracklets = list(self._gallery.members[person].values())
        site = self._gallery.sites[tracklets[0].space]
        weights = np.array([t.weight for t in tracklets])
        odds = by_likeness(self._gallery, site, site.vectors(tracklets), weights, people)
        return odds | ({person: math.inf} if person in odds else {}), site


def _attribute_index(text: str) -> int:
    names = {
        spelling.lower(): i
        for i, name in enumerate(PETA_ATTRIBUTES)
        for spelling in (name, phrase(name))
    }
    words = " ".join(text.lower().replace("gray", "grey").split())
    if words not in names:
        nearest = difflib.get_close_matches(words, [phrase(name) for name in PETA_ATTRIBUTES], 3, 0)
        raise InputError(f"unknown attribute {text!r}; the nearest are: {', '.join(nearest)}")
    return names[words]
