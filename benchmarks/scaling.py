"""A million items, and what the sampled softmax costs in accuracy."""

import tempfile
import time
from pathlib import Path

import pandas as pd
from common import command, figures

import sessiongraph as sg
from sessiongraph.benchmark import Cell, accuracy_cell
from sessiongraph.datasets.demo import generate_shop

TESTED_SESSIONS = 4000


def write_log(path, events, items, seed):
    shop = generate_shop(round(events / 4.95), items, num_users=events // 50, seed=seed)
    columns = {"session": shop.click_session, "item": shop.item, "time": shop.time}
    pd.DataFrame(columns).to_parquet(path)
    return len(shop), len(shop.item)


def one_epoch(events, items, seed, **settings):
    """The whole of `train`: it reads, trains, checkpoints, tests, catches up and saves."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.parquet")
        sessions, events = write_log(log, events, items, seed)
        started, recommender = time.perf_counter(), sg.Recommender("hearint", epochs=1, **settings)
        recommender.fit(log, test_size=TESTED_SESSIONS / sessions, out=Path(folder, "model"))
    metrics = recommender.metrics_
    results = {
        "events": events,
        "items": len(recommender.items_),
        "epoch_s": metrics["epochs"][0]["train_seconds"],
        "whole_run_s": time.perf_counter() - started,
        "recall@20": metrics["test"]["recall@20"],
    }
    references = {f"{name}_recall@20": m["recall@20"] for name, m in metrics["references"].items()}
    return results | references, metrics["settings"]


def growth(seed, events, items):
    """The large log has default settings. The small one is given the same loss and batch."""
    one_epoch(40_000, 1000, seed, softmax_samples=100)  # Compiles the kernels.
    large, settings = one_epoch(events, items, seed)
    same = {"softmax_samples": 4096, "batch_size": settings["batch_size"]}
    small, _ = one_epoch(events // 10, items // 10, seed, **same)
    ratio = {"large_over_small": large["epoch_s"] / small["epoch_s"]}
    return large | {f"small_{name}": value for name, value in small.items()} | ratio


def describe(results):
    return figures(results.get("test", results))


if __name__ == "__main__":
    groups = {
        "scaling": lambda: [Cell("million", growth, {"events": 10_000_000, "items": 1_000_000})],
        "cells": lambda: [accuracy_cell("hearint", "diginetica", softmax_samples=4096)],
    }
    command(groups, describe, __doc__)()
