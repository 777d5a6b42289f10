"""Judging a candidate against the running model, with no labels.

Each held-back tracklet's first crop is disguised as another camera's: it gets another crop's
surroundings, and other light. A model that knows people, not backgrounds, sees through that.
"""

from dataclasses import dataclass

import numpy as np
import torch

from streamreid.appearance.network import AttributeNetwork
from streamreid.core.arrays import Floats, Image, Ints, unit
from trainer.adaptation.footage import STORED_HW, Footage
from trainer.data.augment import augment
from trainer.evaluation.protocol import camera_means
from trainer.stages.triplets import top_attributes
from trainer.stages.validation import features_of

MIN_TRIALS = 600  # a few tracklets are each tried several times, with other crops
STRANGERS_PER_LOOK_ALIKE = 100
NEAREST = 5
MIN_GAIN_ERRORS = 1.0  # standard errors, over tracklets
TOP_ATTRIBUTES, MIN_ATTRIBUTES_KEPT = 10, 0.7


@dataclass(frozen=True, slots=True)
class Verdict:
    passed: bool
    tracklets: int
    strangers: int  # pairs of tracklets seen together
    recognition: tuple[float, float]  # percent: the running model's, then the candidate's
    agreement: tuple[float, float] | None  # None with one camera
    gain: float
    gain_error: float
    attributes_kept: float

    def report(self) -> str:
        scores = {
            f"recognised later, against {self.strangers} pairs seen together": self.recognition,
            "finds the same people in other cameras as a later crop": self.agreement,
        }
        return "\n".join(
            [
                f"Disguised crops of {self.tracklets} held-back tracklets, centred per camera "
                "(running model, then candidate):",
                *(f"  {name}: {s[0]:.1f}, {s[1]:.1f}" for name, s in scores.items() if s),
                f"Mean gain: {self.gain:+.1f}; it must exceed its standard error, "
                f"{self.gain_error:.1f}, and neither score may fall.",
                f"Top attributes kept: {self.attributes_kept:.0f}%; "
                f"at least {MIN_ATTRIBUTES_KEPT:.0%} must be.",
                "The candidate passed." if self.passed else "The candidate did not pass.",
            ]
        )


class Gate:
    """`footage` is the whole harvest; `held_back` are its tracklets that nothing trained on."""

    def __init__(self, footage: Footage, held_back: Ints, running: AttributeNetwork) -> None:
        random = np.random.default_rng(0)
        self._footage = footage
        self._tracklets = np.array([n for n in held_back if len(footage.rows_of[n]) > 1])
        self._repeats = MIN_TRIALS // len(self._tracklets) + 1
        halves = [np.array_split(footage.rows_of[n], 2) for n in self._tracklets]
        earlier, self._later = (
            np.concatenate([np.resize(own[side][::step], self._repeats) for own in halves])
            for side, step in ((0, 1), (1, -1))
        )
        others = footage.crops[random.integers(len(footage.crops), size=len(earlier))]
        self._disguised = augment(
            _on_background(footage.crops[earlier], others), STORED_HW, 1, random
        )
        self._running = self._measure(running)

    def judge(self, candidate: AttributeNetwork) -> Verdict:
        (before, old), (after, new) = self._running, self._measure(candidate)
        gains = (after - before).mean(axis=0)
        error = float(gains.std(ddof=1) / np.sqrt(len(gains)))
        kept = float((old * new).sum(axis=1).mean() / TOP_ATTRIBUTES)
        pairs = [(float(b.mean()), float(a.mean())) for b, a in zip(before, after, strict=True)]
        return Verdict(
            passed=float(gains.mean()) > MIN_GAIN_ERRORS * error
            and all(candidate >= running for running, candidate in pairs)
            and kept >= MIN_ATTRIBUTES_KEPT,
            tracklets=len(gains),
            strangers=len(self._footage.strangers),
            recognition=pairs[0],
            agreement=pairs[1] if len(pairs) > 1 else None,
            gain=float(gains.mean()),
            gain_error=error,
            attributes_kept=100 * kept,
        )

    @torch.no_grad()
    def _measure(self, network: AttributeNetwork) -> tuple[Floats, Floats]:
        """Each score for each tracklet, and the top attributes of their crops."""
        footage, cameras = self._footage, self._footage.cameras[self._footage.owners]
        features = features_of(network, footage.crops)
        plain = unit(network.embedding(features).cpu().numpy())
        means = camera_means(plain, cameras, np.arange(len(plain)))
        vectors = unit(plain - means)
        disguised = unit(network.embedding(features_of(network, self._disguised)).cpu().numpy())
        queries, later = unit(disguised - means[self._later]), vectors[self._later]
        scores = [self._recognition((queries * later).sum(axis=1), vectors)]
        if footage.cameras.max() > 0:
            scores.append(self._agreement(queries, later, footage.pooled(vectors)))
        attributes = top_attributes(
            network.attribute_probabilities(features[self._later]), TOP_ATTRIBUTES
        )
        by_tracklet = np.reshape(scores, (len(scores), -1, self._repeats)).mean(axis=2)
        return 100 * by_tracklet, attributes.cpu().numpy()

    def _recognition(self, cosines: Floats, vectors: Floats) -> Floats:
        """A reciprocal rank: the tracklet's own later crop among so many certain strangers."""
        rows_of = self._footage.rows_of
        pairs = [(vectors[rows_of[a]] @ vectors[rows_of[b]].T) for a, b in self._footage.strangers]
        strangers = np.sort(np.concatenate([pair.ravel() for pair in pairs]))
        closer = 1 - np.searchsorted(strangers, cosines) / len(strangers)
        return np.asarray(1 / (1 + STRANGERS_PER_LOOK_ALIKE * closer))

    def _agreement(self, queries: Floats, later: Floats, pooled: Floats) -> Floats:
        """The share of their nearest tracklets in other cameras that two crops have in common."""
        cameras = self._footage.cameras
        at_home = cameras[self._footage.owners[self._later], None] == cameras
        count = int(np.clip((~at_home).sum(axis=1).min() // 8, 1, NEAREST))
        first, second = (
            np.argpartition(np.where(at_home, 2, -crops @ pooled.T), count, axis=1)[:, :count]
            for crops in (queries, later)
        )
        return np.asarray((first[:, :, None] == second[:, None]).any(axis=2).mean(axis=1))


def _on_background(crops_rgb: Image, others_rgb: Image) -> Image:
    """Keep the middle of each crop, where the person is, and take the rest from another."""
    rows, columns = (np.abs(np.linspace(-1, 1, side)) for side in STORED_HW)
    outside = np.clip(((rows[:, None] / 1.1) ** 4 + (columns / 0.75) ** 4 - 0.7) / 0.6, 0, 1)
    shares = outside[..., None].astype(np.float32)
    return (crops_rgb * (1 - shares) + others_rgb * shares).astype(np.uint8)
