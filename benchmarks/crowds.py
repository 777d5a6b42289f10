"""Made-up people in great numbers, for benchmarks of the gallery."""

from collections.abc import Iterator

import numpy as np

from streamreid.core.arrays import unit
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Tracklet, pack
from streamreid.gallery.site import SITE_WIDE, Site

SIZE = 512  # of the default model's descriptors
CAMERAS = 16
VISITS = 4
AT_ONCE = 5000  # people


def tracklets(
    space: str, people: int, start: float, seconds: float, seed: int = 0
) -> Iterator[Tracklet]:
    """Each person walks through a few cameras. Their true id is in `person`."""
    random = np.random.default_rng(seed)
    casts = np.random.default_rng(0).standard_normal((CAMERAS, SIZE), np.float32)
    steps = np.linspace(0, 1, 16)
    path = pack(np.c_[6 * steps, steps, 0.4 + 0 * steps, steps + 0.1, 0.7 + 0 * steps], "<f4")
    for first in range(0, people, AT_ONCE):
        count = min(AT_ONCE, people - first)
        cameras = (random.integers(CAMERAS, size=(count, 1)) + np.arange(VISITS)) % CAMERAS
        looks = random.standard_normal((count, 1, SIZE), np.float32) + 0.3 * casts[cameras]
        looks = unit(looks + 0.6 * random.standard_normal((count, VISITS, SIZE), np.float32))
        logits = 2 * random.standard_normal((count, 105), np.float32) - 2
        for row, visit in np.ndindex(count, VISITS):
            at = start + seconds * (first + row) / people + 30 * visit
            yield Tracklet(
                f"c{cameras[row, visit]}",
                f"run{seed}",
                VISITS * (first + row) + visit,
                1,
                at,
                at + 6,
                True,
                space,
                6.0,
                pack(looks[row, visit]),
                pack(logits[row]),
                path,
                1.5,
                person=first + row + 1,
                stored_at=at,
            )


def fill(gallery: Gallery, space: EmbeddingSpace, people: int, seconds: float) -> None:
    """Store people who are already linked, seen over the last so many seconds."""
    gallery.refresh()
    casts = np.random.default_rng(0).standard_normal((CAMERAS, SIZE)) * 0.3 / (1.2 * SIZE**0.5)
    centres = {f"c{n}": pack(cast) for n, cast in enumerate(casts)}
    gallery.write(
        "site",
        space.id,
        Site(space, centres | {SITE_WIDE: pack(casts.mean(axis=0))}, people=people),
    )
    start = gallery.store.time() - seconds - 200
    for number, tracklet in enumerate(tracklets(space.id, people, start, seconds), 1):
        gallery.write("tracklet", tracklet.key, tracklet)
        if number % VISITS == 0:
            gallery.take("next_person")
        if number % AT_ONCE == 0 or number == VISITS * people:
            gallery.store.lease("filler", 60)
            gallery.commit("filler", [])
    gallery.store.release("filler")
