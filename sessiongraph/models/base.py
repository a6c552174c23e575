"""The contract between a model and the loop, the evaluator and everything else that drives it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples, Sessions, collate
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.data.sessions import Flags, Integers
from sessiongraph.errors import InputError, check_range
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn import LazyAdam
from sessiongraph.ops import Products
from sessiongraph.state import resize_buffers_on_load

Scorer = Callable[[Batch], Tensor]

# Weights, gradients, Adam's two moments, the best epoch, and a checkpoint on its way to the disk.
COPIES_IN_TRAINING = 10
_SCORES_AT_ONCE = 1 << 24  # 64 MiB of float32.
_LARGEST_BATCH = 1024


def adam(
    parameters: Sequence[torch.nn.Parameter], schedule: Schedule, eps: float = 1e-8
) -> torch.optim.Optimizer:
    """The default optimiser, which updates an item table in one fused pass over its memory."""
    decay = schedule.weight_decay
    return LazyAdam(parameters, schedule.lr, eps=eps, weight_decay=decay, fused=True)


@dataclass(frozen=True)
class Stage:
    """One round of gradient training, which a model describes and the loop carries out.

    Attributes:
        name: What the progress bar and ``metrics.json`` call it.
        parameters: What it trains.
        size: How many examples an epoch has. They can be anything: prefixes, edges, nodes.
        batch: Builds the batch of the examples with these numbers. The result has ``.to(device)``.
        loss: A batch's mean loss.
        schedule: Epochs, batch size and learning rate.
        optimizer: Builds the optimiser.
        stop_on: What decides when to stop, where higher is better: a ranking metric of the model
            on the validation examples, or the stage's own measure. With ``None`` the schedule
            must have a number of epochs.
        together: A number for each example. Shuffling keeps examples with equal numbers in a row.
        sparse: The parameters whose gradients are sparse.
        replayable: Whether a GPU may replay the step as a CUDA graph. The batch must then come from
            ``collate`` and ``attach``. The loss must read nothing back, make no shape that depends
            on a value, and leave out the examples past ``len(batch.y)``, which are fillers.
        before_replay: What the loss does on the host, which a replay would leave out.
        after_epoch: Runs in evaluation mode, before validation.
    """

    name: str
    parameters: Sequence[torch.nn.Parameter]
    size: int
    batch: Callable[[Integers], Any]
    loss: Callable[[Any], Tensor]
    schedule: Schedule
    optimizer: Callable[[Sequence[torch.nn.Parameter], Schedule], torch.optim.Optimizer] = adam
    stop_on: str | Callable[[], float] | None = "ndcg@20"
    together: Integers | None = None
    sparse: Sequence[torch.nn.Parameter] = ()
    replayable: bool = False
    before_replay: Callable[[], None] = lambda: None
    after_epoch: Callable[[], object] = lambda: None


class Model(torch.nn.Module):
    """A next-item model. It first observes the training sessions, then its stages are trained, and
    then it scores batches.

    Whatever it learns belongs in a parameter or a buffer. A buffer may change its size.

    Args:
        num_items (int): The size of the catalogue.
        max_length (int, optional): How many of its latest clicks an example sees.
            (default: :obj:`50`)
    """

    item_count: Tensor
    source_names: tuple[str, ...] = ("model",)
    personal = False
    """Whether it reads ``examples.histories``. It is then given each user's earlier sessions."""

    def __init__(self, num_items: int, *, max_length: int = MAX_LENGTH) -> None:
        super().__init__()
        check_range(1, num_items=num_items, max_length=max_length)
        self.num_items = num_items
        self.max_length = max_length
        self.register_buffer("item_count", torch.zeros(num_items))
        resize_buffers_on_load(self)

    @property
    def device(self) -> torch.device:
        return self.item_count.device

    @property
    def known_items(self) -> Flags:
        """Which items training saw."""
        return (self.item_count > 0).cpu().numpy()

    @property
    def popularity(self) -> Tensor:
        """Each item's count, scaled to below 1, so that it only breaks a model's ties."""
        return self.item_count / (self.item_count.max() + 1)

    @property
    def scoring_batch_size(self) -> int:
        """How many examples to score at once."""
        return min(max(_SCORES_AT_ONCE // self.num_items, 1), _LARGEST_BATCH)

    def observe(self, sessions: Sessions) -> None:
        """Takes counts and graphs from the training sessions, in place of any that it had."""
        counts = np.bincount(sessions.item, minlength=self.num_items)
        self.item_count = torch.from_numpy(counts).to(self.item_count)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        """Yields what is to be trained. Each stage is finished before the next is asked for, so the
        code between two can use the first one's result."""
        yield from ()

    def collate(self, examples: Examples) -> Batch:
        """The batch that this model takes. The caller moves it to the model's device."""
        return collate(examples, self.max_length)

    def can_score(self, examples: Examples) -> Flags:
        """Which examples give it something to go on. The others are answered with popular items."""
        seen = examples.histories if self.personal else examples.seen
        return seen.stop > seen.start

    def score(self, batch: Batch) -> Tensor:
        """A float32 score for each example and item, which depends on no other example."""
        raise NotImplementedError

    def scorer(self) -> Scorer:
        """:meth:`score` for many batches in a row. It is valid until the model changes."""
        return self.score

    def chunked_scorer(self) -> Callable[[Batch], Products] | None:
        """:meth:`scorer` for a large catalogue, in a model whose scores are inner products."""
        return None

    def sources_of(self, batch: Batch, items: Tensor) -> Tensor:
        """Where these items of a batch that was just scored came from, in :attr:`source_names`."""
        return torch.zeros_like(items)

    def unlearned(self, validation: Examples) -> Examples:
        """The validation examples that no stage was trained on."""
        return validation

    def notes(self) -> list[str]:
        """What the user should know about how training went."""
        return []

    def item_vectors(self) -> Tensor:
        """A vector for each item, in a model that has them."""
        raise InputError(f"{type(self).__name__} has no item embeddings. Train a neural model.")

    def session_vectors(self, batch: Batch) -> Tensor:
        """A vector for each example, in a model that has them."""
        raise InputError(f"{type(self).__name__} has no session embeddings. Train a neural model.")

    def training_bytes(self, batch_size: int) -> int:
        """About how much memory training takes, apart from the data."""
        return COPIES_IN_TRAINING * sum(tensor.nbytes for tensor in self.state_dict().values())
