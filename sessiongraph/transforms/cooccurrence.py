"""How often two items are clicked near each other."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from sessiongraph.data import Sessions
from sessiongraph.errors import check_range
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
        wanted = _pair_key(pairs[0], pairs[1]).to(self.key.device)
        found = torch.searchsorted(self.key, wanted)
        return self.count.take(found) * (self.key.take(found) == wanted)

    def extra_repr(self) -> str:
        return f"window={self.window}, pairs={len(self.key) - 1}"


def _pair_key(first: Tensor, second: Tensor) -> Tensor:
    return torch.minimum(first, second) << 32 | torch.maximum(first, second)
