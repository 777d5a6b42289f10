"""Who is really who in the footage, for benchmarks that look inside the gallery."""

from collections import Counter
from pathlib import Path

import numpy as np

from streamreid.appearance.crops import box_quality, cut
from streamreid.core.arrays import iou
from streamreid.core.observations import Detections
from streamreid.gallery.records import Tracklet
from streamreid.tracking.mot_files import corners, read_rows
from streamreid.video.recording import Recording

CLEAR = 0.7  # a true box's quality: whole, large enough, and nobody in front
MIN_OVERLAP = 0.35  # terrace's boxes are loose


class Truth:
    def __init__(self, video: Path) -> None:
        self.recording, self.rows = (
            Recording(video.stem, video),
            read_rows(video.with_suffix(".txt")),
        )
        self.size_hw = self.recording.first_picture.shape[:2]

    def at(self, frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The people in a frame, their boxes, and the boxes' quality."""
        rows = self.rows[self.rows[:, 0] == frame]
        boxes = corners(rows)
        quality = box_quality(Detections(boxes, np.ones(len(rows))), self.size_hw)
        return rows[:, 1].astype(int), boxes, quality

    def owner(self, tracklet: Tracklet, start: float, until: float = np.inf) -> int | None:
        """Whom a tracklet follows most, in a video that began at `start`."""
        votes = Counter()
        for seconds, *box in tracklet.path.tolist():
            if tracklet.start + seconds <= until + 1:
                frame = round((tracklet.start + seconds - start) * self.recording.fps) + 1
                people, boxes, _ = self.at(frame)
                overlaps = iou(np.array([box]) * self.size_hw[0], boxes)[0]
                if len(people) and overlaps.max() > MIN_OVERLAP:
                    votes[int(people[overlaps.argmax()])] += 1
        return votes.most_common(1)[0][0] if votes else None

    def clear_crops(self) -> dict[int, list[np.ndarray]]:
        """Each person's clear views, a second apart."""
        crops = {}
        for frame in self.recording.frames(1):
            for person, box, quality in zip(*self.at(frame.number), strict=True):
                if quality >= CLEAR:
                    crops.setdefault(int(person), []).append(cut(frame.picture_rgb, box).copy())
        return crops

    def first_clear_s(self, person: int, after_s: float) -> float | None:
        frames = self.rows[(self.rows[:, 1] == person), 0]
        for frame in np.sort(frames[frames > after_s * self.recording.fps]):
            people, _, quality = self.at(frame)
            if quality[people == person][0] >= CLEAR:
                return (frame - 1) / self.recording.fps
        return None
