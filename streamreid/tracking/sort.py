"""SORT as published (Bewley et al. 2016): a Kalman filter on centre, area and aspect, and IoU."""

import itertools

import numpy as np
from filterpy.kalman import KalmanFilter

from streamreid.core.arrays import Floats, iou
from streamreid.core.observations import Detections, Observation, TrackerStep
from streamreid.tracking.assignment import assign, sane

MIN_IOU, MIN_HITS, MAX_MISSES = 0.3, 3, 1


class PublishedSort:
    """Its constants are per frame, so it needs the frame rate to step in seconds."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._ids = itertools.count(1)
        self._tracks: list[_Track] = []
        self._frames, self._time = 0, 0.0

    def update(self, detections: Detections, time: float) -> TrackerStep:
        detections = sane(detections)
        steps, self._time = (time - self._time) * self._fps, time
        self._frames += 1
        predicted = np.array([track.predict(steps) for track in self._tracks]).reshape(-1, 4)
        overlaps = iou(detections.boxes_xyxy, predicted)
        matches = assign(np.where(overlaps >= MIN_IOU, overlaps, 0))
        seen = []
        for row, box in enumerate(detections.boxes_xyxy):
            if row in matches:
                track = self._tracks[matches[row]]
                track.update(box)
            else:
                self._tracks.append(track := _Track(next(self._ids), box))
            if track.streak >= MIN_HITS or self._frames <= MIN_HITS:
                seen.append(Observation(track.id, time, track.box(), float(detections.scores[row])))
        ended = [track.id for track in self._tracks if track.misses > MAX_MISSES]
        self._tracks = [track for track in self._tracks if track.misses <= MAX_MISSES]
        return TrackerStep(seen, [], ended)


class _Track:
    def __init__(self, number: int, box_xyxy: Floats) -> None:
        self.id, self.streak, self.misses = number, 0, 0
        self._filter = KalmanFilter(dim_x=7, dim_z=4)
        self._filter.x = np.append(_measure(box_xyxy), np.zeros(3))
        self._filter.H = np.eye(4, 7)
        self._filter.P = np.diag([10.0] * 4 + [1e4] * 3)
        self._filter.R = np.diag([1.0, 1, 10, 10])

    def predict(self, steps: float) -> Floats:
        state = self._filter.x
        if state[2] + steps * state[6] <= 0:
            state[6] = 0
        noise = steps * np.diag([1, 1, 1, 1, 0.01, 0.01, 1e-4])
        self._filter.predict(F=np.eye(7) + steps * np.eye(7, k=4), Q=noise)
        self.streak *= self.misses == 0
        self.misses += 1
        return self.box()

    def update(self, box_xyxy: Floats) -> None:
        self._filter.update(_measure(box_xyxy))
        self.streak, self.misses = self.streak + 1, 0

    def box(self) -> Floats:
        x, y, area, aspect = self._filter.x[:4]
        half = np.sqrt(np.abs([area * aspect, area / aspect])) / 2
        return np.concatenate([-half, half]) + np.array([x, y, x, y])


def _measure(box_xyxy: Floats) -> Floats:
    width, height = box_xyxy[2:] - box_xyxy[:2]
    return np.array([*(box_xyxy[:2] + box_xyxy[2:]) / 2, width * height, width / height])
