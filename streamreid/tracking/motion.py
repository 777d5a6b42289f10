"""A Kalman filter in seconds, on a box's centre line, top, bottom and width.

Top and bottom are apart because an occlusion usually spoils only one of them.
"""

import math

import numpy as np
from filterpy.kalman import predict, update

from streamreid.arrays import Floats
from streamreid.tracking.settings import TrackerSettings

TO_MEASURES = np.array([[0.5, 0, 0.5, 0], [0, 1, 0, 0], [0, 0, 0, 1], [-1, 0, 1, 0]]).T
TO_BOX = np.linalg.inv(TO_MEASURES)
OBSERVED = np.eye(4, 7)  # the state also holds the speeds of centre, top and bottom


class Motion:
    """One track's belief."""

    __slots__ = ("covariance", "height", "state")

    def __init__(self, state: Floats, covariance: Floats) -> None:
        self.state, self.covariance = state, covariance
        self.height = _height(state)

    @property
    def box_xyxy(self) -> Floats:
        return self.state[:4] @ TO_BOX


class MotionModel:
    def __init__(self, settings: TrackerSettings) -> None:
        s = self._settings = settings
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

    def start(self, box_xyxy: Floats, score: float) -> Motion:
        state = np.append(box_xyxy @ TO_MEASURES, np.zeros(3))
        covariance = np.zeros((7, 7))
        covariance[:4, :4] = np.diag(self._noise * self._roughness(np.array(score)))
        covariance[4:, 4:] = self._start_speed
        return Motion(state, covariance * _height(state) ** 2)

    def predict(self, motions: list[Motion], seconds: float) -> None:
        # Speed fades, so the box of someone hidden comes to rest instead of sailing away.
        kept = math.exp(-seconds / self._settings.momentum_s)
        travel = self._settings.momentum_s * (1 - kept)
        step = np.diag([1.0] * 4 + [kept] * 3) + travel * np.eye(7, k=4)
        noise = seconds * self._wander
        noise[:3, :3] += self._acceleration * seconds * travel**2 / 3
        noise[:3, 4:] = noise[4:, :3] = self._acceleration * seconds * travel / 2
        noise[4:, 4:] = self._acceleration * seconds
        for m in motions:
            m.state, m.covariance = predict(m.state, m.covariance, step, noise * m.height**2)

    def log_density(self, motions: list[Motion], boxes_xyxy: Floats, scores: Floats) -> Floats:
        """(boxes, tracks): how well each box fits where each track is expected."""
        expected = np.array([m.state[:4] for m in motions])
        heights = np.array([m.height for m in motions])[:, None]
        spread = np.array([m.covariance.diagonal()[:4] for m in motions]) / heights**2
        variance = spread + (self._roughness(scores)[:, None] * self._noise)[:, None]
        errors = (((boxes_xyxy @ TO_MEASURES)[:, None] - expected) / heights) ** 2 / variance
        tail = self._settings.tail
        return (-(tail + 1) / 2 * np.log1p(errors / tail) - np.log(2 * np.pi * variance) / 2).sum(2)

    def correct(self, motion: Motion, box_xyxy: Floats, score: float) -> None:
        measured = box_xyxy @ TO_MEASURES
        noise = self._noise * self._roughness(np.array(score)) * motion.height**2
        errors = (measured - motion.state[:4]) ** 2 / (motion.covariance.diagonal()[:4] + noise)
        noise = noise * (1 + errors / self._settings.tail)  # an edge that jumps is trusted less
        motion.state, motion.covariance = update(
            motion.state, motion.covariance, measured, np.diag(noise), OBSERVED
        )
        motion.height = _height(motion.state)

    def _roughness(self, scores: Floats) -> Floats:
        return (1 + self._settings.weak_noise * (1 - np.clip(scores, 0, 1))) ** 2 / 2


def _height(state: Floats) -> float:
    """The person's size in pixels, even when the box holds only their upper body."""
    return max(float(state[2] - state[1]), 1.5 * float(state[3]), 1.0)
