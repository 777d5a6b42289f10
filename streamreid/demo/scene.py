"""Who walks through which camera when, and the video of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from streamreid.api.formats import VideoWriter, write_tracks
from streamreid.core.arrays import Floats, Image
from streamreid.demo.figures import Colour, Outfit, sprite

HEIGHT, WIDTH = 288, 480
CAMERAS: dict[str, tuple[Colour, Colour]] = {  # wall, floor
    "entrance": ((196, 188, 170), (140, 136, 130)),
    "corridor": ((176, 190, 200), (150, 140, 120)),
    "yard": ((170, 150, 135), (120, 132, 120)),
}
OUTFITS = (
    Outfit("red coat", (190, 35, 40), (40, 55, 100)),
    Outfit("black coat", (35, 35, 40), (170, 160, 135), figure=1),
    Outfit("yellow coat", (225, 195, 50), (35, 35, 38)),
    Outfit("green coat", (35, 130, 70), (95, 95, 100), figure=1),
    Outfit("blue coat", (50, 95, 200), (215, 215, 210)),
)


@dataclass(frozen=True, slots=True)
class Walk:
    """One person crossing one camera's view."""

    person: int  # from 1; wears outfit number `person` of the scene
    camera: str
    start_s: float
    seconds: float = 4.0
    leftward: bool = False
    depth: float = 0.5  # 0 at the wall, 1 nearest the camera

    def box_at(self, time: float, aspect: float) -> Floats | None:
        progress = (time - self.start_s) / self.seconds
        if not 0 <= progress <= 1:
            return None
        height = HEIGHT * (0.45 + 0.25 * self.depth)
        width, bottom = (
            height * aspect,
            HEIGHT * (0.7 + 0.26 * self.depth) + 1.5 * np.sin(11 * time),
        )
        left = (WIDTH - width) * (1 - progress if self.leftward else progress)
        return np.array([left, bottom - height, left + width, bottom])


@dataclass(frozen=True, slots=True)
class Scene:
    walks: tuple[Walk, ...]
    outfits: tuple[Outfit, ...] = OUTFITS
    fps: int = 15

    @property
    def cameras(self) -> list[str]:
        return [camera for camera in CAMERAS if any(walk.camera == camera for walk in self.walks)]

    def route(self, person: int) -> list[str]:
        return [w.camera for w in sorted(self.walks, key=lambda w: w.start_s) if w.person == person]

    def frames(self, camera: str) -> Iterator[tuple[Image, dict[int, Floats]]]:
        """Each frame's picture, and the true boxes by person."""
        backdrop, sprites = _backdrop(camera), [sprite(outfit) for outfit in self.outfits]
        walks = sorted(
            (walk for walk in self.walks if walk.camera == camera), key=lambda w: w.depth
        )
        seconds = max(walk.start_s + walk.seconds for walk in self.walks) + 0.5
        for index in range(round(seconds * self.fps)):
            picture, boxes = backdrop.copy(), {}
            for walk in walks:
                figure = sprites[walk.person - 1][:, :: -1 if walk.leftward else 1]
                box = walk.box_at(index / self.fps, figure.shape[1] / figure.shape[0])
                if box is not None:
                    _paste(picture, figure, box)
                    boxes[walk.person] = box
            yield picture, boxes

    def write(self, folder: Path) -> dict[str, Path]:
        """Write <camera>.mp4 and its truth, <camera>.txt; return the videos by camera."""
        folder.mkdir(parents=True, exist_ok=True)
        videos = {camera: folder / f"{camera}.mp4" for camera in self.cameras}
        for camera, path in videos.items():
            truth = []
            with VideoWriter(path, (HEIGHT, WIDTH), self.fps) as writer:
                for index, (picture, boxes) in enumerate(self.frames(camera)):
                    writer.write(picture, index / self.fps)
                    truth += [
                        (person, np.array([[index + 1, 0, *box, 1]]))
                        for person, box in boxes.items()
                    ]
            write_tracks(path.with_suffix(".txt"), truth)
        return videos


def demo_scene() -> Scene:
    routes = (
        ("entrance", "corridor", "yard"),
        ("yard", "corridor", "entrance"),
        ("entrance", "yard"),
        ("corridor", "entrance", "yard"),
        ("yard", "corridor"),
    )
    return Scene(
        tuple(
            Walk(
                index + 1,
                camera,
                0.3 + 1.1 * index + 5.0 * leg,
                leftward=index % 2 == 1,
                depth=(0.2 + 0.4 * index) % 1,
            )
            for index, route in enumerate(routes)
            for leg, camera in enumerate(route)
        )
    )


def _backdrop(camera: str) -> Image:
    wall, floor = CAMERAS[camera]
    picture, horizon = np.full((HEIGHT, WIDTH, 3), wall, np.uint8), int(0.62 * HEIGHT)
    picture[horizon:] = floor
    joint = tuple(int(0.85 * part) for part in floor)
    for x in range(-WIDTH, 2 * WIDTH, 60):
        cv2.line(picture, (x, horizon), (2 * x - WIDTH // 2, HEIGHT), joint, 1, cv2.LINE_AA)
    for x in range(30 + 7 * len(camera), WIDTH, 150):
        cv2.rectangle(picture, (x, 35), (x + 70, 105), (150, 170, 185), -1)
        cv2.rectangle(picture, (x, 35), (x + 70, 105), (235, 235, 230), 3)
    grain = np.random.default_rng(0).normal(0, 3, (HEIGHT, WIDTH, 1))
    return np.clip(picture + grain, 0, 255).astype(np.uint8)


def _paste(picture: Image, figure: Image, box_xyxy: Floats) -> None:
    left, top, right, bottom = (round(value) for value in box_xyxy.tolist())
    small = cv2.resize(
        np.ascontiguousarray(figure), (right - left, bottom - top), interpolation=cv2.INTER_AREA
    )
    alpha, patch = small[..., 3:] / 255, picture[top:bottom, left:right]
    patch[:] = alpha * small[..., :3] + (1 - alpha) * patch
