"""Additive attention over a session's clicks."""

import torch
from torch import Tensor
from torch_geometric.utils import softmax

from sessiongraph.nn.common import Dense, reset_uniform
from sessiongraph.ops import sum_rows, take_rows


class AdditiveAttention(torch.nn.Module):
    r"""Sums a session's clicks, each weighed by its state and the session's context, as in NARM,
    STAMP and SR-GNN.

    .. math::
        \alpha_t = \mathbf{q}^{\top} \sigma(\mathbf{W}_1 \mathbf{x}_t + \mathbf{W}_2 \mathbf{c} +
        \mathbf{b}), \quad \mathbf{o} = \sum_t \alpha_t \mathbf{x}_t

    Args:
        channels (int): Width :math:`F` of the clicks.
        context_channels (int, optional): Width :math:`G` of the context. (default: :math:`F`)
        normalize (bool, optional): Whether a softmax makes the weights sum to 1.
            (default: :obj:`False`)
        bias (bool, optional): Whether there is a :math:`\mathbf{b}`. (default: :obj:`False`)

    Shapes:
        - **input:** ``x`` :math:`(C, F)`, ``context`` :math:`(B, G)`, and the session of each click
          ``batch`` :math:`(C,)`
        - **output:** :math:`(B, F)`
    """

    def __init__(
        self,
        channels: int,
        context_channels: int | None = None,
        *,
        normalize: bool = False,
        bias: bool = False,
    ) -> None:
        super().__init__()
        self.channels, self.normalize = channels, normalize
        self.lin_click = Dense(channels, channels, bias=False)
        self.lin_context = Dense(context_channels or channels, channels, bias=bias)
        self.lin_weight = Dense(channels, 1, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(self, x: Tensor, context: Tensor, batch: Tensor) -> Tensor:
        hidden = self.lin_click(x) + take_rows(self.lin_context(context), batch)
        weight = self.lin_weight(hidden.sigmoid())
        weight = softmax(weight, batch, num_nodes=len(context)) if self.normalize else weight
        return sum_rows(weight * x, batch, len(context))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, normalize={self.normalize})"
