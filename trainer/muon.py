"""Muon (Jordan et al. 2024) for convolutions; torch's own takes only matrices."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates, scaled so that AdamW's learning rate serves."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (w for w in group["params"] if w.grad is not None):
                velocity = self.state[weight].setdefault("velocity", weight.grad.clone())
                velocity.lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonalise(
                    weight.grad.lerp(velocity, MOMENTUM).flatten(1).to(self._dtype)
                )
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(
                    update.reshape(weight.shape),
                    alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5,
                )


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = (matrix / (matrix.norm() + 1e-7)).contiguous()
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
