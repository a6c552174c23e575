"""A GRU over sessions that lie end to end."""

import torch
from torch import Tensor

from sessiongraph.nn.common import count_sessions, session_ptr
from sessiongraph.ops import gru_states, take_rows


class SessionGRU(torch.nn.Module):
    r"""Torch's GRU over each session's clicks from a zero state, with no padding.

    Args:
        in_channels (int): Width :math:`F` of the clicks.
        hidden_channels (int): Width :math:`H` of the states.

    Shapes:
        - **input:** ``x`` :math:`(C, F)`, each session's clicks together and oldest first, sorted
          session of each click ``batch`` :math:`(C,)`, and optionally ``batch_size`` :math:`B`
        - **output:** the state at each click :math:`(C, H)`, and at each last click :math:`(B, H)`
    """

    def __init__(self, in_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.gru = torch.nn.GRU(in_channels, hidden_channels)

    def reset_parameters(self) -> None:
        self.gru.reset_parameters()

    def forward(
        self, x: Tensor, batch: Tensor, batch_size: int | None = None
    ) -> tuple[Tensor, Tensor]:
        ptr = session_ptr(batch, count_sessions(batch, batch_size))
        states = gru_states(self.gru, x, ptr)
        return states, take_rows(states, ptr[1:] - 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.gru.input_size}, {self.gru.hidden_size})"
