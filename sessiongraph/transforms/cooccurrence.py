"""How often two items are clicked near each other."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from sessiongraph.data import Sessions
from sessiongraph.errors import check_range
from sessiongraph.ops.dispatch import to_device
from sessiongraph.state import resize_buffers_on_load

_PAST_ALL_PAIRS = torch.iinfo(torch.int64).max


class CooccurrenceCounts(torch.nn.Module):
    r"""Sparse counts of the pairs of items that lie at most ``window`` clicks apart in a session.

    The order within a pair does not matter. It is a module so that the counts are saved and moved
    with the model that holds them.

    Args:
        window (int, optional): The largest distance that counts. (default: :obj:`3`)

    Shapes:
        - **input:** ``pairs`` :math:`(2, E)`, item numbers
        - **output:** :math:`(E,)`, zero for a pair that was never seen
    """

    key: Tensor
    count: Tensor

    def __init__(self, window: int = 3) -> None:
        super().__init__()
        check_range(1, window=window)
        self.window = window
        # The last key matches no pair, and gives every search a place to end.
        self.register_buffer("key", torch.tensor([_PAST_ALL_PAIRS]))
        self.register_buffer("count", torch.zeros(1))
        resize_buffers_on_load(self)

    def fit(self, sessions: Sessions) -> Self:
        """Replaces the counts with those of these sessions."""
        item, session = torch.from_numpy(sessions.item), sessions.click_session
        keys = [np.array([_PAST_ALL_PAIRS])]
        for gap in range(1, self.window + 1):
            same_session = session[gap:] == session[:-gap]
            keys.append(_pair_key(item[gap:], item[:-gap]).numpy()[same_session])
        key, count = np.unique(np.concatenate(keys), return_counts=True)
        self.key = torch.from_numpy(key).to(self.key)
        self.count = torch.from_numpy(count).to(self.count)
        return self

    def forward(self, pairs: Tensor) -> Tensor:
        wanted = to_device(_pair_key(pairs[0], pairs[1]), self.key.device)
        found = torch.searchsorted(self.key, wanted)
        return self.count.take(found) * (self.key.take(found) == wanted)

    def strongest(self, num_items: int, count: int) -> tuple[Tensor, Tensor]:
        """Each item's most frequent partners and their counts, both items x ``count``.

        Spare places have the count 0. An item's pairs with itself count in both directions.
        """
        key, times = self.key[:-1], self.count[:-1]
        low, high = key >> 32, key & 0xFFFFFFFF
        apart = low != high
        item, partner = torch.cat([high, low[apart]]), torch.cat([low, high[apart]])
        times = torch.cat([times * (1 + ~apart), times[apart]])
        order = times.argsort(descending=True, stable=True)
        item, by_item = item[order].sort(stable=True)
        place = torch.arange(len(item), device=item.device) - torch.searchsorted(item, item)
        cells, kept = (item[place < count], place[place < count]), order[by_item[place < count]]
        partners, counts = (
            x.new_zeros(num_items, count).index_put_(cells, x[kept]) for x in (partner, times)
        )
        return partners, counts

    def extra_repr(self) -> str:
        return f"window={self.window}, pairs={len(self.key) - 1}"


def _pair_key(first: Tensor, second: Tensor) -> Tensor:
    return torch.minimum(first, second) << 32 | torch.maximum(first, second)
