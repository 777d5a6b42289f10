"""How right the attributes are."""

import numpy as np

from streamreid.core.arrays import Floats


def score_attributes(logits: Floats, labels: Floats) -> dict[str, float]:
    """Percentages, over the attributes that the set labels.

    top_n: of a picture's n true attributes, the share among its n highest logits (SSDAL's measure).
    mA: the mean of true-positive and true-negative rate, over attributes that go both ways.
    F1: of the mean precision and recall per picture.
    """
    known = ~np.isnan(labels).any(axis=0)
    logits, truth = logits[:, known], labels[:, known] > 0.5
    said, counts = logits > 0, np.maximum(truth.sum(axis=1), 1)
    places = np.argsort(np.argsort(-logits, axis=1), axis=1)
    top_n = ((places < counts[:, None]) & truth).sum(axis=1) / counts
    varied = truth.any(axis=0) & ~truth.all(axis=0)
    rates = [
        ((said == side) & (truth == side)).sum(0)[varied] / (truth == side).sum(0)[varied]
        for side in (True, False)
    ]
    right = (said & truth).sum(axis=1)
    precision, recall = (right / np.maximum(said.sum(axis=1), 1)).mean(), (right / counts).mean()
    f1 = 2 * precision * recall / max(precision + recall, 1e-9)
    return {
        "top_n": 100 * float(top_n.mean()),
        "mA": 100 * float(np.mean(rates)),
        "F1": 100 * float(f1),
    }
