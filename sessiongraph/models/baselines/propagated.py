"""What S²-DHCN and COTREC share."""

from typing import Any

import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import CataloguePropagation, SoftAttentionReadout, overlap_graph
from sessiongraph.nn.common import reset_uniform
from sessiongraph.ops import mean_rows, take_rows

_TUNED_BATCH = 100  # Both sum their extra losses over a batch of this size.


class PropagatedModel(EmbeddingModel):
    """Reads sessions from a table that is first propagated over a graph of all items. A second
    view of them, from their overlaps within the batch, only adds to the loss."""

    can_sample = False

    def __init__(
        self, num_items: int, channels: int, num_layers: int, click_input: str, **options: Any
    ) -> None:
        super().__init__(num_items, channels, **options)
        check_range(1, num_layers=num_layers)
        self.num_layers = num_layers
        self.graph = CataloguePropagation()
        self.readout = SoftAttentionReadout(channels, click_input=click_input)
        self.position = torch.nn.Embedding(self.max_length, channels)
        reset_uniform(self.position, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        pos = take_rows(self.position.weight, batch.click_position)
        return self.readout(
            take_rows(x, batch.click_index), batch.click_batch, pos, None, batch.num_graphs
        )

    @torch.no_grad()
    def session_graph(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The overlaps of the batch's sessions, and each one's mean raw embedding."""
        clicks, size = take_rows(self.table, batch.x[batch.click_index]), len(batch.y)
        mean = mean_rows(clicks, batch.click_batch, batch.num_graphs)[:size]
        return overlap_graph(batch.x, batch.batch, size), mean

    @staticmethod
    def summed(loss: Tensor) -> Tensor:
        """The sum over the authors' batch, so that a weight means the same at any batch size."""
        return _TUNED_BATCH * loss.mean()


def rows_summing_to_one(matrix: Any) -> Any:
    """A SciPy sparse array of counts, scaled. An empty row stays so."""
    return sparse.diags_array(1 / matrix.sum(1).clip(min=1)) @ matrix
