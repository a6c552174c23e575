"""The suite ``speed``: every feature through both interfaces, on a small and a large log."""

import importlib.util
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sessiongraph import plots, plugins
from sessiongraph.benchmark.report import Report, Table
from sessiongraph.benchmark.runner import Cell
from sessiongraph.benchmark.sources import file_name
from sessiongraph.data.log import read_log
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.models import model_entry
from sessiongraph.recommender import Recommender

_LOGS = {"small": (1_000, 300), "large": (80_000, 25_000)}  # Sessions and items.
_SEED = 77  # Not the demo's.
_FEATURES = {
    "start": "Start and import",
    "read": "Read the log",
    "train": "Train one epoch, and test",
    "evaluate": "Evaluate a fifth as many sessions",
    "recommend": "Recommend for them",
    "recommend one": "Recommend for one session",
    "save": "Save",
    "load": "Load",
    "plot": "Plot the learning curves",
}
_INTERFACES = "Python", "command"


def cells(models: Sequence[str], quick: bool, device: str) -> list[Cell]:
    return [
        Cell(
            file_name(f"speed_{model_entry(model).name}_{size}"),
            _time_features,
            {"model": model, "sessions": sessions, "items": items, "device": device},
        )
        for model in models
        for size, (sessions, items) in list(_LOGS.items())[: 1 if quick else None]
    ]


def report(cells: Sequence[Cell], folder: Path) -> Report:
    lines, columns = [], [["seconds", *_FEATURES.values()]]
    for record in filter(None, (cell.record_in(folder) for cell in cells)):
        model, events = record.settings["model"], record.results["events"]
        for interface in _INTERFACES:
            times = record.results[interface]
            cases = [f"{times[name]:.3g}" if name in times else "" for name in _FEATURES]
            columns.append([f"{model}, {events:,} events, {interface}", *cases])
            lines += [(model, events, interface, *case, record.machine) for case in times.items()]
    names = ["model", "events", "interface", "feature", "seconds", "hardware"]
    caption = (
        "Seconds on generated logs. A command's time includes starting, reading and loading or "
        "saving, which have no commands of their own."
    )
    table = Table(caption, [list(row) for row in zip(*columns, strict=True)])
    return Report(pd.DataFrame(lines, columns=names), [table])


def _time_features(seed: int, model: str, sessions: int, items: int, device: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_logs(folder, 500, 100)
        _in_python(folder, model, device)  # Compiles the kernels.
        events = _write_logs(folder, sessions, items)
        times = _in_python(folder, model, device), _as_commands(folder, model, device)
    return {"events": events, **dict(zip(_INTERFACES, times, strict=True))}


def _write_logs(folder: Path, sessions: int, items: int) -> int:
    shop = generate_shop(sessions * 6 // 5, items, num_users=sessions // 4, seed=_SEED)
    session = shop.click_session
    columns = {"session": session, "user": pd.factorize(shop.user)[0][session]}
    columns |= {"item": np.char.mod("sku-%d", shop.item), "time": pd.to_datetime(shop.time)}
    frame, is_old = pd.DataFrame(columns), session < sessions
    frame[is_old].to_csv(folder / "old.csv", index=False)
    frame[~is_old].to_csv(folder / "new.csv", index=False)
    return int(is_old.sum())


def _in_python(folder: Path, model: str, device: str) -> dict[str, float]:
    recommender = Recommender(model, device=device, verbose=False, epochs=1)
    old, new, saved = (folder / name for name in ("old.csv", "new.csv", "model"))
    return _timed(
        {
            "read": partial(read_log, old),
            "train": partial(recommender.fit, old, test_size=0.1),
            "evaluate": partial(recommender.evaluate, new),
            "recommend": partial(recommender.recommend, new),
            "recommend one": partial(recommender.recommend, [["sku-1", "sku-2"]]),
            "save": partial(recommender.save, saved, overwrite=True),
            "load": partial(Recommender.load, saved, device=device),
            "plot": lambda: plots.curves(saved).savefig(folder / "curves.png"),
        }
    )


def _as_commands(folder: Path, model: str, device: str) -> dict[str, float]:
    start = [sys.executable, "-m", "sessiongraph", *(f"--plugin={p}" for p in plugins.imported)]

    def command(line: str, *more: str) -> Callable[[], object]:
        words = [*start, *line.split(), *more]
        return partial(subprocess.run, words, cwd=folder, capture_output=True, check=True)

    on = f"--device={device}"
    return _timed(
        {
            "start": command("models"),
            "train": command("train --data old.csv --epochs 1 --out run", f"--model={model}", on),
            "evaluate": command("evaluate run --data new.csv", on),
            "recommend": command("recommend run --data new.csv --out next.csv", on),
            "recommend one": command("recommend run --items sku-1 sku-2", on),
            "plot": command("plot curves run"),
        }
    )


def _timed(features: dict[str, Callable[[], object]]) -> dict[str, float]:
    seconds = {}
    for name, feature in features.items():
        if name != "plot" or importlib.util.find_spec("matplotlib"):
            started = time.perf_counter()
            feature()
            seconds[name] = time.perf_counter() - started
    return seconds
