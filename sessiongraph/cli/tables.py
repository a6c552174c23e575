"""Tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

_SHOWN = ("recall@10", "mrr@10", "recall@20", "mrr@20", "ndcg@20", "mrr")


def plain_console(*, stderr: bool = False) -> Console:
    """A console that prints names and ids as they are, and never reads them as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(columns: Sequence[str | Column], rows: Iterable[Sequence[str]]) -> None:
    """Prints to standard output."""
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    plain_console().print(table)


def print_metrics(title: str, results: Mapping[str, Mapping[str, float]]) -> None:
    """Prints each model's metrics as percentages."""
    plain_console().print(f"{title}, in %", soft_wrap=True)
    print_table(
        ["model", *(Column(name, justify="right") for name in _SHOWN)],
        ([model, *(f"{100 * row[name]:.2f}" for name in _SHOWN)] for model, row in results.items()),
    )
