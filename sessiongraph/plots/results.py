"""Plots of what a run or a suite has written."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sessiongraph.errors import InputError, unknown_name
from sessiongraph.plots.canvas import Folder, in_rows, literal, panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_WIDE_RANGE = 20  # Times that differ by more than this factor get a logarithmic axis.


def curves(*folders: Folder) -> "Figure":
    """Each stage's training loss, and below it its validation figure, for one or more runs."""
    stages: dict[str, dict[int, list[dict[str, Any]]]] = {}
    for number, folder in enumerate(folders):
        for epoch in _epochs(Path(folder)):
            stages.setdefault(epoch["stage"], {}).setdefault(number, []).append(epoch)
    if not stages:
        raise InputError("There are no learning curves: the model only counts.")
    validated = any(
        e["validation"] for runs in stages.values() for run in runs.values() for e in run
    )
    figure, axes = panels(1 + validated, len(stages), 3.4, 2.5, sharex="col")
    for column, (stage, runs) in zip(axes.T, stages.items(), strict=True):
        column[0].set(title=literal(stage), ylabel="training loss")
        column[-1].set_xlabel("epoch")
        column[-1].locator_params(axis="x", integer=True, min_n_ticks=1)
        for number, epochs in runs.items():
            style = {"color": f"C{number}", "marker": "o", "markersize": 4}
            x, name = [epoch["epoch"] for epoch in epochs], literal(Path(folders[number]).name)
            column[0].plot(x, [epoch["loss"] for epoch in epochs], label=name, **style)
            if first := epochs[0]["validation"]:
                metric = "ndcg@20" if "ndcg@20" in first else "score"
                column[1].plot(x, [100 * epoch["validation"][metric] for epoch in epochs], **style)
                column[1].set_ylabel(f"validation {metric}, %")
        if len(folders) > 1:
            column[0].legend(frameon=False)
        if validated and not column[1].lines:
            column[1].set_yticks([])
            column[1].text(0.5, 0.5, "no validation", ha="center", transform=column[1].transAxes)
    return figure


def sweep(*folders: Folder, metric: str | None = None) -> "Figure":
    """A panel for each setting that the suites in the folders have varied, on each dataset."""
    frame = _figures(folders)
    frame[["setting", "value"]] = frame["row"].str.extract(r" (\w+)=(\d+)$")
    groups = frame.dropna(subset="setting").groupby(["data", "setting"], sort=False)
    if not len(groups):
        raise InputError("There is no sweep. Run hearint-clusters or iscon-sensitivity first.")
    figure, axes = in_rows(len(groups), 3, 3.8, 2.8)
    first_of_data: dict[str, Any] = {}
    for panel, ((data, setting), lines) in zip(axes, groups, strict=True):
        shown = metric or ("mrr" if lines["row"].iloc[0].startswith("iscon") else "recall@20")
        lines = _of_metric(lines, shown)
        panel.errorbar(lines["value"], lines["mean"], lines["spread"].fillna(0), marker="o")
        panel.set(title=literal(data), xlabel=setting, ylabel=f"{shown}, %")
        if first_of_data.setdefault(data, panel) is not panel:
            panel.sharey(first_of_data[data])
            panel.autoscale()
    return figure


def accuracy_by_time(*folders: Folder, metric: str = "recall@20") -> "Figure":
    """Each model's accuracy against the seconds of its epochs, on each dataset and machine.

    Models that only count have no epochs, and are drawn as lines.
    """
    frame = _of_metric(_figures(folders), metric)
    frame = frame[~frame["row"].str.contains("=")].drop_duplicates(["row", "data"])
    trained = frame[frame["train_seconds"] > 0].groupby(["data", "hardware"], sort=False)
    groups = [(key, lines) for key, lines in trained if len(lines) > 1]
    if not groups:
        raise InputError("No two models were trained on the same data and machine.")
    figure, axes = in_rows(len(groups), 2, 6, 4.4)
    for panel, ((data, hardware), lines) in zip(axes, groups, strict=True):
        _named_points(panel, lines.sort_values("mean"))
        counting = frame[(frame["data"] == data) & (frame["train_seconds"] == 0)]
        for line in counting[counting["mean"] > lines["mean"].min()].itertuples():
            panel.axhline(line.mean, color="0.7", linestyle=":")
            style = {"transform": panel.get_yaxis_transform(), "size": 8, "color": "0.4"}
            panel.text(0.01, line.mean, literal(line.row), va="bottom", **style)
        panel.set(
            title=literal(data), xlabel=f"training seconds\n{hardware}", ylabel=f"{metric}, %"
        )
        panel.margins(x=0.15, y=0.1)
        if lines["train_seconds"].max() > _WIDE_RANGE * lines["train_seconds"].min():
            panel.set_xscale("log")
        else:
            panel.set_xlim(left=0)
    return figure


def _named_points(panel: Any, lines: "pd.DataFrame") -> None:
    """The lines rise in accuracy. Each name goes on the side where the next point is farther."""
    gap = lines["mean"].diff()
    has_room_above = gap.shift(-1).fillna(math.inf) >= gap.fillna(math.inf)
    for line, above in zip(lines.itertuples(), has_room_above, strict=True):
        place = line.train_seconds, line.mean
        panel.plot(*place, "o", color="C0")
        style = {"textcoords": "offset points", "size": 8, "ha": "center", "va": "center"}
        panel.annotate(literal(line.row), place, (0, 9 if above else -10), **style)


def _epochs(folder: Path) -> list[dict[str, Any]]:
    try:
        return json.loads((folder.expanduser() / "metrics.json").read_bytes())["epochs"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} has no metrics.json of a run. Give train's folder.") from error


def _figures(folders: tuple[Folder, ...]) -> "pd.DataFrame":
    """The lines of the suites' CSV files. Quick trials count only where there is nothing else."""
    import pandas as pd

    paths = [path for folder in folders for path in sorted(Path(folder).expanduser().glob("*.csv"))]
    paths = [path for path in paths if path.read_bytes().startswith(b"row,data,metric,")]
    paths = [path for path in paths if not path.stem.endswith("-quick")] or paths
    if not paths:
        raise InputError("There are no results of a suite there. Give benchmark's --out folder.")
    frames = [pd.read_csv(path, converters={"row": str, "data": str}) for path in paths]
    return pd.concat(frames, ignore_index=True).dropna(subset="mean")


def _of_metric(frame: "pd.DataFrame", metric: str) -> "pd.DataFrame":
    if metric not in set(frame["metric"]):
        raise unknown_name("metric", metric, frame["metric"].unique())
    return frame[frame["metric"] == metric]
