"""A small network that orders candidates."""

import torch
from torch import Tensor

from sessiongraph.nn.common import Dense


class CandidateRanker(torch.nn.Module):
    r"""Scores each candidate from its standardised features.

    Args:
        in_channels (int): Number :math:`F` of features.
        channels (int, optional): Width of the first layer. The second has half of it.
            (default: :obj:`64`)

    Shapes:
        - **input:** ``x`` :math:`(B, C, F)`
        - **output:** :math:`(B, C)`
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, in_channels: int, channels: int = 64) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(in_channels))
        self.register_buffer("spread", torch.ones(in_channels))
        self.layers = torch.nn.Sequential(
            Dense(in_channels, channels, "selu"),
            Dense(channels, channels // 2),
            torch.nn.ReLU(),
            torch.nn.Linear(channels // 2, 1, bias=False),
        )

    def standardise_like(self, x: Tensor) -> None:
        """Takes each feature's mean and spread from a sample. A constant one is then ignored."""
        spread, mean = torch.std_mean(x.flatten(0, -2).float(), dim=0, correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread.where(spread > 1e-4, torch.inf))

    def forward(self, x: Tensor) -> Tensor:
        x = ((x - self.mean) / self.spread).clamp_(-10, 10)
        return self.layers(x.flatten(0, 1)).view(x.shape[:2])
