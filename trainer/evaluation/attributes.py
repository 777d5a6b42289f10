"""How right the attributes are, and how sure one must be to be shown."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from streamreid.core.arrays import Floats, sigmoid
from streamreid.core.vocabulary import NEVER_SHOWN, PETA_ATTRIBUTES, is_colour, shown_attributes

_SEARCHED_FOR = """
    upperBodyRed upperBodyBlue upperBodyGreen upperBodyWhite upperBodyBlack upperBodyYellow
    upperBodyPurple upperBodyGrey upperBodyShortSleeve upperBodyLogo upperBodyPlaid
    upperBodyThinStripes upperBodyJacket lowerBodyBlue lowerBodyWhite lowerBodyShorts
    lowerBodyShortSkirt lowerBodyJeans carryingBackpack carryingMessengerBag accessoryHat
    accessorySunglasses footwearSandals hairLong hairYellow hairGrey personalFemale personalLarger60
"""
SEARCHED_FOR = np.isin(PETA_ATTRIBUTES, _SEARCHED_FOR.split())  # 28 that a witness might name
THRESHOLDS = (0.6, 0.7, 0.8, 0.9)
REQUIRED_PRECISION = 0.85  # a margin over 80%, as other cameras will differ
MAX_PREVALENCE = 0.4
PRIOR_PEOPLE = 2
TOP_COLOURS = np.array([name.startswith("upper") and is_colour(name) for name in PETA_ATTRIBUTES])


def score_attributes(logits: Floats, labels: Floats) -> dict[str, float]:
    """Percentages, over the attributes that the set labels.

    top_n: of a picture's n true attributes, the share among its n highest logits (SSDAL's measure).
    mA: the mean of true-positive and true-negative rate, over attributes that go both ways.
    F1: of the mean precision and recall per picture.
    """
    known = ~np.isnan(labels).any(axis=0)
    logits = logits[:, known]
    truth = labels[:, known] > 0.5
    said = logits > 0
    counts = np.maximum(truth.sum(axis=1), 1)
    places = np.argsort(np.argsort(-logits, axis=1), axis=1)
    top_n = ((places < counts[:, None]) & truth).sum(axis=1) / counts
    varied = truth.any(axis=0) & ~truth.all(axis=0)
    rates = [
        ((said == side) & (truth == side)).sum(0)[varied] / (truth == side).sum(0)[varied]
        for side in (True, False)
    ]
    right = (said & truth).sum(axis=1)
    precision = (right / np.maximum(said.sum(axis=1), 1)).mean()
    recall = (right / counts).mean()
    f1 = 2 * precision * recall / max(precision + recall, 1e-9)
    return {
        "top_n": 100 * float(top_n.mean()),
        "mA": 100 * float(np.mean(rates)),
        "F1": 100 * float(f1),
    }


def mean_average_precision(logits: Floats, labels: Floats) -> float:
    """In percent, over those of the 28 searched-for attributes that someone in the set has."""
    columns = np.flatnonzero(SEARCHED_FOR & (labels.sum(axis=0) > 0))
    precisions = [average_precision_score(labels[:, c], logits[:, c]) for c in columns]
    return 100 * float(np.sum(precisions)) / max(len(precisions), 1)


def score_shown(logits: Floats, labels: Floats, thresholds: Sequence[float]) -> dict[str, float]:
    """How many of the set's attributes are shown for a picture, and the percentage right."""
    shown = np.array(
        [
            np.isin(PETA_ATTRIBUTES, shown_attributes(PETA_ATTRIBUTES, row, thresholds))
            for row in sigmoid(logits).tolist()
        ]
    )
    verdicts = labels[shown & ~np.isnan(labels)]
    return {
        "shown": len(verdicts) / len(labels),
        "shown_right": 100 * float(verdicts.sum()) / max(len(verdicts), 1),
    }


def fit_thresholds(probabilities: Floats, labels: Floats, weights: Floats) -> tuple[float, ...]:
    """For each attribute, the lowest probability above which it is nearly always right.

    The (N, A) arrays are of cameras that were not trained on; each person's (N,) weights sum to 1.
    An attribute that most people there have would be right by default, and wrong elsewhere, so it
    is judged as though few enough had it. So that a few lucky people do not do, two more are
    added, right half the time. For a top's colour, which few may wear, they are right as often as
    the colours of tops are together.
    """
    positives = weights[:, None] * (labels == 1)
    negatives = weights[:, None] * (labels == 0)
    most = negatives.sum(axis=0) * MAX_PREVALENCE / (1 - MAX_PREVALENCE)
    positives *= np.minimum(1, most / np.maximum(positives.sum(axis=0), 1))
    thresholds = np.full(labels.shape[1], NEVER_SHOWN)
    for threshold in reversed(THRESHOLDS):
        said = probabilities > threshold
        right = (positives * said).sum(axis=0)
        total = right + (negatives * said).sum(axis=0)
        together = right[TOP_COLOURS].sum() / max(total[TOP_COLOURS].sum(), 1)
        prior = np.where(TOP_COLOURS, together, 0.5)
        precision = (right + PRIOR_PEOPLE * prior) / (total + PRIOR_PEOPLE)
        thresholds[precision >= REQUIRED_PRECISION] = threshold
    return tuple(thresholds.tolist())


def vet_thresholds(
    thresholds: Sequence[float], probabilities: Floats, labels: Floats
) -> tuple[float, ...]:
    """Raise each threshold until its attribute is right often enough in these (N, A) crops too.

    Two more crops are added, one of them wrong, so what was seldom said is not shown.
    """
    vetted = np.full(len(thresholds), NEVER_SHOWN)
    for threshold in reversed(THRESHOLDS):
        said = probabilities > threshold
        right = (said & (labels == 1)).sum(axis=0)
        wrong = (said & (labels == 0)).sum(axis=0)
        precise = (right + 1) / (right + wrong + 2) >= REQUIRED_PRECISION
        vetted[precise & (threshold >= np.array(thresholds))] = threshold
    return tuple(vetted.tolist())
