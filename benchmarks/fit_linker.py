"""Fit the linker's weights to the decisions that it meets on the labelled scenes.

    python benchmarks/fit_linker.py [--market DIR] [--rounds N] [--write] [--leave-out] [--ablate]

A round links every scene, under every perturbation and with both models, and notes each join that
the linker made and each that it came closest to making. The weights that best predict which of
those showed one person serve the next round. `--write` stores the last ones in the package.
`--leave-out` then scores each scene with weights that were fitted without its people, and
`--ablate` shows how much worse those decisions are predicted without each term.
"""

import argparse
import functools
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from accuracy import runs_of, summary
from linked import Linked, can_be_judged
from scenes import MARKET, MODELS, SCENES, Scene

import numpy as np  # isort: skip
from scipy.optimize import minimize
from scipy.special import softmax

from streamreid.gallery.settings import LinkSettings
from streamreid.linking import matcher
from streamreid.linking.clustering import Agglomeration
from streamreid.linking.terms import TERMS, WEIGHTS_FILE, fitted_weights

RIVALS = 3  # of a join; weaker ones change its probability little
WORTH_NOTING = -7.0  # log odds
STRANGER_COST = 3.0  # of joining people of two places, or of Market's crowd, in missed links
RIDGE = 1e-4
NOTED_EACH = 4  # of the times that one tracklet is weighed
MARKET_SHARE = 0.35  # of all decisions' weight; it has far more tracklets than the footage
# Terms that count against a link. The rest can only favour one, unless they have other limits.
NEGATIVE = ("expected", "same_view_likeness", "commonness", "lighter")
LIMITS = {
    "bias": (None, None),
    "same_view": (None, None),
    "crowd": (0.5, None),  # no scene is large enough to show what thousands of people need
    "exchange": (0.6, None),  # joining two places' strangers costs more than a late link
    "usual_transit": (1.0, None),  # only one scene has transits, and it has no twins to choose from
    "in_step": (1.0, None),  # only one has overlapping views
}


@dataclass(frozen=True)
class Met:
    """A join that the linker weighed."""

    sides: tuple[list, list]  # of tracklets; the lighter side comes first
    terms: np.ndarray  # (1 + rivals, terms)


