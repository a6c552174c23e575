"""Embeddings for a set of users that can grow."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.state import resize_buffers_on_load


class UserEmbedding(torch.nn.Module):
    r"""A vector for each user that was added, and zeros for any other.

    Users are known by any 64-bit keys. Add them before making an optimiser.

    Args:
        channels (int): Width :math:`F` of the vectors.

    Shapes:
        - **input:** ``key`` :math:`(B,)`
        - **output:** :math:`(B, F)`
    """

    key: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.empty(0, channels))
        self.register_buffer("key", torch.empty(0, dtype=torch.long))  # Sorted, like the rows.
        resize_buffers_on_load(self)
        self.register_load_state_dict_pre_hook(_resize_weight)

    def reset_parameters(self) -> None:
        self.weight.data = self._fresh(len(self.key))

    def add(self, key: Tensor) -> None:
        """Gives a random vector to each of these users that has none."""
        key = key.to(self.key.device).unique()
        new = key[~self.knows(key)]
        self.key, order = torch.cat([self.key, new]).sort()
        self.weight.data = torch.cat([self.weight.data, self._fresh(len(new))])[order]

    def knows(self, key: Tensor) -> Tensor:
        """Which of these users were added."""
        return torch.searchsorted(self.key, key, right=True) > torch.searchsorted(self.key, key)

    def forward(self, key: Tensor) -> Tensor:
        if not len(self.key):
            return self.weight.new_zeros(len(key), self.weight.size(1))
        row = torch.searchsorted(self.key, key).clamp(max=len(self.key) - 1)
        return F.embedding(row, self.weight) * (self.key[row] == key).unsqueeze(1)

    def _fresh(self, rows: int) -> Tensor:
        channels = self.weight.size(1)
        return self.weight.new_empty(rows, channels).normal_(std=channels**-0.5)

    def extra_repr(self) -> str:
        return f"{self.weight.size(1)}, users={len(self.key)}"


def _resize_weight(
    module: UserEmbedding, state: Mapping[str, Tensor], prefix: str, *rest: object
) -> None:
    if (saved := state.get(prefix + "weight")) is not None and len(saved) != len(module.weight):
        module.weight.data = module.weight.new_empty(len(saved), module.weight.size(1))
