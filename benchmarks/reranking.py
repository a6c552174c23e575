"""What each group of the re-ranker's features adds. It reads no test data.

All variants share one trained base model, which is kept in `runs/bases`.
"""

from dataclasses import dataclass
from pathlib import Path

from common import command, percentages

from sessiongraph.benchmark import Cell
from sessiongraph.datasets import load_split
from sessiongraph.evaluation import rank_labels, ranking_metrics
from sessiongraph.models import model_entry
from sessiongraph.training import Checkpoints, run_experiment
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


def train(split, seed, settings, **options):
    of_base = [
        str(value) for name, value in settings.items() if "rerank" not in name and value is not None
    ]
    folder = Path("runs", "bases", f"{split.name}-{seed}-{'-'.join(of_base)}")
    shared = SharedBase(folder, BASE_STAGES[settings["base"]])
    return run_experiment("auto", split, seed=seed, checkpoints=shared, **settings, **options)


def without_each_group(seed, data, **settings):
    split, groups = load_split(data, test=False), settings["rerank_features"].split(",")
    results = {}
    for left_out in None, *groups:
        features = ",".join(group for group in groups if group != left_out)
        run = train(split, seed, settings | {"rerank_features": features}, validate_only=True)
        results[f"without {left_out}" if left_out else "all"] = run.metrics["validation"]
    return results | {"base": ranking_metrics(rank_labels(run.model.base, run.judged.test))}


def cells():
    for data in DATA:
        settings = model_entry("auto").recipe(data, load_split(data, test=False).train).settings
        yield Cell(f"auto_{data}_seed0", without_each_group, {"data": data} | settings)


def describe(results):
    return (f"{name:20} {percentages(metrics)}" for name, metrics in results.items())


if __name__ == "__main__":
    command({"features": cells}, describe, __doc__)()
