"""From an accuracy suite's records to its figures and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sessiongraph.benchmark.record import Record
from sessiongraph.benchmark.report import Table
from sessiongraph.benchmark.runner import Cell
from sessiongraph.benchmark.suites import Row, Suite
from sessiongraph.evaluation.metrics import example_metrics
from sessiongraph.evaluation.significance import one_tailed_p_value, paired_p_value

_METRICS = list(example_metrics(np.ones(1)))


@dataclass(frozen=True)
class Runs:
    """One row on one dataset: its cell for each seed, and the folder with their records."""

    row: Row
    data: str
    cells: Sequence[Cell]
    folder: Path

    @cached_property
    def records(self) -> list[Record]:
        return [record for cell in self.cells if (record := cell.record_in(self.folder))]

    def values(self, metric: str) -> list[float]:
        return [100 * record.results["test"][metric] for record in self.records]

    @cached_property
    def by_example(self) -> dict[str, NDArray[Any]]:
        """Each example's metrics, as means over the seeds, and its group. It may be empty."""
        paths = [self.folder / f"{record.name}.npz" for record in self.records]
        saved = [dict(np.load(path)) for path in paths if path.exists()]
        if not saved:
            return {}
        metrics = example_metrics(np.stack([arrays["ranks"] for arrays in saved]))
        return {name: x.mean(0) for name, x in metrics.items()} | {"group": saved[0]["group"]}


def summarise(suite: Suite, grid: Sequence[Runs], against: str | None) -> pd.DataFrame:
    """A line for each row, dataset and metric. Figures are in %."""
    found = {(runs.row.label, runs.data): runs for runs in grid}
    lines = []
    for runs in grid:
        rival, contender = (
            found.get((name or "", runs.data)) for name in (against, suite.contender)
        )
        theirs = suite.published.get(runs.row.label, {}).get(runs.data, {})
        for metric in _METRICS:
            values = pd.Series(runs.values(metric), dtype=float)
            line: dict[str, Any] = {"row": runs.row.label, "data": runs.data, "metric": metric}
            line |= {"mean": values.mean(), "spread": values.std(), "seeds": len(values)}
            line |= {"published": theirs.get(metric, np.nan)}
            line |= {"p_paired": _paired(runs, rival, metric)}
            lines.append(line | {"p_seeds": _over_seeds(contender, runs, metric)} | _effort(runs))
    return pd.DataFrame(lines)


def tables(suite: Suite, frame: pd.DataFrame, against: str | None) -> Iterator[Table]:
    """One table for each pair of metrics."""
    for metrics in dict.fromkeys(map(suite.metrics, frame["data"])):
        part = frame[[suite.metrics(name) == metrics for name in frame["data"]]]
        lines = part.set_index(["data", "metric", "row"]).sort_index()
        labels = list(part["row"].unique())
        columns = [[" / ".join(metrics), *labels]]
        for data in part["data"].unique():
            first, second = (lines.loc[data, metric].reindex(labels) for metric in metrics)
            pairs = list(zip(first.itertuples(), second.itertuples(), strict=True))
            columns.append([data, *(_ours(*pair) for pair in pairs)])
            for key, heading in {
                "published": suite.source,
                "p_paired": "p",
                "p_seeds": "t-test",
            }.items():
                if first[key].notna().any():
                    columns.append([heading, *(_other(key, *pair) for pair in pairs)])
        yield Table(
            _caption(suite, part, against), [list(row) for row in zip(*columns, strict=True)]
        )


def _paired(runs: Runs, rival: Runs | None, metric: str) -> float:
    if rival is None or rival is runs or not (runs.by_example and rival.by_example):
        return np.nan
    ours, theirs = runs.by_example, rival.by_example
    return paired_p_value(ours[metric], theirs[metric], ours["group"])


def _over_seeds(contender: Runs | None, runs: Runs, metric: str) -> float:
    if contender is None or contender is runs or min(len(contender.records), len(runs.records)) < 2:
        return np.nan
    return one_tailed_p_value(contender.values(metric), runs.values(metric))


def _effort(runs: Runs) -> dict[str, Any]:
    """What the first seed's training took and where, and the fewest epochs that a limit left."""
    if not runs.records:
        return dict.fromkeys(["epochs", "train_seconds", "cut_short"], np.nan) | {"hardware": None}
    record = runs.records[0]
    seconds = [epoch["train_seconds"] for epoch in record.results["epochs"]]
    cuts = [run.results["cut_short"] for run in runs.records if "cut_short" in run.results]
    return {
        "epochs": len(seconds),
        "train_seconds": sum(seconds),
        "cut_short": min(cuts, default=np.nan),
        "hardware": record.machine,
    }


def _ours(*lines: Any) -> str:
    seeds, epochs = lines[0].seeds, lines[0].cut_short
    if np.isnan(seeds):
        return ""
    mark = "" if np.isnan(epochs) else f" †{epochs:.0f}"
    if seeds < 2:
        return " / ".join(f"{line.mean:.2f}" for line in lines) + mark if seeds else "not run"
    figures = " / ".join(f"{line.mean:.2f} ± {line.spread:.2f}" for line in lines)
    return f"{figures} ({seeds:.0f}){mark}"


def _other(key: str, *lines: Any) -> str:
    values = [getattr(line, key) for line in lines]
    form = ".2f" if key == "published" else ".2g"
    return "" if np.isnan(values[0]) else " / ".join(format(value, form) for value in values)


def _caption(suite: Suite, frame: pd.DataFrame, against: str | None) -> str:
    notes = {
        "spread": "After ± come the standard deviation and the number of seeds.",
        "cut_short": "After † comes the epoch at which a time limit ended the training.",
        "p_paired": f"p is from a two-sided paired test against {against}.",
        "p_seeds": f"The t-test gives the one-tailed p that {suite.contender} is better.",
    }
    used = [note for key, note in notes.items() if frame[key].notna().any()]
    return " ".join([f"{suite.title}, in %.", *used])
