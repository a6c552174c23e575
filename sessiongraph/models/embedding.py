"""Models that compare one vector for the session with one for each item."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import InputError, check_positive, check_range
from sessiongraph.models.base import Model, Scorer, Stage
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import CatalogueSoftmaxLoss, ItemSampler
from sessiongraph.nn.common import reset_uniform
from sessiongraph.ops import LARGE_CATALOGUE, Products, take_rows

_VECTORS_PER_EXAMPLE = 200  # What a typical encoder keeps for its backward pass.
_USUAL_SAMPLES = 4096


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

    item_bias: Tensor | None
    can_sample = True
    """Whether a step needs only some rows of the table, so that its softmax may be sampled."""
    replayable = False
    """Whether its steps may be replayed as a CUDA graph. Each class must say so for itself."""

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
        self.register_parameter("item_bias", None)
        self.softmax = CatalogueSoftmaxLoss(scale, normalize=normalize)
        self._sampler: ItemSampler | None = None
        reset_uniform(self, channels)

    def encode(self, x: Tensor, batch: Batch) -> Tensor:
        """One vector for each example, from ``x``, the state of each of :meth:`needed_items`."""
        raise NotImplementedError

    def needed_items(self, batch: Batch) -> Tensor:
        """The items that :meth:`encode` reads. By default they are the batch's nodes."""
        return batch.x

    def item_states(self) -> Tensor:
        """What sessions are made of and compared with. By default it is the table."""
        return self.table

    def session_loss(self, session: Tensor, table: Tensor, batch: Batch) -> Tensor:
        """The loss of the session vectors against the items. A subclass can add its own terms."""
        if self._sampler is None:
            return self.softmax(session, table, batch.y, self.item_bias)
        items, place, bias = self._sampler(batch.y)
        bias = bias if self.item_bias is None else bias + self.item_bias[items]
        return self.softmax(session, F.embedding(items, self.table, sparse=True), place, bias)

    def batch_loss(self, x: Tensor, table: Tensor, batch: Batch) -> Tensor:
        """The loss from what :meth:`encode` takes, for terms that need more than its result."""
        # A padded batch ends in fillers, which have no label.
        return self.session_loss(self.encode(x, batch)[: len(batch.y)], table, batch)

    def before_replay(self) -> None:
        """What :meth:`loss` does on the host, and a CUDA graph would therefore leave out."""

    def forward(self, batch: Batch) -> Tensor:
        """One vector for each example."""
        return self._encoded(self.item_states(), batch)

    def loss(self, batch: Batch) -> Tensor:
        """The training loss. In a loop of your own its gradients are dense, for any optimiser."""
        states, needed = self.item_states(), self.needed_items(batch)
        # Autograd adds the lookup's sparse gradient into the softmax's dense one in place only if
        # the sparse one arrives first. An alias that is older than the lookup makes it so.
        table = states[...]
        sparse = states.is_cpu or self._sampler is not None
        x = F.embedding(needed, states, sparse=True) if sparse else take_rows(states, needed)
        return self.batch_loss(x, table, batch)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        samples = self._samples(schedule)
        self._sampler = ItemSampler(self.item_count, samples) if samples else None
        try:
            yield Stage(
                name="main",
                parameters=list(self.parameters()),
                size=len(train),
                batch=lambda rows: self.collate(train[rows]),
                loss=self.loss,
                schedule=schedule,
                sparse=[self.table] if samples else [],
                replayable=not samples and self._can_replay(),
                before_replay=self.before_replay,
            )
        finally:
            self._sampler = None

    def score(self, batch: Batch) -> Tensor:
        return self.scorer()(batch)

    def scorer(self) -> Scorer:
        products = self._products()
        return lambda batch: products(batch).whole()

    def chunked_scorer(self) -> Callable[[Batch], Products] | None:
        return self._products() if type(self).scorer is EmbeddingModel.scorer else None

    def item_vectors(self) -> Tensor:
        vectors = self.softmax.as_compared(self.item_states())
        return vectors if self.item_bias is None else torch.column_stack([vectors, self.item_bias])

    def session_vectors(self, batch: Batch) -> Tensor:
        vectors = self.softmax.as_compared(self(batch))
        return vectors if self.item_bias is None else F.pad(vectors, (0, 1), value=1)

    def training_bytes(self, batch_size: int) -> int:
        scored = min(self.num_items, LARGE_CATALOGUE) if self.can_sample else self.num_items
        floats = scored + _VECTORS_PER_EXAMPLE * self.channels
        return super().training_bytes(batch_size) + 4 * batch_size * floats

    def _encoded(self, states: Tensor, batch: Batch) -> Tensor:
        return self.encode(F.embedding(self.needed_items(batch), states), batch)

    def _products(self) -> Callable[[Batch], Products]:
        states, softmax = self.item_states(), self.softmax
        items = softmax.as_compared(states)
        return lambda batch: Products(
            softmax.as_compared(self._encoded(states, batch), softmax.scale), items, self.item_bias
        )

    def _samples(self, schedule: Schedule) -> int:
        if schedule.softmax_samples is None:
            return _USUAL_SAMPLES if self.can_sample and self.num_items > LARGE_CATALOGUE else 0
        if schedule.softmax_samples and not self.can_sample:
            name = type(self).__name__
            raise InputError(f"{name} reads every item in each step. Leave out softmax_samples.")
        return schedule.softmax_samples

    def _can_replay(self) -> bool:
        """A subclass, or a part that was passed in, may do what a graph cannot record."""
        vouched = "torch.", "torch_geometric.", "sessiongraph.", type(self).__module__
        known_parts = all(type(part).__module__.startswith(vouched) for part in self.modules())
        return known_parts and vars(type(self)).get("replayable", False)
