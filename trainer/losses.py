"""The losses of supervised training."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class IdentityLoss(nn.Module):
    """Cosine softmax with a margin over one set's people."""

    def __init__(self, people: int, size: int, scale: float = 20.0, margin: float = 0.15) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(people, size) * 0.05)
        self.scale, self.margin = scale, margin

    def forward(self, embeddings: Tensor, people: Tensor) -> Tensor:
        cosines = functional.normalize(embeddings) @ functional.normalize(self.centres).T
        cosines = cosines - self.margin * functional.one_hot(people, len(self.centres))
        return functional.cross_entropy(self.scale * cosines, people, label_smoothing=0.1)


def triplet_loss(embeddings: Tensor, people: Tensor, scale: float = 16.0) -> Tensor:
    """Soft batch-hard triplets: every positive should outscore every negative."""
    vectors = functional.normalize(embeddings)
    scores = scale * vectors @ vectors.T
    same = people[:, None] == people
    itself = torch.eye(len(people), dtype=torch.bool, device=people.device)
    worst_positive = (-scores).masked_fill(~same | itself, -1e4).logsumexp(dim=1)
    best_negative = scores.masked_fill(same, -1e4).logsumexp(dim=1)
    return functional.softplus(worst_positive + best_negative).mean()


def attribute_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Sigmoid cross-entropy, averaged over the labels that are not NaN."""
    known = ~labels.isnan()
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels.nan_to_num(), reduction="none"
    )
    return (losses * known).sum() / known.sum().clamp(min=1)
