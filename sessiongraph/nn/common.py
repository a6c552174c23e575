"""Small pieces that several layers share."""

import math

import torch
from torch import Tensor

from sessiongraph.ops import dense


class Dense(torch.nn.Linear):
    """A linear layer with an ``activation``: ``"sigmoid"``, ``"tanh"``, ``"selu"`` or none."""

    def __init__(
        self, inputs: int, outputs: int, activation: str | None = None, *, bias: bool = True
    ) -> None:
        super().__init__(inputs, outputs, bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        return dense(x, self.weight, self.bias, self.activation)


def reset_uniform(module: torch.nn.Module, channels: int) -> None:
    r"""Draws all of a module's parameters from :math:`U(-1/\sqrt{F}, 1/\sqrt{F})`."""
    bound = 1 / math.sqrt(channels)
    for parameter in module.parameters():
        torch.nn.init.uniform_(parameter, -bound, bound)


def count_sessions(batch: Tensor, batch_size: int | None) -> int:
    """The number of sessions. Callers may give it, since reading ``batch`` makes a GPU wait."""
    if batch_size is not None:
        return batch_size
    return int(batch.max()) + 1 if len(batch) else 0


def session_ptr(batch: Tensor, batch_size: int) -> Tensor:
    """The offset of each session in a sorted ``batch`` vector, then its length."""
    return torch.searchsorted(batch, torch.arange(batch_size + 1, device=batch.device))
