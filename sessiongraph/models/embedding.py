"""Models that compare one vector for the session with one for each item."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_positive, check_range
from sessiongraph.models.base import Model, Scorer, Stage
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import CatalogueSoftmaxLoss
from sessiongraph.nn.common import reset_uniform

_VECTORS_PER_EXAMPLE = 200  # What a typical encoder keeps for its backward pass.


class EmbeddingModel(Model):
    """An item table, the catalogue softmax and one stage. A subclass writes :meth:`encode`.

    Args:
        num_items (int): The size of the catalogue.
        channels (int, optional): Width of item and session vectors. (default: :obj:`100`)
        scale (float, optional): The factor on the scores. (default: :obj:`1.0`)
        normalize (bool, optional): Whether scores are cosines. (default: :obj:`False`)
        max_length (int, optional): How many of its latest clicks an example sees.
            (default: :obj:`50`)
    """

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        scale: float = 1.0,
        normalize: bool = False,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, max_length=max_length)
        check_range(1, channels=channels)
        check_positive(scale=scale)
        self.channels = channels
        self.table = torch.nn.Parameter(torch.empty(num_items, channels))
        self.softmax = CatalogueSoftmaxLoss(scale, normalize=normalize)
        reset_uniform(self, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        """One vector for each example, from ``x``, the embedding of each of the batch's nodes."""
        raise NotImplementedError

    def session_loss(self, session: Tensor, table: Tensor, batch: Batch) -> Tensor:
        """The loss of the session vectors against the items. A subclass can add its own terms."""
        return self.softmax(session, table, batch.y)

    def forward(self, batch: Batch) -> Tensor:
        """One vector for each example."""
        return self.encode(F.embedding(batch.x, self.table), batch)

    def loss(self, batch: Batch) -> Tensor:
        """The training loss. Its gradients are dense, so any optimiser can take them."""
        # Autograd adds the lookup's sparse gradient into the softmax's dense one in place only if
        # the sparse one arrives first. An alias that is older than the lookup makes it so.
        table = self.table[...]
        x = F.embedding(batch.x, self.table, sparse=self.table.is_cpu)
        return self.session_loss(self.encode(x, batch), table, batch)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        yield Stage(
            name="main",
            parameters=list(self.parameters()),
            size=len(train),
            batch=lambda rows: self.collate(train[rows]),
            loss=self.loss,
            schedule=schedule,
        )

    def score(self, batch: Batch) -> Tensor:
        return self.scorer()(batch)

    def scorer(self) -> Scorer:
        score_items = self.softmax.scorer(self.table)
        return lambda batch: score_items(self(batch))

    def item_vectors(self) -> Tensor:
        return self.softmax.as_compared(self.table)

    def session_vectors(self, batch: Batch) -> Tensor:
        return self.softmax.as_compared(self(batch))

    def training_bytes(self, batch_size: int) -> int:
        floats = self.num_items + _VECTORS_PER_EXAMPLE * self.channels
        return super().training_bytes(batch_size) + 4 * batch_size * floats
