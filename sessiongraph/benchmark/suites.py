"""What each accuracy suite trains, and what it is compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sessiongraph.benchmark import published
from sessiongraph.benchmark.published import SHOP_METRICS, USER_METRICS, Figures


@dataclass(frozen=True)
class Row:
    """A model, and the settings that differ from its recipe."""

    model: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return " ".join([self.model, *(f"{name}={x}" for name, x in self.settings.items())])


@dataclass(frozen=True)
class Suite:
    """A table of rows by datasets.

    Attributes:
        title: What it reproduces.
        rows: Its models.
        data: Its datasets.
        seeds: The seeds of every cell.
        split: How a log that is added to it is split.
        published: The figures to show beside ours.
        source: What the heading calls those.
        contender: The row that is tested, over the seeds, for being better than each other one.
    """

    title: str
    rows: Sequence[Row]
    data: Sequence[str]
    seeds: Sequence[int] = (0,)
    split: str = "time"
    published: Figures = field(default_factory=dict)
    source: str = "paper"
    contender: str | None = None

    def metrics(self, data: str) -> tuple[str, str]:
        """The two that its paper leads with."""
        for_users = self.split == "user" or data in _USER_LOGS
        return USER_METRICS if for_users else SHOP_METRICS


def _sweep(model: str, **values: Sequence[int]) -> list[Row]:
    return [Row(model, {name: value}) for name in values for value in values[name]]


_SHOPS, _USER_LOGS = ("tmall", "retailrocket", "diginetica"), ("reddit", "foursquare")

SUITES = {
    "hearint": Suite(
        "HearInt's Table 2",
        [*map(Row, published.HEARINT_TABLE_2)],
        _SHOPS,
        published=published.HEARINT_TABLE_2,
    ),
    "hearint-ablation": Suite(
        "HearInt's Table 3",
        [*map(Row, published.HEARINT_TABLE_3)],
        ("tmall", "diginetica"),
        published=published.HEARINT_TABLE_3,
    ),
    "hearint-clusters": Suite(
        "HearInt's Figure 5",
        _sweep("hearint", num_clusters=[10, 50, 100, 300, 500, 1000, 3000]),
        ("tmall",),
    ),
    "iscon": Suite(
        "ISCON's Tables 2 and 3",
        [*map(Row, published.ISCON_TABLES)],
        _USER_LOGS,
        seeds=range(5),
        split="user",
        published=published.ISCON_TABLES,
        contender="iscon",
    ),
    "iscon-sensitivity": Suite(
        "ISCON's Figure 4",
        _sweep(
            "iscon",
            num_contexts=[10, 40, 80],
            top_contexts=[1, 3, 10],
            channels=[64, 128, 256, 512],
            context_channels=[8, 32, 128],
        ),
        ("foursquare",),
        split="user",
    ),
    "records": Suite(
        "The default model and plain counting, beside the best figures in print",
        [*map(Row, ("popular", "recent", "user-popular", "item-knn", "v-sknn", "stan", "auto"))],
        _SHOPS + _USER_LOGS,
        seeds=range(3),
        published=published.BEST_IN_PRINT,
        source="best in print",
    ),
}
