"""A learned blend of two vectors."""

import torch
from torch import Tensor

from sessiongraph.nn.common import Dense, reset_uniform


class Gate(torch.nn.Module):
    r"""Blends two inputs channel by channel (HearInt, equations 9, 10, 13 and 14).

    .. math::
        \theta = \sigma(\mathbf{W} [\mathbf{x} \, \| \, \mathbf{y}]), \quad
        \mathbf{o} = (1 - \theta) \odot \mathbf{x} + \theta \odot \mathbf{y}

    Args:
        channels (int): Width :math:`F` of both inputs and the output.

    Shapes:
        - **input:** ``x`` and ``y`` :math:`(*, F)`
        - **output:** :math:`(*, F)`
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.lin = Dense(2 * channels, channels, "sigmoid", bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        theta = self.lin(torch.cat([x, y], dim=-1))
        return torch.lerp(x, y.to(x.dtype), theta.to(x.dtype))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels})"
