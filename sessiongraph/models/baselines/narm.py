"""NARM."""

import math

import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.nn import AdditiveAttention, SessionGRU
from sessiongraph.nn.common import Dense
from sessiongraph.ops import dropout, take_rows


class NARM(EmbeddingModel):
    r"""`"Neural Attentive Session-based Recommendation"` (Li et al., CIKM 2017): a GRU's last
    state, beside attention over all its states.

    As in the authors' code, one GRU serves both and the attention has a softmax. Unlike there, it
    is torch's GRU with ordinary sigmoids, embeddings are 100 wide and not 50, padding is no class,
    and a long prefix keeps its latest clicks and not its first 19.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of the embeddings.
        hidden_channels (int): Width of the GRU.
        item_dropout (float): Dropout on the clicks.
        session_dropout (float): Dropout before the bilinear decoder.
        max_length (int): How many of its latest clicks an example sees.
    """

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        hidden_channels: int = 100,
        item_dropout: float = 0.25,
        session_dropout: float = 0.5,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, max_length=max_length)
        check_range(1, hidden_channels=hidden_channels)
        check_range(0, 1, item_dropout=item_dropout, session_dropout=session_dropout)
        self.item_dropout, self.session_dropout = item_dropout, session_dropout
        self.gru = SessionGRU(channels, hidden_channels)
        self.attention = AdditiveAttention(hidden_channels, normalize=True)
        self.decoder = Dense(2 * hidden_channels, channels, bias=False)
        torch.nn.init.normal_(self.table, std=math.sqrt(2 / num_items))
        torch.nn.init.normal_(self.decoder.weight, std=math.sqrt(2 / channels))

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        clicks = dropout(take_rows(x, batch.click_index), self.item_dropout, self.training)
        session = self.summarise(clicks, batch)
        return self.decoder(dropout(session, self.session_dropout, self.training))

    def summarise(self, clicks: Tensor, batch: Batch) -> Tensor:
        """What the decoder takes."""
        return torch.cat(self.attend(clicks, batch), dim=1)

    def attend(self, clicks: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The weighted sum of the GRU's states, and the last of them."""
        states, last = self.gru(clicks, batch.click_batch, batch.num_graphs)
        return self.attention(states, last, batch.click_batch), last
