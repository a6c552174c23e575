"""Atten-Mixer."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.utils import softmax

from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn.common import Dense, count_heads, reset_uniform, session_ptr
from sessiongraph.ops import dropout, sum_rows, take_rows, with_length


class AttenMixer(EmbeddingModel):
    r"""`"Efficiently Leveraging Multi-level User Intent for Session-based Recommendation via
    Atten-Mixer Network"` (Zhang et al., WSDM 2023): the last one, two and more clicks each ask,
    and their attention is mixed by a norm.

    It follows the authors' stand-alone code, but splits heads along the channels and takes both
    softmaxes over real clicks. That code's split runs across positions and padding, so it is
    another function, which depends on the split's longest prefix. Examples are shuffled here.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        heads (int, optional): By default it is the largest divisor of the width up to 8.
        levels (int): The most clicks that ask together.
        power (float): The order of the norm over the levels.
        dropout (float): Dropout on the clicks, the attention and the scored items.
        max_length (int): How many of its latest clicks an example sees.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 256,
        *,
        heads: int | None = None,
        levels: int = 7,
        power: float = 4.0,
        dropout: float = 0.1,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, scale=16, normalize=True, max_length=max_length)
        check_range(1, levels=levels, power=power)
        check_range(0, 1, dropout=dropout)
        self.heads, self.power = count_heads(channels, 8, heads=heads), power
        self.dropout = self.softmax.dropout = dropout
        self.levels = torch.nn.ModuleList(
            torch.nn.Linear(level * channels, channels) for level in range(1, levels + 1)
        )
        self.lin_query, self.lin_key, self.lin_value = (Dense(channels, channels) for _ in range(3))
        self.norm = torch.nn.LayerNorm(channels, eps=1e-8)
        self.lin_out = Dense(2 * channels, channels)
        reset_uniform(self, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        rows, size, by_head = batch.click_batch, batch.num_graphs, (self.heads, -1)
        x = take_rows(with_length(x), batch.click_index)
        x = with_length(dropout(x, self.dropout, self.training))
        ptr = session_ptr(rows, size).unsqueeze(1)
        click = ptr[1:] - 1 - torch.arange(len(self.levels), device=x.device)
        latest = take_rows(x, click.clamp(min=0).flatten()) * (click >= ptr[:-1]).view(-1, 1)
        latest = latest.view(size, -1)  # Newest first, and zeros before the session's start.
        asking = torch.stack([level(latest[:, : level.in_features]) for level in self.levels], 1)
        query = self.lin_query(F.normalize(asking, dim=1).flatten(0, 1)).view(size, -1)

        query = take_rows(query, rows).unflatten(1, (len(self.levels), *by_head))
        match = (query * self.lin_key(x).unflatten(1, by_head).unsqueeze(1)).sum(3)
        mixed = softmax(2 * match.sigmoid(), rows, num_nodes=size).norm(self.power, dim=1)
        weight = dropout(softmax(2 * mixed, rows, num_nodes=size), self.dropout, self.training)
        values = (weight.unsqueeze(2) * self.lin_value(x).unflatten(1, by_head)).flatten(1)
        pooled = self.norm(sum_rows(values, rows, size))
        return self.lin_out(torch.cat([pooled, latest[:, : self.channels]], dim=1))
