"""STAMP."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_positive
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import AdditiveAttention
from sessiongraph.nn.common import Dense, reset_uniform
from sessiongraph.ops import mean_rows, take_rows


class STAMP(EmbeddingModel):
    r"""`"STAMP: Short-Term Attention/Memory Priority Model for Session-based Recommendation"`
    (Liu et al., KDD 2018): attention from the last click and the mean, times the last click.

    It follows the authors' code, which caps the clicks' length, has no biases and adds the mean to
    the attention's result. Unlike there, batches are shuffled prefixes of any length, the loss is
    their mean, and gradients are not clipped. Weights start as SR-GNN's do. A score is a product of
    three embeddings, so from that code's deviation of 0.002 it learns slowly, and weight decay can
    stop it.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        max_norm (float): A longer embedding is scaled down to this where it is a click.
        max_length (int): How many of its latest clicks an example sees.
    """

    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        max_norm: float = 1.5,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, max_length=max_length)
        check_positive(max_norm=max_norm)
        self.max_norm = max_norm
        self.attention = AdditiveAttention(channels, 2 * channels)
        self.lin_general = Dense(channels, channels, "tanh", bias=False)
        self.lin_current = Dense(channels, channels, "tanh", bias=False)
        reset_uniform(self, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        x = x * (self.max_norm / x.norm(dim=1, keepdim=True).clamp(min=self.max_norm))
        clicks, last = take_rows(x, batch.click_index), take_rows(x, batch.last_index)
        mean = mean_rows(clicks, batch.click_batch, batch.num_graphs)
        general = self.attention(clicks, torch.cat([last, mean], dim=1), batch.click_batch) + mean
        return self.lin_general(general) * self.lin_current(last)
