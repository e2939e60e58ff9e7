"""The Muon optimiser. torch's own works in bfloat16, which takes seconds a step on processors that lack it."""

from typing import Any

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.95, 0.05
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with all its singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], precision: torch.dtype) -> None:
        super().__init__(groups, {"lr": 0.0})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).to(self.precision))
                as_large_as_adams = 0.2 * max(weight.shape) ** 0.5
                weight.mul_(1 - group["lr"] * DECAY).add_(update, alpha=-group["lr"] * as_large_as_adams)
