"""Speed and memory, each beside the bare work that cannot be avoided. Run it on a quiet machine."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
from common import command, figures, seconds, take_turns

import sessiongraph as sg
from sessiongraph.benchmark import Cell
from sessiongraph.datasets import load_split
from sessiongraph.evaluation import evaluate
from sessiongraph.ops.tiles import NATIVE_BFLOAT16
from sessiongraph.training import Listener, run_experiment

WIDTH, BATCH, K = 100, 100, 20


def bare_products(num_items):
    """The scores and their two gradients, for each precision and each layout of the scores."""

    def by_query(query, table, scores, grad_query, grad_table):
        torch.mm(query, table.T, out=scores)
        torch.mm(scores, table, out=grad_query)
        torch.mm(scores.T, query, out=grad_table)

    def by_item(query, table, scores, grad_query, grad_table):
        by_query(table, query, scores.view(num_items, BATCH), grad_table, grad_query)

    shapes = (
        (BATCH, WIDTH),
        (num_items, WIDTH),
        (BATCH, num_items),
        (BATCH, WIDTH),
        (num_items, WIDTH),
    )
    return {
        f"{dtype} {layout.__name__}": partial(
            layout, *(torch.randn(s, dtype=dtype) for s in shapes)
        )
        for dtype in [torch.float32, torch.bfloat16][: 1 + NATIVE_BFLOAT16]
        for layout in (by_query, by_item)
    }


class TimesProducts(Listener):
    """Times the products at intervals during an epoch, so that both meet the same noise."""

    def __init__(self, products):
        self.products, self.times, self.steps, self.spent = products, [], 0, 0.0

    def epoch_started(self, *_):
        self.times, self.steps, self.spent = [], 0, 0.0

    def step_done(self, *_):
        self.steps += 1
        if self.steps % 50 == 0:
            started = time.perf_counter()
            self.products()  # Brings their operands into the cache.
            self.times.append(seconds(self.products, calls=5))
            self.spent += time.perf_counter() - started


def training_step(seed, data):
    split = load_split(data, test=False)
    candidates = bare_products(split.train.sessions.num_items)
    times = take_turns(candidates, rounds=7, calls=5)
    fastest = min(times, key=times.get)
    listener = TimesProducts(candidates[fastest])
    run_experiment("hearint", load_split("demo", test=False), epochs=1)  # Compiles the kernels.
    run = run_experiment("hearint", split, seed=seed, epochs=1, listener=listener)
    step = (run.metrics["epochs"][0]["train_seconds"] - listener.spent) / listener.steps
    products = float(np.mean(listener.times))
    return {
        "products": fastest,
        "products_ms": 1e3 * products,
        "step_ms": 1e3 * step,
        "ratio": step / products,
    }


def bare_top_k(num_items, sessions):
    """The float32 product and torch's top-k, in batches, into memory that is there already."""
    size = min(sessions, 400)
    query, table = torch.randn(size, WIDTH), torch.randn(num_items, WIDTH)
    scores = torch.empty(size, num_items)

    def run():
        for start in range(0, sessions, size):
            rows = min(size, sessions - start)
            torch.mm(query[:rows], table.T, out=scores[:rows]).topk(K)

    return run


def beside_bare(function, num_items, sessions, **turns):
    times = take_turns({"ours": function, "bare": bare_top_k(num_items, sessions)}, **turns)
    return {f"{name}_ms": 1e3 * t for name, t in times.items()} | {
        "ratio": times["ours"] / times["bare"]
    }


def briefly_trained(model, seed, data):
    """Speed does not depend on how well the model has learned."""
    return sg.Recommender(model, seed=seed, epochs=1, batch_size=1024, verbose=False).fit(data)


def prefixes_of(examples):
    ids = (examples.sessions.item + 1).tolist()
    return [ids[start:stop] for start, stop in zip(examples.start, examples.stop, strict=True)]


def answering(seed, data):
    recommender, test = briefly_trained("hearint", seed, data), load_split(data).test
    model, lists = recommender.model_, prefixes_of(test)
    one_by_one = iter(lists)
    cases = {
        "evaluate": (partial(evaluate, model, test), len(test), {"rounds": 3}),
        "batch": (partial(recommender.recommend, lists), len(test), {"rounds": 3}),
        "single": (
            lambda: recommender.recommend([next(one_by_one)]),
            1,
            {"rounds": 30, "calls": 50},
        ),
    }
    results = {
        f"{case}_{name}": value
        for case, (function, sessions, turns) in cases.items()
        for name, value in beside_bare(function, model.num_items, sessions, **turns).items()
    }
    for sessions in 20_000, 200_000:
        asked = (lists * (sessions // len(lists) + 1))[:sessions]
        resident = (
            psutil.Process().memory_info().rss for _ in recommender.recommend_in_parts(asked)
        )
        results[f"resident_gib_at_{sessions}_sessions"] = max(resident) / 2**30
    return results


def auto_beside_its_base(seed, data):
    recommenders = {name: briefly_trained(name, seed, data) for name in ("auto", "hearint")}
    assert recommenders["auto"].model_.active
    lists, results = prefixes_of(load_split(data).test), {}
    one_by_one = iter(lists)
    cases = {
        "batch": (lambda recommender: recommender.recommend(lists), {"rounds": 2}),
        "single": (lambda r: r.recommend([next(one_by_one)]), {"rounds": 30, "calls": 50}),
    }
    for case, (ask, turns) in cases.items():
        times = take_turns({name: partial(ask, r) for name, r in recommenders.items()}, **turns)
        results |= {f"{case}_{name}_ms": 1e3 * t for name, t in times.items()}
        results[f"{case}_ratio"] = times["auto"] / times["hearint"]
    return results


def start_up(seed):
    """A second run, on so little data that all its time is starting."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log.csv").write_text("session,item\n" + "1,a\n1,b\n1,c\n" * 40)

        def python(*arguments, **variables):
            line, quiet = [sys.executable, *arguments], subprocess.DEVNULL
            options = {
                "cwd": folder,
                "env": os.environ | variables,
                "stdout": quiet,
                "stderr": quiet,
            }
            return partial(subprocess.run, line, check=True, **options)

        train = ["-m", "sessiongraph", "train", "--data", "log.csv", "--epochs", "1"]
        commands = {
            "help_s": python("-m", "sessiongraph", "--help"),
            "import_s": python("-c", "import torch, torch_geometric"),
            "second_run_s": python(*train),
        }
        times = take_turns(commands, rounds=5)
        times["first_run_s"] = seconds(python(*train, NUMBA_CACHE_DIR=folder))
    return times | {"own_start_over_import": times["second_run_s"] / times["import_s"] - 1}


def cells():
    yield Cell("step_tmall", training_step, {"data": "tmall"})
    yield Cell("answers_tmall", answering, {"data": "tmall"})
    yield Cell("auto_tmall", auto_beside_its_base, {"data": "tmall"})
    yield Cell("start-up", start_up, {})


if __name__ == "__main__":
    command({"speed": cells}, figures, __doc__)()
