"""The settings of a model and of its training."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from sessiongraph.errors import check_positive, check_range

Setting = bool | int | float | str | None


@dataclass(frozen=True)
class Schedule:
    """How a stage is trained.

    Attributes:
        epochs: An exact number of epochs, or ``None`` to let validation decide.
        max_epochs: The most epochs that validation can ask for.
        patience: How many epochs in a row may bring no gain on validation before training stops.
        batch_size: Examples in a step.
        lr: Adam's learning rate at the start.
        lr_decay: The factor on the learning rate after every ``decay_every`` epochs.
        decay_every: Epochs between two cuts of the learning rate.
        weight_decay: Adam's coupled weight decay.
        softmax_samples: Random items in each step's softmax, or 0 for all items. With ``None``
            an embedding model takes 4,096 if it has over 100,000 items, and else all.
    """

    epochs: int | None = None
    max_epochs: int = 30
    patience: int = 2
    batch_size: int = 100
    lr: float = 0.001
    lr_decay: float = 0.6
    decay_every: int = 1
    weight_decay: float = 0.0
    softmax_samples: int | None = None

    def __post_init__(self) -> None:
        if self.epochs is not None:
            check_range(1, epochs=self.epochs)
        check_range(1, max_epochs=self.max_epochs, patience=self.patience)
        check_range(1, batch_size=self.batch_size, decay_every=self.decay_every)
        check_range(0, 1, lr_decay=self.lr_decay)
        check_range(0, weight_decay=self.weight_decay, softmax_samples=self.softmax_samples or 0)
        check_positive(lr=self.lr)

    def lr_at(self, epoch: int) -> float:
        """The learning rate in an epoch, counted from 0."""
        return self.lr * self.lr_decay ** (epoch // self.decay_every)


@dataclass(frozen=True)
class Reranking:
    """The re-ranker's settings.

    Attributes:
        rerank_candidates: How many items it orders for each example.
        rerank_sources: Where they come from, beside the base model, as names with commas.
        rerank_features: The groups of features that describe them, in the same way.
    """

    rerank_candidates: int = 100
    rerank_sources: str = "seen,neighbours"
    rerank_features: str = "seen,session,neighbours,transitions,item,model,similarity"

    def __post_init__(self) -> None:
        check_range(2, rerank_candidates=self.rerank_candidates)


@dataclass(frozen=True)
class Recipe:
    """A model's constructor arguments, how it is trained, and its re-ranker if it has one."""

    arguments: Mapping[str, Setting] = field(default_factory=dict)
    schedule: Schedule = Schedule()
    reranking: Reranking | None = None

    @property
    def settings(self) -> dict[str, Setting]:
        """All in one flat dictionary, as ``--set`` names them."""
        reranking = {} if self.reranking is None else {"rerank": True, **asdict(self.reranking)}
        return {**self.arguments, **asdict(self.schedule), **reranking}
