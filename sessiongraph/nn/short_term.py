"""Self-attention over a session, read at its last click."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.nn.common import Dense, count_sessions, reset_uniform, session_ptr
from sessiongraph.ops import dropout, relational_attention, take_rows


class ShortTermEncoder(torch.nn.Module):
    r"""HearInt's short-term encoder (equations 5 and 6). One layer computes

    .. math::
        \mathbf{M} = \mathrm{softmax} \left( \frac{\mathrm{SELU}(\mathbf{X} \mathbf{W}_0 +
        \mathbf{b}_0) \mathbf{X}^{\top}}{\sqrt{F}} \right) \mathbf{X}, \quad
        \mathbf{X}^{\prime} = \mathbf{M} + \mathrm{SELU}(\mathbf{M} \mathbf{W}_1 + \mathbf{b}_1)
        \mathbf{W}_2 + \mathbf{b}_2

    Every click attends to its whole session, and the last click's state is the result. Add any
    position vectors to the input.

    Args:
        channels (int): Width :math:`F` of clicks and sessions.
        num_layers (int, optional): Number of layers. (default: :obj:`1`)
        dropout (float, optional): Dropout on the attention's values and on the feed-forward
            block's output. (default: :obj:`0.0`)
        max_length (int, optional): A length that no session exceeds. With it, several layers need
            not read the sessions' lengths back from a GPU. (default: :obj:`None`)

    Shapes:
        - **input:** ``x`` :math:`(C, F)`, each session's clicks together and oldest first, sorted
          session of each click ``batch`` :math:`(C,)`, and optionally ``mask`` :math:`(C,)`, false
          for clicks that nothing attends to, and ``batch_size`` :math:`B`
        - **output:** :math:`(B, F)`, also when :math:`B = 1`
    """

    def __init__(
        self,
        channels: int,
        num_layers: int = 1,
        *,
        dropout: float = 0.0,
        max_length: int | None = None,
    ) -> None:
        super().__init__()
        self.channels, self.max_length = channels, max_length
        self.layers = torch.nn.ModuleList(_Layer(channels, dropout) for _ in range(num_layers))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self, self.channels)

    def forward(
        self, x: Tensor, batch: Tensor, mask: Tensor | None = None, batch_size: int | None = None
    ) -> Tensor:
        ptr = session_ptr(batch, count_sessions(batch, batch_size))
        *earlier_layers, last_layer = self.layers
        if earlier_layers:
            if not x.is_cpu and self.max_length is not None:
                pairs = _padded_pairs(ptr, batch, mask, self.max_length)
            else:
                pairs = _all_pairs(ptr, batch, mask)
            for layer in earlier_layers:
                x = layer(x, x, *pairs)
        # Only the last click's output is read, so it alone asks.
        last_click = take_rows(x, ptr[1:] - 1)
        return last_layer(last_click, x, ptr, torch.arange(len(x), device=x.device), mask)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels}, num_layers={len(self.layers)})"


class _Layer(torch.nn.Module):
    scale: Tensor

    def __init__(self, channels: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.lin_query = Dense(channels, channels, "selu")
        self.lin_hidden = Dense(channels, channels, "selu")
        self.lin_out = Dense(channels, channels)
        # As the op's only relation, this turns its score into a scaled dot product.
        scale = torch.full((1, 1, channels), 1 / math.sqrt(channels))
        self.register_buffer("scale", scale, persistent=False)

    def forward(
        self, asking: Tensor, x: Tensor, ptr: Tensor, source: Tensor, mask: Tensor | None
    ) -> Tensor:
        query = self.lin_query(asking)
        value = dropout(x, self.dropout, self.training)
        one_head = query.unsqueeze(1), x.unsqueeze(1), value.unsqueeze(1), self.scale
        edge_type, slope = torch.zeros_like(source), 1.0
        mixed = relational_attention(*one_head, ptr, source, edge_type, mask, slope).squeeze(1)
        update = self.lin_out(self.lin_hidden(mixed))
        return mixed + dropout(update, self.dropout, self.training)


Pairs = tuple[Tensor, Tensor, Tensor | None]


def _all_pairs(ptr: Tensor, batch: Tensor, mask: Tensor | None) -> Pairs:
    """The offsets, senders and mask of edges to each click from every click of its session."""
    degree = ptr.diff()[batch]
    pair_ptr = F.pad(degree.cumsum(0), (1, 0))
    shift = torch.repeat_interleave(ptr[batch] - pair_ptr[:-1], degree)
    source = torch.arange(len(shift), device=ptr.device) + shift
    return pair_ptr, source, None if mask is None else mask.index_select(0, source)


def _padded_pairs(ptr: Tensor, batch: Tensor, mask: Tensor | None, length: int) -> Pairs:
    """The same with ``length`` edges to each click, of which the spare ones are switched off."""
    source = ptr[batch].unsqueeze(1) + torch.arange(length, device=ptr.device)
    live = (source < ptr[1:][batch].unsqueeze(1)).flatten()
    source = source.flatten().clamp(max=len(batch) - 1)
    pair_ptr = torch.arange(0, len(source) + 1, length, device=ptr.device)
    return pair_ptr, source, live if mask is None else live & mask[source]
