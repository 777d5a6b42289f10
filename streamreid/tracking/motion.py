"""A Kalman filter in seconds, on a box's centre line, top, bottom and width.

Top and bottom are apart because an occlusion usually spoils only one of them.
"""

import math

import numpy as np

from streamreid.core.arrays import Floats
from streamreid.tracking.settings import TrackerSettings

TO_MEASURES = np.array([[0.5, 0, 0.5, 0], [0, 1, 0, 0], [0, 0, 0, 1], [-1, 0, 1, 0]]).T
TO_BOX = np.linalg.inv(TO_MEASURES)
EYE = np.eye(4)
MOVES = np.eye(7, k=4)  # the state also holds the speeds of centre, top and bottom


class BatchKalmanFilter:
    """The beliefs of all of a camera's tracks, a row each, so that one product steps them all."""

    def __init__(self, settings: TrackerSettings) -> None:
        s = self._settings = settings
        self._states, self._covariances = np.empty((0, 7)), np.empty((0, 7, 7))
        self._heights = np.empty(0)
        self._noise = np.array([s.centre_noise, s.top_noise, s.bottom_noise, s.width_noise]) ** 2
        rise, grow = np.array([0.0, 1, 1]), np.array([0, -0.5, 0.5])
        self._acceleration = (
            np.diag([s.sideways_acceleration**2, 0, 0])
            + s.vertical_acceleration**2 * np.outer(rise, rise)
            + s.growth_acceleration**2 * np.outer(grow, grow)
        )
        self._start_speed = np.diag([s.start_speed**2, 0, 0]) + s.start_rise**2 * np.outer(
            rise, rise
        )
        self._wander = np.diag(np.array([s.wander] * 3 + [s.width_wander] + [0] * 3) ** 2)
        self._step_s, self._step = 0.0, self._transition(0.0)

    @property
    def boxes_xyxy(self) -> Floats:
        return self._states[:, :4] @ TO_BOX

    def start(self, boxes_xyxy: Floats, scores: Floats) -> None:
        """Add a row for each box."""
        states, covariances = np.zeros((len(scores), 7)), np.zeros((len(scores), 7, 7))
        states[:, :4] = boxes_xyxy @ TO_MEASURES
        covariances[:, :4, :4] = self._noise_of(scores)[:, None] * EYE
        covariances[:, 4:, 4:] = self._start_speed
        heights = _heights(states)
        covariances *= heights[:, None, None] ** 2
        self._states = np.concatenate([self._states, states])
        self._covariances = np.concatenate([self._covariances, covariances])
        self._heights = np.concatenate([self._heights, heights])

    def keep(self, rows: list[int]) -> None:
        self._states, self._covariances = self._states[rows], self._covariances[rows]
        self._heights = self._heights[rows]

    def predict(self, seconds: float) -> None:
        if abs(seconds - self._step_s) > 1e-5:
            self._step_s, self._step = seconds, self._transition(seconds)
        step, noise = self._step
        self._states = self._states @ step.T
        self._covariances = step @ self._covariances @ step.T
        self._covariances += noise * self._heights[:, None, None] ** 2

    def log_density(self, boxes_xyxy: Floats, scores: Floats) -> Floats:
        """(boxes, tracks): how well each box fits where each track is expected."""
        squares = self._heights[:, None] ** 2
        spread = self._covariances.diagonal(0, 1, 2)[:, :4] / squares
        variance = spread + self._noise_of(scores)[:, None]
        misses = (boxes_xyxy @ TO_MEASURES)[:, None] - self._states[:, :4]
        tail = self._settings.tail
        errors = np.log1p(misses * misses / (variance * (tail * squares)))
        return np.asarray(-0.5 * ((tail + 1) * errors + np.log(2 * np.pi * variance)).sum(2))

    def correct(self, rows: list[int], boxes_xyxy: Floats, scores: Floats) -> None:
        states, covariances = self._states[rows], self._covariances[rows]
        misses, spread = boxes_xyxy @ TO_MEASURES - states[:, :4], covariances[:, :4, :4]
        noise = self._noise_of(scores) * self._heights[rows, None] ** 2
        errors = misses * misses / (spread.diagonal(0, 1, 2) + noise)
        noise *= 1 + errors / self._settings.tail  # an edge that jumps is trusted less
        gains = np.linalg.solve(spread + noise[:, None] * EYE, covariances[:, :4])  # transposed
        states += (misses[:, None] @ gains)[:, 0]
        covariances -= covariances[:, :, :4] @ gains
        self._states[rows], self._heights[rows] = states, _heights(states)
        self._covariances[rows] = (covariances + covariances.mT) / 2  # against rounding

    def _transition(self, seconds: float) -> tuple[Floats, Floats]:
        # Speed fades, so the box of someone hidden comes to rest instead of sailing away.
        kept = math.exp(-seconds / self._settings.momentum_s)
        travel = self._settings.momentum_s * (1 - kept)
        noise = seconds * self._wander
        noise[:3, :3] += self._acceleration * seconds * travel**2 / 3
        noise[:3, 4:] = noise[4:, :3] = self._acceleration * seconds * travel / 2
        noise[4:, 4:] = self._acceleration * seconds
        return np.diag([1.0] * 4 + [kept] * 3) + travel * MOVES, noise

    def _noise_of(self, scores: Floats) -> Floats:
        """(N, 4) variances of these boxes' measures."""
        doubt = np.maximum(1 - scores, 0)[:, None]
        return np.asarray((1 + self._settings.weak_noise * doubt) ** 2 * (self._noise / 2))


def _heights(states: Floats) -> Floats:
    """Each person's size in pixels, even when the box holds only their upper body."""
    return np.asarray(np.maximum(np.maximum(states[:, 2] - states[:, 1], 1.5 * states[:, 3]), 1))
