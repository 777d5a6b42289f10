"""The whole system on the generated scene, with its answer beside the truth."""

import tempfile
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamreid.api.formats import corners, read_rows
from streamreid.api.lookup import Lookup
from streamreid.api.running import Progress, run
from streamreid.config import Camera, Config, Delivery
from streamreid.core.arrays import iou
from streamreid.demo.scene import Scene, demo_scene


@dataclass(frozen=True, slots=True)
class Journey:
    """A person whom the system found, a walker in the scene, or both."""

    person: int | None
    route: list[str]
    truth: str | None
    true_route: list[str]

    @property
    def right(self) -> bool:
        return self.route == self.true_route


def demo(
    out: Path | str,
    config: Config | None = None,
    stop: threading.Event | None = None,
    progress: Progress | None = None,
) -> list[Journey]:
    """The demo has a gallery of its own, whatever the config says."""
    scene, folder = demo_scene(), Path(out)
    cameras = {
        name: Camera.model_validate({"source": str(path)})
        for name, path in scene.write(folder / "scene").items()
    }
    with tempfile.TemporaryDirectory() as data_dir:
        own = {
            "cameras": cameras,
            "data_dir": Path(data_dir),
            "redis": None,
            "transits": (),
            "alerts": Delivery(),
        }
        config = (config or Config()).model_copy(update=own)
        run(config, folder, video=True, report=True, stop=stop, progress=progress)
        with Lookup(config) as lookup:
            routes = {person.id: [s.camera for s in person.sightings] for person in lookup.people()}
    walkers = true_people(scene, folder / "scene", folder)
    pairs: list[tuple[int | None, int | None]] = [
        (person, walkers.get(person)) for person in routes
    ]
    pairs += [(None, w) for w in range(1, len(scene.outfits) + 1) if w not in walkers.values()]
    return [
        Journey(
            person,
            routes.get(person or 0, []),
            scene.outfits[walker - 1].name if walker else None,
            scene.route(walker or 0),
        )
        for person, walker in pairs
    ]


def true_people(scene: Scene, truth_dir: Path, result_dir: Path) -> dict[int, int]:
    """For each id in a run's files, the walker whom its boxes cover most often."""
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for camera in scene.cameras:
        truth, found = (read_rows(folder / f"{camera}.txt") for folder in (truth_dir, result_dir))
        covers = (iou(corners(found), corners(truth)) > 0.5) & np.equal.outer(
            found[:, 0], truth[:, 0]
        )
        for row, column in np.argwhere(covers):
            votes[int(found[row, 1])][int(truth[column, 1])] += 1
    return {person: counts.most_common(1)[0][0] for person, counts in votes.items()}
