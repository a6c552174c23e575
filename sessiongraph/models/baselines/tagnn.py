"""TAGNN."""

import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import InputError
from sessiongraph.models.base import Scorer
from sessiongraph.models.baselines.sr_gnn import SRGNN
from sessiongraph.nn.common import Dense
from sessiongraph.ops import take_rows, target_attention


class TAGNN(SRGNN):
    r"""`"TAGNN: Target Attentive Graph Neural Networks for Session-based Recommendation"` (Yu et
    al., SIGIR 2020): SR-GNN, and for each candidate its own attention over the clicks.

    It follows the authors' code, but both softmaxes run over real clicks alone. There they include
    the padding, so that scores depend on the longest example of the split.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        num_steps (int): Gated steps, which share their weights.
        max_length (int): How many of its latest clicks an example sees.
    """

    can_sample = False
    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        num_steps: int = 1,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, channels, num_steps=num_steps, max_length=max_length)
        self.attention.normalize = True
        self.lin_target = Dense(channels, channels, bias=False)

    def batch_loss(self, x: Tensor, table: Tensor, batch: Batch) -> Tensor:
        return F.cross_entropy(self._scores(x, table, batch)[: len(batch.y)], batch.y)

    def scorer(self) -> Scorer:
        return lambda batch: self._scores(F.embedding(batch.x, self.table), self.table, batch)

    def session_vectors(self, batch: Batch) -> Tensor:
        raise InputError("TAGNN has no session embeddings: it makes one for each candidate.")

    def _scores(self, x: Tensor, table: Tensor, batch: Batch) -> Tensor:
        clicks, session = self.clicks_and_session(x, batch)
        # A session's weights sum to 1, so its vector can ride along on each of its clicks.
        values = clicks + take_rows(session, batch.click_batch)
        return target_attention(
            table, self.lin_target(clicks), values, batch.click_batch, len(session)
        )
