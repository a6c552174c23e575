"""Models that learn nothing but counts. They show what a trained model adds."""

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from sessiongraph.data import Examples
from sessiongraph.models.base import Model
from sessiongraph.models.neighbours import Prefixes
from sessiongraph.models.registry import register_model


@register_model("popular")
class Popular(Model):
    """The most clicked training items, whatever the session."""

    def score(self, batch: Batch) -> Tensor:
        return self.item_count.repeat(batch.num_graphs, 1)


@register_model("recent")
class Recent(Model):
    """The session's own items, newest first, then popular ones."""

    def score(self, batch: Batch) -> Tensor:
        scores = self.popularity.repeat(batch.num_graphs, 1)
        cell = batch.click_batch * self.num_items + batch.x[batch.click_index]
        recency = 1 + 1 / (1 + batch.click_position)
        scores.view(-1).scatter_reduce_(0, cell, recency, "amax")
        return scores


@register_model("user-popular")
class UserPopular(Model):
    """The user's own items, the most clicked first, then popular ones."""

    personal = True

    def __init__(self, num_items: int, *, max_length: int = 10_000) -> None:
        super().__init__(num_items, max_length=max_length)

    def collate(self, examples: Examples) -> Data:
        past = Prefixes.of(examples.histories, self.max_length)
        return Data(item=torch.from_numpy(past.item), lengths=torch.from_numpy(past.lengths))

    def score(self, batch: Data) -> Tensor:
        counts = self.item_count.new_zeros(len(batch.lengths), self.num_items)
        cell = torch.repeat_interleave(batch.lengths) * self.num_items + batch.item
        counts.view(-1).index_add_(0, cell, counts.new_ones(len(cell)))
        return counts.add_(self.popularity)
