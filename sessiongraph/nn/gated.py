"""SR-GNN's graph layer."""

import torch
from torch import Tensor
from torch_geometric.typing import Adj

from sessiongraph.nn.common import Dense, as_edges, reset_uniform
from sessiongraph.ops import mean_rows, take_rows


class GatedSessionConv(torch.nn.Module):
    r"""One gated step over a directed graph, from `"Session-based Recommendation with Graph Neural
    Networks"` (SR-GNN). Unlike PyG's ``GatedGraphConv``, it keeps the two directions apart.

    .. math::
        \mathbf{m}^{\mathrm{in}}_v = \mathrm{mean}_{u \to v} (\mathbf{W}_1 \mathbf{x}_u +
        \mathbf{b}_1) + \mathbf{b}_2, \quad
        \mathbf{m}^{\mathrm{out}}_v = \mathrm{mean}_{v \to u} (\mathbf{W}_2 \mathbf{x}_u +
        \mathbf{b}_3) + \mathbf{b}_4, \quad
        \mathbf{x}^{\prime}_v = \mathrm{GRU}([\mathbf{m}^{\mathrm{in}}_v \, \| \,
        \mathbf{m}^{\mathrm{out}}_v], \mathbf{x}_v)

    Args:
        channels (int): Width :math:`F` of the input and the output.

    Shapes:
        - **input:** ``x`` :math:`(N, F)`, and ``edge_index`` :math:`(2, E)` or a transposed sparse
          matrix
        - **output:** :math:`(N, F)`
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.lin_in, self.lin_out = Dense(channels, channels), Dense(channels, channels)
        self.bias = torch.nn.Parameter(torch.empty(2 * channels))
        self.cell = torch.nn.GRUCell(2 * channels, channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(self, x: Tensor, edge_index: Adj) -> Tensor:
        before, after = as_edges(edge_index)[0]
        inward = mean_rows(take_rows(self.lin_in(x), before), after, len(x))
        outward = mean_rows(take_rows(self.lin_out(x), after), before, len(x))
        return self.cell(torch.cat([inward, outward], dim=1) + self.bias, x)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels})"
