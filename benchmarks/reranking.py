"""`auto` on the published test sets, and what each group of the re-ranker's features adds.

`records` trains as `sessiongraph train` does, and parts the figures into repeats and new items.
`features` leaves out one group at a time, and reads no test data.
Cells with the same data and seed share one trained base model, which is kept in `runs/bases`.
"""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import command, percentages

from sessiongraph.benchmark import Cell
from sessiongraph.data.sessions import ranges
from sessiongraph.datasets import load_split
from sessiongraph.evaluation import rank_labels, ranking_metrics
from sessiongraph.models import model_entry
from sessiongraph.training import Checkpoints, Listener, run_experiment
from sessiongraph.training.checkpoints import StageProgress

DATA = "tmall", "retailrocket", "diginetica", "reddit", "foursquare"
BASE_STAGES = {"hearint": 1, "iscon": 3}


@dataclass(frozen=True)
class SharedBase(Checkpoints):
    """Keeps the base model's finished stages alone, so that any re-ranker can follow them."""

    stages: int

    def save(self, stage, model, optimizer, progress):
        if stage <= self.stages and progress.finished:
            super().save(stage, model.base, optimizer, progress)

    def restore(self, stage, model, optimizer):
        return (
            super().restore(stage, model.base, optimizer)
            if stage <= self.stages
            else StageProgress()
        )


class BaseClock(Listener):
    """Adds up the base model's epochs that ran now, and did not come from a shared base."""

    seconds = 0.0

    def epoch_done(self, epoch):
        self.seconds += epoch.train_seconds * (epoch.stage != "re-ranker")


def train(split, seed, settings, **options):
    of_base = [str(value) for name, value in settings.items() if not name.startswith("rerank")]
    folder = Path("runs", "bases", f"{split.name}-{seed}-{'-'.join(of_base)}")
    shared = SharedBase(folder, BASE_STAGES[settings["base"]])
    return run_experiment("auto", split, seed=seed, checkpoints=shared, **settings, **options)


def is_repeat(examples):
    """Whether the label is among the session's earlier clicks, or with users among the user's."""
    seen = examples.seen
    lengths = seen.stop - seen.start
    row = np.arange(len(examples)).repeat(lengths)
    same = seen.sessions.item[ranges(seen.start, lengths)] == examples.label[row]
    return np.bincount(row, same, len(examples)) > 0


def on_test(seed, data, **settings):
    split = load_split(data)
    clock, started = BaseClock(), time.perf_counter()
    run, repeat = train(split, seed, settings, listener=clock), is_repeat(split.test)
    epochs = run.metrics["epochs"]
    results = {
        "epochs": epochs,
        "base_seconds": sum(e["train_seconds"] for e in epochs if e["stage"] != "re-ranker"),
        # The re-ranker's features and epochs, and the evaluations that both models need.
        "other_seconds": time.perf_counter() - started - clock.seconds,
        "repeat_share": repeat.mean(),
    }
    for name, model in {"auto": run.model, "base": run.model.base}.items():
        ranks = rank_labels(model, split.test)
        parts = {name: ranks, f"{name}, repeats": ranks[repeat], f"{name}, new": ranks[~repeat]}
        results |= {part: ranking_metrics(values) for part, values in parts.items()}
    return results


def without_each_group(seed, data, **settings):
    split, groups = load_split(data, test=False), settings["rerank_features"].split(",")
    results = {}
    for left_out in None, *groups:
        features = ",".join(group for group in groups if group != left_out)
        run = train(split, seed, settings | {"rerank_features": features}, validate_only=True)
        results[f"without {left_out}" if left_out else "all"] = run.metrics["validation"]
    return results | {"base": ranking_metrics(rank_labels(run.model.base, run.judged.test))}


def cells(measure, seeds):
    for data in DATA:
        settings = model_entry("auto").recipe(data, load_split(data, test=False).train).settings
        for seed in seeds:
            yield Cell(f"auto_{data}_seed{seed}", measure, {"data": data} | settings, seed)


def describe(results):
    return (f"{name:20} {percentages(m)}" for name, m in results.items() if isinstance(m, dict))


if __name__ == "__main__":
    groups = {
        "records": lambda: cells(on_test, [0, 1, 2]),
        "features": lambda: cells(without_each_group, [0]),
    }
    command(groups, describe, __doc__)()
