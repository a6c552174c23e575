"""A Bi-LSTM that serves every prefix of a sequence in one pass."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.nn.common import reset_uniform
from sessiongraph.ops import lstm_states, take_rows


class PrefixBiLSTM(torch.nn.Module):
    r"""At each position, what a Bi-LSTM over the sequence so far gives at its end (ISCON,
    equations 1, 2 and 6).

    At the end of a sequence the backward direction has seen one element. So all prefixes take one
    forward pass, and one backward step for each distinct element.

    Args:
        in_channels (int): Width :math:`F` of the elements.
        hidden_channels (int): Width :math:`H` of each direction.

    Shapes:
        - **input:** ``x`` :math:`(P, F)`, the sequences end to end, and their offsets ``ptr``
          :math:`(S + 1,)`. With ``index`` :math:`(P,)`, the elements are ``x[index]``, and each
          row of ``x`` is multiplied only once.
        - **output:** :math:`(P, 2H)`
    """

    def __init__(self, in_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.in_channels, self.hidden_channels = in_channels, hidden_channels
        self.input = torch.nn.Linear(in_channels, 4 * hidden_channels)
        self.recurrent = torch.nn.Parameter(torch.empty(4 * hidden_channels, hidden_channels))
        # A first step has no cell to forget, so this direction has three gates.
        self.reverse = torch.nn.Linear(in_channels, 3 * hidden_channels)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.hidden_channels)

    @classmethod
    def from_torch(cls, lstm: torch.nn.LSTM) -> Self:
        """The layer that equals a bidirectional ``torch.nn.LSTM`` with one layer and biases."""
        if not (lstm.bidirectional and lstm.bias and lstm.num_layers == 1 and not lstm.proj_size):
            raise ValueError("The LSTM must be bidirectional, with one layer and biases.")
        theirs, width = lstm.state_dict(), lstm.hidden_size
        used = [*range(width), *range(2 * width, 4 * width)]
        layer = cls(lstm.input_size, width).to(theirs["weight_hh_l0"])
        layer.load_state_dict(
            {
                "input.weight": theirs["weight_ih_l0"],
                "input.bias": theirs["bias_ih_l0"] + theirs["bias_hh_l0"],
                "recurrent": theirs["weight_hh_l0"],
                "reverse.weight": theirs["weight_ih_l0_reverse"][used],
                "reverse.bias": (theirs["bias_ih_l0_reverse"] + theirs["bias_hh_l0_reverse"])[used],
            }
        )
        return layer

    def forward(self, x: Tensor, ptr: Tensor, index: Tensor | None = None) -> Tensor:
        if index is None:
            index = torch.arange(len(x), device=x.device)
        enter, new, leave = self.reverse(x).chunk(3, dim=1)
        backward = leave.sigmoid() * F.tanh(enter.sigmoid() * new.tanh())
        forward = lstm_states(self.input(x), index, ptr, self.recurrent)
        return torch.cat([forward, take_rows(backward, index)], dim=1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.hidden_channels})"
