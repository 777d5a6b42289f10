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

from linked import Linked
from scenes import MODELS, Perturbation, cached

import numpy as np  # isort: skip
from msgspec.structs import replace as amended

import streamreid
from streamreid.appearance.batches import in_batches
from streamreid.appearance.descriptors import join, pool
from streamreid.appearance.encoder import Encoder
from streamreid.core.hashing import text_id
from streamreid.gallery.entries import Begin, Update
from streamreid.gallery.gallery import Gallery
from streamreid.gallery.records import EmbeddingSpace, Tracklet, pack
from streamreid.gallery.settings import LinkSettings
from streamreid.gallery.site import SITE_WIDE
from streamreid.gallery.watch_records import View
from streamreid.linking.linker import Linker
from streamreid.models.selection import open_model
from streamreid.search.index import Filter, Index
from streamreid.search.query import Query
from streamreid.store import open_store
from streamreid.video.pictures import read_picture
from streamreid.worker.publisher import Publisher

FALSE_DETECTION = 0
BATCH_S = 30.0  # tracklets that start within this time reach the linker together
BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)

Described = list[tuple[Tracklet, np.ndarray]]  # each with its first crop's descriptor


def outputs(encoder: Encoder, descriptor: str, paths: list[Path]) -> np.ndarray:
    """One pass over each crop, as in a run."""

    def glance(some: list[Path]) -> tuple[np.ndarray, np.ndarray]:
        crops = [encoder.backend.upload(read_picture(path)) for path in some]
        return encoder.glance(crops, mirrored=False)[:2]

    name = f"market/{encoder.model_id}-{text_id(repr((descriptor, paths)))}"
    return cached(name, lambda: in_batches(glance, paths))[0]


@functools.cache
def describe(folder: Path, **settings: str) -> tuple[EmbeddingSpace, Described]:
    lines = [json.loads(line) for line in (folder / "tracklets.jsonl").read_text().splitlines()]
    config = streamreid.Config(**settings)
    encoder, space = open_model(config)
    paths = [folder / image for line in lines for image in line["images"]]
    networks = [
        outputs(each, config.descriptor, paths) for each in (encoder.identity, encoder) if each
    ]

    def pooled(rows: slice) -> np.ndarray:
        parts = [pool(descriptors[rows], config.pooling) for descriptors in networks]
        return join(*parts) if encoder.identity else parts[0]

    described = []
    first = 0
    for line in lines:
        count = len(line["images"])
        tracklet = Tracklet(
            camera=line["camera"],
            run=line["tracklet"],
            track=1,
            sequence=1,
            start=line["start"],
            end=line["end"],
            closed=True,
            space=space.id,
            weight=float(count),
            descriptor_f16=pack(pooled(slice(first, first + count))),
            attributes_f16=b"",
        )
        described.append((tracklet, pooled(slice(first, first + 1))))
        first += count
    return space, described


def link_market(
    folder: Path, perturbation: Perturbation, model: str, settings: LinkSettings
) -> Linked:
    """Of the perturbations, only reversal applies to it."""
    space, described = describe(folder, model=MODELS[model])
    if perturbation.reversed:
        last = max(t.end for t, _ in described)
        described = [
            (amended(t, start=last - t.end, end=last - t.start), crop) for t, crop in described
        ]
        described.sort(key=lambda pair: pair[0].start)
    truth = json.loads((folder / "truth.json").read_text())
    tracklets, figures = replay(space, described, truth, settings)
    owners = {t.key: {("market", truth[t.run]): 1.0} for t in tracklets}
    return Linked(tracklets, owners, {name: 100 * value for name, value in figures.items()})


def replay(
    space: EmbeddingSpace,
    described: Described,
    truth: dict[str, int],
    settings: LinkSettings,
    search_every: int = 0,
) -> tuple[list[Tracklet], dict]:
    """Before some tracklets are sent, their first crop is searched for, as a user's picture is."""
    searches = []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(open_store(Path(folder)))
        index = Index(gallery, settings) if search_every else None
        publisher = Publisher(
            Linker(gallery, replace(settings, learn_topology=False)), Begin(space)
        )
        for _, group in itertools.groupby(
            enumerate(described), lambda item: item[1][0].start // BATCH_S
        ):
            batch = list(group)
            for number, (tracklet, crop) in batch:
                if index and number % search_every == 0 and truth[tracklet.run] and gallery.members:
                    searches.append(search(gallery, index, crop, truth[tracklet.run], truth))
            publisher.send([Update(tracklet) for _, (tracklet, _) in batch])
        publisher.finish()
    tracklets = list(gallery.tracklets.values())
    figures = pairwise([(t.person, truth[t.run]) for t in tracklets])
    return tracklets, figures | ({"bands": bands(np.array(searches))} if searches else {})


def search(
    gallery: Gallery, index: Index, crop: np.ndarray, who: int, truth: dict[str, int]
) -> tuple[float, bool]:
    """The best match's probability, and whether most of that person's tracklets are `who`."""
    (site,) = gallery.sites.values()
    index.catch_up()
    query = Query.of([View(SITE_WIDE, pack(crop), 1.0)], site, LinkSettings())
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
    parser.add_argument("--model", default=MODELS["default"])
    parser.add_argument("--all", action="store_true", help="every descriptor and pooling")
    arguments = parser.parse_args()
    truth = json.loads((arguments.folder / "truth.json").read_text())
    choices = itertools.product(("fused", "embedding", "attributes"), ("avg", "max"))
    for descriptor, pooling in choices if arguments.all else [("fused", "avg")]:
        settings = {"model": arguments.model, "descriptor": descriptor, "pooling": pooling}
        _, figures = replay(*describe(arguments.folder, **settings), truth, LinkSettings(), 3)
        print(json.dumps(settings | figures), flush=True)


if __name__ == "__main__":
    main()
