"""Linking across cameras that do not overlap: Market-1501's tracklets through the real linker.

    python benchmarks/replay.py TRACKLETS_DIR [--model M] [--all]

TRACKLETS_DIR holds tracklets.jsonl and truth.json, as ../shared/tools/market_tracklets.py
writes them. Its cameras' clocks are not aligned, so no transit times are learned.
"""

import argparse
import functools
import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import streamreid  # isort: skip  (it limits BLAS threads, so it comes before NumPy)

import numpy as np

from streamreid.appearance.batches import in_batches
from streamreid.appearance.descriptors import Describer, pool
from streamreid.appearance.encoder import Encoder
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Tracklet, pack
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import SITE_WIDE
from streamreid.gallery.watch_records import View
from streamreid.linking.linker import Linker
from streamreid.models.selection import Models
from streamreid.search.index import Filter, Index
from streamreid.search.query import Query
from streamreid.store import open_store
from streamreid.video.pictures import read_picture
from streamreid.worker.publisher import Publisher

FALSE_DETECTION = 0
BATCH_S = 30.0  # tracklets that start within this time reach the linker together
BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)

Described = list[tuple[Tracklet, np.ndarray]]  # each with its first crop's descriptor


@functools.cache
def outputs(model: Path | None, paths: tuple[Path, ...]) -> list[np.ndarray]:
    encoder = Encoder(model)
    return in_batches(lambda some: encoder.outputs([read_picture(p) for p in some]), paths)


def describe(folder: Path, config: streamreid.Config) -> tuple[EmbeddingSpace, Described]:
    lines = [json.loads(line) for line in (folder / "tracklets.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as empty:
        encoder, space = Models(config, Gallery(open_store(Path(empty)))).open(None)
    paths = [folder / image for line in lines for image in line["images"]]
    descriptors = Describer(encoder.info, config.descriptor)(*outputs(config.model, tuple(paths)))
    parts = np.split(descriptors, np.cumsum([len(line["images"]) for line in lines])[:-1])
    return space, [
        (
            Tracklet(
                line["camera"],
                line["tracklet"],
                1,
                1,
                line["start"],
                line["end"],
                True,
                space.id,
                float(len(own)),
                pack(pool(own, config.pooling)),
                b"",
            ),
            pool(own[:1], config.pooling),
        )
        for line, own in zip(lines, parts, strict=True)
    ]


def replay(
    space: EmbeddingSpace,
    described: Described,
    truth: dict[str, int],
    settings: LinkSettings,
    search_every: int = 0,
) -> dict[str, object]:
    """Before some tracklets are sent, their first crop is searched for, as a user's picture is."""
    searches = []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(open_store(Path(folder)))
        index = Index(gallery)
        publisher = Publisher(
            Linker(gallery, replace(settings, learn_topology=False)), Begin(space)
        )
        for _, group in itertools.groupby(
            enumerate(described), lambda item: item[1][0].start // BATCH_S
        ):
            batch = list(group)
            for number, (tracklet, crop) in batch:
                if (
                    search_every
                    and number % search_every == 0
                    and truth[tracklet.run]
                    and gallery.members
                ):
                    searches.append(search(gallery, index, crop, truth[tracklet.run], truth))
            publisher.send([Update(tracklet) for _, (tracklet, _) in batch])
        publisher.finish()
    links = [(t.person, truth[t.run]) for t in gallery.tracklets.values()]
    return pairwise(links) | ({"bands": bands(np.array(searches))} if searches else {})


def search(
    gallery: Gallery, index: Index, crop: np.ndarray, who: int, truth: dict[str, int]
) -> tuple[float, bool]:
    """The best match's probability, and whether most of that person's tracklets are `who`."""
    (site,) = gallery.sites.values()
    index.catch_up()
    query = Query.of([View(SITE_WIDE, pack(crop), 1.0)], site)
    probabilities = index.by_likeness(site, query, index.admitted(Filter()))
    best = int(np.nanargmax(probabilities))
    shown = Counter(truth[t.run] for t in gallery.members[index.people[best]].values())
    return float(probabilities[best]), shown.most_common(1)[0][0] == who


def pairwise(links: list[tuple[int | None, int]]) -> dict[str, object]:
    """Pairs of two false detections are not scored; one linked to a real person is an error."""

    def pairs(labels: Iterable[object]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(labels).values())

    named = [link for link in links if link[0] is not None]
    made = pairs(p for p, _ in named) - pairs(p for p, who in named if who == FALSE_DETECTION)
    right = pairs(link for link in named if link[1] != FALSE_DETECTION)
    true = pairs(who for _, who in links if who != FALSE_DETECTION)
    figures = {
        "precision": right / max(made, 1),
        "recall": right / true,
        "F1": 2 * right / (made + true),
    }
    return {name: round(value, 3) for name, value in figures.items()}


def bands(searches: np.ndarray) -> dict[str, str]:
    band_of = np.digitize(searches[:, 0], BANDS[1:-1])
    return {
        f"{low}-{high}": f"{searches[band_of == band, 1].sum():.0f} of {(band_of == band).sum()}"
        for band, (low, high) in enumerate(itertools.pairwise(BANDS))
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--all", action="store_true", help="every descriptor and pooling")
    arguments = parser.parse_args()
    truth = json.loads((arguments.folder / "truth.json").read_text())
    choices = itertools.product(("fused", "embedding", "attributes"), ("avg", "max"))
    for descriptor, pooling in choices if arguments.all else [(None, None)]:
        config = streamreid.load_config(
            model=arguments.model, descriptor=descriptor, pooling=pooling
        )
        figures = replay(
            *describe(arguments.folder, config),
            truth,
            LinkSettings(),
            3,
        )
        print(
            json.dumps({"descriptor": config.descriptor, "pooling": config.pooling, **figures}),
            flush=True,
        )


if __name__ == "__main__":
    main()
