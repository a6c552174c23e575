"""SR-GNN."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import AdditiveAttention, GatedSessionConv
from sessiongraph.nn.common import Dense, reset_uniform
from sessiongraph.ops import take_rows
from sessiongraph.transforms import TransitionGraph


class SRGNN(EmbeddingModel):
    r"""`"Session-based Recommendation with Graph Neural Networks"` (Wu et al., AAAI 2019): a gated
    step over the session's transitions, read out from the last click.

    It follows the authors' PyTorch code, whose edges have no weights. The attention has one bias
    where that code adds two.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        num_steps (int): Gated steps, which share their weights.
        max_length (int): How many of its latest clicks an example sees.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        num_steps: int = 1,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, max_length=max_length)
        check_range(1, num_steps=num_steps)
        self.num_steps = num_steps
        self.conv = GatedSessionConv(channels)
        self.attention = AdditiveAttention(channels, bias=True)
        self.lin = Dense(2 * channels, channels)
        reset_uniform(self.lin, channels)

    def collate(self, examples: Examples) -> Batch:
        return TransitionGraph().forward(super().collate(examples))

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        return self.clicks_and_session(x, batch)[1]

    def clicks_and_session(self, x: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The state of each click, and the vector of each session."""
        for _ in range(self.num_steps):
            x = self.conv(x, batch.edge_index)
        clicks, last = take_rows(x, batch.click_index), take_rows(x, batch.last_index)
        pooled = self.attention(clicks, last, batch.click_batch)
        return clicks, self.lin(torch.cat([pooled, last], dim=1))
