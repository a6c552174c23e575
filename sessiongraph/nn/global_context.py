"""GCE-GNN's layer over the graph of all sessions."""

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.nn.common import Dense, reset_uniform
from sessiongraph.ops import dropout


class GlobalContextConv(torch.nn.Module):
    r"""Lets an item attend to its strongest neighbours in all sessions, as far as they suit the
    session :math:`\mathbf{m}`, from `"Global Context Enhanced Graph Neural Networks for
    Session-based Recommendation"` (GCE-GNN).

    .. math::
        \pi_{ij} = \mathrm{softmax}_j \, \mathbf{q}^{\top} \mathrm{LeakyReLU}(\mathbf{W}
        [\mathbf{m} \odot \mathbf{x}_j \, \| \, w_{ij}]), \quad
        \mathbf{x}^{\prime}_i = \mathrm{ReLU}(\mathbf{U} [\mathbf{x}_i \, \| \,
        \sum_j \pi_{ij} \mathbf{x}_j])

    Args:
        channels (int): Width :math:`F` of the input and the output.
        dropout (float, optional): Dropout before :math:`\mathbf{U}`. (default: :obj:`0.0`)

    Shapes:
        - **input:** ``x`` :math:`(N, F)`, its ``neighbours`` :math:`(N, K, F)`, their ``weight``
          :math:`(N, K)`, zero for a missing one, and each row's ``session`` :math:`(N, F)`
        - **output:** :math:`(N, F)`
    """

    def __init__(self, channels: int, *, dropout: float = 0.0) -> None:
        super().__init__()
        self.channels, self.dropout = channels, dropout
        self.lin_neighbour = Dense(channels, channels, bias=False)
        self.by_weight = torch.nn.Parameter(torch.empty(channels))
        self.query = torch.nn.Parameter(torch.empty(channels))
        self.lin_out = Dense(2 * channels, channels, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(self, x: Tensor, neighbours: Tensor, weight: Tensor, session: Tensor) -> Tensor:
        hidden = self.lin_neighbour((session.unsqueeze(1) * neighbours).flatten(0, 1))
        hidden = torch.addr(hidden, weight.flatten().to(hidden.dtype), self.by_weight)
        score = (F.leaky_relu(hidden, 0.2) @ self.query).view_as(weight)
        share = score.where(weight > 0, torch.finfo(score.dtype).min).softmax(1) * (weight > 0)
        both = torch.cat([x, (share.unsqueeze(2) * neighbours).sum(1)], dim=1)
        return self.lin_out(dropout(both, self.dropout, self.training)).relu()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels})"
