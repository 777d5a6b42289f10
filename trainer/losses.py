"""The losses of supervised training."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class IdentityLoss(nn.Module):
    """Cosine softmax with a margin over one set's people: (V, N, D) embeddings give V losses."""

    def __init__(
        self, views: int, people: int, size: int, scale: float = 20.0, margin: float = 0.15
    ) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(views, people, size) * 0.05)
        self.scale = scale
        self.margin = margin

    def forward(self, embeddings: Tensor, people: Tensor) -> Tensor:
        centres = functional.normalize(self.centres, dim=2)
        cosines = centres @ functional.normalize(embeddings, dim=2).mT
        cosines = cosines - self.margin * functional.one_hot(people, centres.shape[1]).T
        return functional.cross_entropy(
            self.scale * cosines,
            people.expand(len(centres), -1),
            reduction="none",
            label_smoothing=0.1,
        ).mean(dim=1)


def triplet_loss(embeddings: Tensor, people: Tensor, scale: float = 16.0) -> Tensor:
    """Soft batch-hard triplets: every positive should outscore every negative."""
    vectors = functional.normalize(embeddings)
    scores = scale * vectors @ vectors.T
    same = people[:, None] == people
    itself = torch.eye(len(people), dtype=torch.bool, device=people.device)
    worst_positive = (-scores).masked_fill(~same | itself, -1e4).logsumexp(dim=1)
    best_negative = scores.masked_fill(same, -1e4).logsumexp(dim=1)
    return functional.softplus(worst_positive + best_negative).mean()


def attribute_loss(logits: Tensor, labels: Tensor, boost: Tensor | None = None) -> Tensor:
    """Sigmoid cross-entropy, averaged over the labels that are not NaN.

    `boost`, (A,), is how many times more a positive weighs than a negative. The logits are shifted
    to match, so they stay true log odds.
    """
    known = ~labels.isnan()
    boost = logits.new_ones(logits.shape[1]) if boost is None else boost
    losses = functional.binary_cross_entropy_with_logits(
        logits + boost.log(), labels.nan_to_num(), reduction="none", pos_weight=boost
    )
    return (losses * known).sum() / known.sum().clamp(min=1)


def verification_loss(head: nn.Module, embeddings: Tensor, people: Tensor) -> Tensor:
    """Whether each pair of a batch is one person; the two answers weigh the same in all."""
    first, second = torch.triu_indices(len(people), len(people), 1, device=people.device)
    logits = head((embeddings[first] - embeddings[second]) ** 2)[:, 0]
    same = people[first] == people[second]
    losses = functional.binary_cross_entropy_with_logits(logits, same.float(), reduction="none")
    return (losses / torch.where(same, same.sum(), (~same).sum())).sum() / 2


def attribute_triplet_loss(
    predicted: Tensor, initial: Tensor | None, theta: float, gamma: float
) -> Tensor:
    """SSDAL's stage 2 loss. Both tensors are (3, N, A): anchors, positives, negatives.

    The second term holds each prediction near its initial attributes, so they keep their meaning.
    """
    anchor, positive, negative = predicted
    ranking = ((anchor - positive) ** 2).sum(1) + theta - ((anchor - negative) ** 2).sum(1)
    drift = 0.0 if initial is None else ((predicted - initial) ** 2).sum((0, 2))
    return (ranking.relu() + gamma * drift).mean()