@dataclass(frozen=True)
class Decisions:
    terms: np.ndarray  # (N, 1 + RIVALS, terms)
    present: np.ndarray  # (N, 1 + RIVALS)
    same: np.ndarray  # (N,): 1 if the two sides show one person, else 0
    weights: np.ndarray  # (N,)
    places: np.ndarray  # (N, 3): of the scene, and of both sides

    def select(self, rows: np.ndarray) -> "Decisions":
        return Decisions(*(column[rows] for column in vars(self).values()))

    @staticmethod
    def joined(parts: list["Decisions"]) -> "Decisions":
        return Decisions(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


class NotingAgglomeration(Agglomeration):
    def __init__(self, met: list[Met], evidence, *arguments) -> None:
        super().__init__(evidence, *arguments)
        self._met = met
        self._groups = evidence.groups

    def join(self, kept: int, gone: int, probability: float) -> None:
        self._note(kept, gone)
        super().join(kept, gone, probability)

    def clusters(self, min_probability: float) -> list:
        clusters = super().clusters(min_probability)
        nearest = self.odds.argmax(axis=1).tolist()
        for one, other in {tuple(sorted((group, nearest[group]))) for group in self.members}:
            if self.odds[one, other] > WORTH_NOTING:
                self._note(one, other)
        return clusters

    def _note(self, one: int, other: int) -> None:
        rivals = np.flatnonzero(self.rivals(one, other))
        choices = self.odds[[one, other]][:, rivals]
        strongest = [
            c for c in np.argsort(-choices.max(axis=0))[:RIVALS] if choices[:, c].max() > -30
        ]
        terms = [self.terms(slice(group, group + 1))[:, 0].T for group in (one, other)]
        rows = [terms[0][other], *(terms[choices[:, c].argmax()][rivals[c]] for c in strongest)]
        sides = [[t for part in self.members[g] for t in self._groups[part]] for g in (one, other)]
        sides.sort(key=lambda side: sum(t.weight for t in side))
        self._met.append(Met(tuple(sides), np.array(rows)))


def label(met: list[Met], linked: Linked, scene: Scene) -> list[Decisions]:
    """However often a tracklet is weighed, it counts once, and a slight one counts less."""

    def shown(side: list) -> tuple[str, int | None]:
        """The place, and whom most of it shows, if the truth says."""
        shares = Counter()
        for tracklet in side:
            for owner, share in linked.owners[tracklet.key].items():
                shares[owner] += share * tracklet.weight
        return shares.most_common(1)[0][0]

    by_subject = defaultdict(list)
    for each in met:
        by_subject[max(each.sides[0], key=lambda t: t.weight).key].append(each)
    rows = []
    random = np.random.default_rng(0)
    for own in by_subject.values():
        chosen = random.permutation(len(own))[:NOTED_EACH]
        for each in (own[number] for number in chosen):
            one, other = map(shown, each.sides)
            if can_be_judged(one, other):
                terms = np.zeros((1 + RIVALS, len(TERMS)), np.float32)
                terms[: len(each.terms)] = each.terms
                present = np.arange(len(terms)) < len(each.terms)
                weight = min(sum(t.weight for t in each.sides[0]), 1.0) / len(chosen)
                places = scene.group, one[0], other[0]
                rows.append((terms, present, float(one == other), weight, places))
    return [Decisions(*map(np.array, zip(*rows, strict=True)))] if rows else []


def meet(scenes: list[Scene], weights: np.ndarray, market: Path | None) -> Decisions:
    settings = LinkSettings(weights=tuple(weights))
    met: list[Met] = []
    parts = []
    with patch.object(matcher, "Agglomeration", functools.partial(NotingAgglomeration, met)):
        for scene in scenes:
            for model in MODELS:
                runs = []
                for linked in runs_of(scene, model, settings, market):
                    runs.append(linked)
                    parts += label(met, linked, scene)
                    met.clear()
                print(f"  {model}, {scene.name}: {summary(runs)}", flush=True)
    return Decisions.joined(parts)


def loss(weights: np.ndarray, decisions: Decisions) -> tuple[float, np.ndarray]:
    """The cross-entropy of the probability that the linker would give, and its gradient."""
    odds = np.where(decisions.present, decisions.terms @ weights.astype(np.float32), -np.inf)
    odds = np.c_[odds, np.zeros(len(odds))]
    shares = softmax(odds, axis=1)
    rivals = softmax(odds[:, 1:], axis=1)
    same, sure = decisions.same, shares[:, 0].clip(1e-12, 1 - 1e-12)
    entropy = -same * np.log(sure) - (1 - same) * np.log1p(-sure)
    slopes = (decisions.weights * (sure - same))[:, None] * np.c_[
        np.ones(len(odds)), -rivals[:, :-1]
    ]
    return decisions.weights @ entropy, slopes.ravel() @ decisions.terms.reshape(slopes.size, -1)


def balanced(decisions: Decisions) -> Decisions:
    weights = decisions.weights.copy()
    market = decisions.places[:, 0] == MARKET.group
    if market.any() and not market.all():
        share = MARKET_SHARE / (1 - MARKET_SHARE)
        weights[market] *= share * weights[~market].sum() / weights[market].sum()
    return Decisions(**vars(decisions) | {"weights": weights / weights.sum()})


def fit(decisions: Decisions, without: str = "") -> np.ndarray:
    scene, one, other = decisions.places.T
    strangers = (decisions.same == 0) & ((one != other) | (scene == MARKET.group))
    costs = np.where(strangers, STRANGER_COST, 1)
    decisions = balanced(Decisions(**vars(decisions) | {"weights": decisions.weights * costs}))

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights, decisions)
        return 100 * (value + RIDGE * weights @ weights), 100 * (gradient + 2 * RIDGE * weights)

    signs = dict.fromkeys(TERMS, (0, None)) | dict.fromkeys(NEGATIVE, (None, 0))
    signs |= LIMITS | {without: (0, 0)}
    bounds = [signs[term] for term in TERMS]
    return minimize(
        objective, np.zeros(len(TERMS)), jac=True, bounds=bounds, options={"ftol": 1e-8}
    ).x


def fit_without(decisions: Decisions, group: str, without: str = "") -> np.ndarray:
    return fit(decisions.select((decisions.places != group).all(axis=1)), without)


def ablate(decisions: Decisions) -> None:
    decisions = balanced(decisions)
    groups = np.unique(decisions.places[:, 0])
    for term in ("", *(term for term in TERMS if term not in ("bias", "crowd"))):
        losses = [
            loss(fit_without(decisions, g, term), decisions.select(decisions.places[:, 0] == g))[0]
            for g in groups
        ]
        print(f"left-out cross-entropy without {term or 'any'}: {sum(losses):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--market", type=Path, help="as ../shared/tools/market_tracklets.py writes")
    parser.add_argument("--rounds", type=int, default=2)
    for flag in ("--write", "--leave-out", "--ablate"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    scenes = [*SCENES, MARKET] if given.market else list(SCENES)
    weights = np.array(fitted_weights())
    rounds = []
    for _ in range(given.rounds):
        rounds.append(meet(scenes, weights, given.market))
        decisions = Decisions.joined(rounds)
        weights = fit(decisions)
        print(named := dict(zip(TERMS, weights.round(2).tolist(), strict=True)), flush=True)
    if given.write:
        WEIGHTS_FILE.write_text(json.dumps(named, indent=2) + "\n")
    for scene in scenes if given.leave_out else ():
        settings = LinkSettings(weights=tuple(fit_without(decisions, scene.group)))
        for model in MODELS:
            runs = list(runs_of(scene, model, settings, given.market))
            print(f"left out: {model}, {scene.name}: {summary(runs)}", flush=True)
    if given.ablate:
        ablate(decisions)


if __name__ == "__main__":
    main()
