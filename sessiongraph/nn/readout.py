"""From a session's clicks to one vector."""

import torch
from torch import Tensor

from sessiongraph.errors import unknown_name
from sessiongraph.nn.common import Dense, count_sessions, reset_uniform
from sessiongraph.ops import sum_rows, take_rows

CLICK_INPUTS = ("positions", "tanh", "plain")


class SoftAttentionReadout(torch.nn.Module):
    r"""Sums a session's clicks, each weighed by its state, its position and the session's mean
    (HearInt, equations 11 and 12, after GCE-GNN).

    .. math::
        \mathbf{z}_t = \tanh(\mathbf{W}_4 [\mathbf{x}_t \, \| \, \mathbf{p}_t] + \mathbf{b}_3),
        \quad \gamma_t = \mathbf{g}^{\top} \sigma(\mathbf{W}_5 \mathbf{z}_t +
        \mathbf{W}_6 \bar{\mathbf{x}} + \mathbf{b}_4), \quad
        \mathbf{o} = \sum_t \gamma_t \mathbf{x}_t

    The weights are not normalised. Rows may come in any order.

    Args:
        channels (int): Width :math:`F` of clicks, positions and sessions.
        click_input (str, optional): What :math:`\mathbf{z}_t` is: as above for ``"positions"``,
            :math:`\tanh(\mathbf{x}_t)` for ``"tanh"``, or :math:`\mathbf{x}_t` for ``"plain"``.
            (default: :obj:`"positions"`)

    Shapes:
        - **input:** ``x`` :math:`(C, F)`, session of each row ``batch`` :math:`(C,)`, and
          optionally position vectors ``pos`` :math:`(C, F)` (default: zeros), ``mask``
          :math:`(C,)`, false for rows to leave out, and ``batch_size`` :math:`B`
        - **output:** :math:`(B, F)`, also when :math:`B = 1`
    """

    def __init__(self, channels: int, *, click_input: str = "positions") -> None:
        super().__init__()
        if click_input not in CLICK_INPUTS:
            raise unknown_name("click input", click_input, CLICK_INPUTS)
        self.channels, self.click_input = channels, click_input
        if click_input == "positions":
            self.lin_position = Dense(2 * channels, channels, "tanh")
        self.lin_click = Dense(channels, channels, bias=False)
        self.lin_mean = Dense(channels, channels)
        self.lin_weight = Dense(channels, 1, bias=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(
        self,
        x: Tensor,
        batch: Tensor,
        pos: Tensor | None = None,
        mask: Tensor | None = None,
        batch_size: int | None = None,
    ) -> Tensor:
        size = count_sessions(batch, batch_size)
        live = x.new_ones(len(x), 1) if mask is None else mask.unsqueeze(1).to(x.dtype)
        x = x if mask is None else x * live
        mean = sum_rows(x, batch, size) / sum_rows(live, batch, size).clamp(min=1)
        if self.click_input == "positions":
            pos = torch.zeros_like(x) if pos is None else pos
            placed = self.lin_position(torch.cat([x, pos], dim=1))
        else:
            placed = x.tanh() if self.click_input == "tanh" else x
        hidden = self.lin_click(placed) + take_rows(self.lin_mean(mean), batch)
        return sum_rows(self.lin_weight(hidden.sigmoid()) * x, batch, size)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels})"
