"""Tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Column, Table

from sessiongraph.console import plain_console

_SHOWN = ("recall@10", "mrr@10", "recall@20", "mrr@20", "ndcg@20", "mrr")


def print_table(columns: Sequence[str | Column], rows: Iterable[Sequence[str]]) -> None:
    """Prints to standard output."""
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    plain_console().print(table)


def print_metrics(
    title: str, results: Mapping[str, Mapping[str, float]], shown: Sequence[str] = _SHOWN
) -> None:
    """Prints each model's metrics as percentages."""
    plain_console().print(f"{title}, in %", soft_wrap=True)
    print_table(
        ["model", *(Column(name, justify="right") for name in shown)],
        ([model, *(f"{100 * row[name]:.2f}" for name in shown)] for model, row in results.items()),
    )


def print_run(metrics: Mapping[str, Any]) -> None:
    """Prints the results in a run's ``metrics.json``, beside the references'."""
    part = next((part for part in ("test", "validation") if part in metrics), None)
    if part is None:
        return
    counts = metrics["examples"]
    title = (
        f"{counts[part]:,} {part} examples "
        f"({counts['unseen_labels']:,} with a label that training never saw)"
    )
    name = metrics["model"]
    if name != "auto" and metrics["settings"].get("rerank"):
        name += ", re-ranked"
    print_metrics(title, {name: metrics[part]} | metrics["references"])
