"""GRU4Rec's architecture."""

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import SessionGRU
from sessiongraph.ops import dropout, take_rows


class GRU4Rec(EmbeddingModel):
    r"""The architecture of `"Session-based Recommendations with Recurrent Neural Networks"`
    (Hidasi et al., ICLR 2016): a GRU's last state against its own input table, with a bias.

    **This is not the authors' training.** They advance parallel sessions click by click, with
    sampled negatives and Adagrad. Here it learns prefixes, by the shared softmax and Adam. The
    state's dropout acts only on the last state.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of the embeddings and the state.
        item_dropout (float): Dropout on the clicks.
        state_dropout (float): Dropout on the last state.
        max_length (int): How many of its latest clicks an example sees.
    """

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        item_dropout: float = 0.25,
        state_dropout: float = 0.25,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, max_length=max_length)
        check_range(0, 1, item_dropout=item_dropout, state_dropout=state_dropout)
        self.item_dropout, self.state_dropout = item_dropout, state_dropout
        self.item_bias = torch.nn.Parameter(torch.zeros(num_items))
        self.gru = SessionGRU(channels, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        clicks = dropout(take_rows(x, batch.click_index), self.item_dropout, self.training)
        _, last = self.gru(clicks, batch.click_batch, batch.num_graphs)
        return dropout(last, self.state_dropout, self.training)
