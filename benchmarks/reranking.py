"""What each group of the re-ranker's features adds.

`features` leaves out one group at a time, and reads no test data. `cells` runs auto's cells of the
suite `records`. Both keep each trained base model in `runs/bases`, and take it from there.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from common import command, percentages

from sessiongraph.benchmark import Cell, accuracy_cell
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


def shared_base(data, seed, settings):
    own = model_entry(settings["base"]).recipe().settings
    values = "-".join(str(settings[name]) for name in own)
    return SharedBase(
        Path("runs", "bases", f"{data}-{seed}-{values}"), BASE_STAGES[settings["base"]]
    )


def train(split, seed, settings):
    shared = shared_base(split.name, seed, settings)
    return run_experiment(
        "auto", split, seed=seed, checkpoints=shared, validate_only=True, **settings
    )


class Clock(Listener):
    """Adds up the epochs that ran now."""

    seconds = 0.0

    def epoch_done(self, epoch):
        self.seconds += epoch.train_seconds


def on_shared_base(measure, seed, **settings):
    """The run's time includes the epochs of a base that was trained earlier."""
    clock, shared = Clock(), shared_base(settings["data"], seed, settings)
    results = measure(seed=seed, listener=clock, checkpoints=shared, **settings)
    results["seconds"] += sum(e["train_seconds"] for e in results["epochs"]) - clock.seconds
    return results


def without_each_group(seed, data, **settings):
    split, groups = load_split(data, test=False), settings["rerank_features"].split(",")
    results = {}
    for left_out in None, *groups:
        features = ",".join(group for group in groups if group != left_out)
        run = train(split, seed, settings | {"rerank_features": features})
        results[f"without {left_out}" if left_out else "all"] = run.metrics["validation"]
    return results | {"base": ranking_metrics(rank_labels(run.model.base, run.judged.test))}


def feature_cells():
    for data in DATA:
        settings = model_entry("auto").recipe(data, load_split(data, test=False).train).settings
        yield Cell(f"auto_{data}", without_each_group, {"data": data} | settings, seed=1)


def accuracy_cells():
    for cell in (accuracy_cell("auto", data, seed) for data in DATA for seed in range(3)):
        yield replace(cell, measure=partial(on_shared_base, cell.measure))


def describe(results):
    parts = {name: m for name, m in results.items() if isinstance(m, dict) and "mrr" in m}
    return (f"{name:20} {percentages(metrics)}" for name, metrics in parts.items())


if __name__ == "__main__":
    command({"features": feature_cells, "cells": accuracy_cells}, describe, __doc__)()
