"""The settings for data with no recipe, and the catch-up. No test data is read.

`defaults` compares the sized schedule with the paper's and with its neighbours, on validation.
`catch-up` compares a model that caught up with a stale one, and with one trained anew.
The e-shop log is read from SESSIONGRAPH_MIRROR, as "logs/e-shop clothing 2008.csv".
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import command, percentages

from sessiongraph.benchmark import Cell
from sessiongraph.data import Examples, Split
from sessiongraph.data.log import LogOptions, read_log
from sessiongraph.datasets import DATASETS
from sessiongraph.evaluation import evaluate
from sessiongraph.models import model_entry
from sessiongraph.training import run_experiment
from sessiongraph.training.catch_up import catch_up

PAPER = {"batch_size": 100, "lr": 0.001, "lr_decay": 0.6, "num_clusters": 100, "scale": 13}


def latest_examples(data, events):
    """A log of about that many events: the latest training sessions, with their own items alone."""
    if data == "e-shop":
        path = Path(os.environ["SESSIONGRAPH_MIRROR"], "logs", "e-shop clothing 2008.csv")
        sessions = read_log(path, LogOptions(item_col="page 2 (clothing model)")).clicks.sessions
        sessions = sessions.select(np.arange(len(sessions)) < 0.9 * len(sessions))
    else:
        sessions = DATASETS[data]().sessions
    sessions = sessions.select(sessions.ptr[:-1] >= len(sessions.item) - events)
    _, first_click, item = np.unique(sessions.item, return_index=True, return_inverse=True)
    return Examples.from_sessions(replace(sessions, item=first_click.argsort().argsort()[item]))


def compare_schedules(seed, data, events, variants):
    split, results = Split("", latest_examples(data, events), None), {}
    for name, settings in variants.items():
        metrics = run_experiment(
            "hearint", split, seed=seed, validate_only=True, **settings
        ).metrics
        took = sum(epoch["train_seconds"] for epoch in metrics["epochs"])
        results[name] = metrics["validation"] | {"epochs": len(metrics["epochs"]), "seconds": took}
    return results


def compare_catch_up(seed, data, events, new_share):
    """All three are judged on the latest tenth of the sessions, which none of them learns."""
    examples = latest_examples(data, events)
    age = np.arange(len(examples.sessions)) / len(examples.sessions)
    old, known = (
        examples.select_sessions(age < 0.9 - new_share),
        examples.select_sessions(age < 0.9),
    )
    stale = run_experiment("hearint", Split("", old, None), seed=seed)
    is_new = known.session >= len(old.sessions)
    models = {
        "stale": stale.model,
        "caught up": catch_up(
            stale.trainer, model_entry("hearint"), stale.recipe, stale.model, known, is_new
        ),
        "trained anew": run_experiment("hearint", Split("", known, None), seed=seed).model,
    }
    later = examples.select_sessions(age >= 0.9)
    return {name: evaluate(model, later) for name, model in models.items()}


def schedule_cells():
    for events in 2_000, 10_000, 100_000:
        for data in "e-shop", "retailrocket", "diginetica":
            sized = model_entry("hearint").recipe("", latest_examples(data, events)).settings
            variants = {"sized": sized, "paper": PAPER | {"patience": 2}}
            if events < 100_000:
                variants |= {
                    f"lr x {factor}": sized | {"lr": factor * sized["lr"]} for factor in (0.5, 2)
                }
            settings = {"data": data, "events": events, "variants": variants}
            yield Cell(f"{data}_{events}", compare_schedules, settings)


def catch_up_cells():
    for data, events in ("e-shop", 30_000), ("retailrocket", 100_000):
        settings = {"data": data, "events": events, "new_share": 0.1}
        yield Cell(f"{data}_{events}", compare_catch_up, settings)


def describe(results):
    for name, metrics in results.items():
        effort = (
            "  {epochs} epochs, {seconds:.0f} s".format(**metrics) if "epochs" in metrics else ""
        )
        yield f"{name:12} {percentages(metrics)}{effort}"


if __name__ == "__main__":
    command({"defaults": schedule_cells, "catch-up": catch_up_cells}, describe, __doc__)()
