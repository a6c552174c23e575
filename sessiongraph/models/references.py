"""Two models that learn nothing but counts. They show what a trained model adds."""

from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.models.base import Model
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
        popularity = self.item_count / (self.item_count.max() + 1)  # Below every own item's score.
        scores = popularity.repeat(batch.num_graphs, 1)
        cell = batch.click_batch * self.num_items + batch.x[batch.click_index]
        recency = 1 + 1 / (1 + batch.click_position)
        scores.view(-1).scatter_reduce_(0, cell, recency, "amax")
        return scores
