"""Each comparison model's training step on Tmall, at width 100 and batch 100.

It is timed in turns with the bare products that the step needs. If RECBOLE_PYTHON names the Python
of a venv with RecBole 1.2.1, its NARM, STAMP and SR-GNN take turns too. Run it on a quiet machine.
"""

import os
import statistics
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
from common import command, figures, seconds, take_turns
from speed import BATCH, WIDTH, bare_products
from torch.utils._python_dispatch import TorchDispatchMode

from sessiongraph.benchmark import Cell
from sessiongraph.datasets import load_split
from sessiongraph.models import model_entry
from sessiongraph.models.base import adam
from sessiongraph.ops import definitions_only
from sessiongraph.training.steps import Steps

PEERS = {"narm": "NARM", "stamp": "STAMP", "sr-gnn": "SRGNN"}
OTHERS = "gru4rec", "tagnn", "gce-gnn", "dhcn", "cotrec", "hide", "atten-mixer", "csrm"
ALLOCATOR = dict.fromkeys(["MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"], str(2**32))
ROUNDS = 5


class ProductShapes(TorchDispatchMode):
    """Notes every matrix product that runs inside it."""

    def __init__(self):
        super().__init__()
        self.dense, self.sparse = Counter(), []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        if function.name() in ("aten::mm", "aten::addmm"):
            left, right = arguments[-2:]
            self.dense[(*left.shape, right.size(1))] += 1
        elif function.name() == "aten::_embedding_bag_forward_only":  # A sparse matrix's product.
            self.sparse.append(partial(function, *arguments))
        return function(*arguments, **(keywords or {}))


def needed_products(model, batch):
    """A step's products as bare calls: those with the whole table in the quickest precision and
    layout, as a share of the softmax's three, and all others in float32."""
    once = mock.patch("sessiongraph.ops.targets.checkpoint", lambda f, *inputs, **_: f(*inputs))
    with definitions_only(), once, ProductShapes() as shapes:  # Work that is redone is not needed.
        model.loss(batch).backward()
    model.zero_grad()
    softmax_shape = sorted([BATCH, WIDTH, model.num_items])
    shares = sum(n for shape, n in shapes.dense.items() if sorted(shape) == softmax_shape) / 3
    others = [
        (partial(torch.mm, torch.randn(m, k), torch.randn(k, n), out=torch.empty(m, n)), count)
        for (m, k, n), count in shapes.dense.items()
        if sorted([m, k, n]) != softmax_shape
    ]
    others += [(call, 1) for call in shapes.sparse]
    candidates = bare_products(model.num_items)
    times = take_turns(candidates, rounds=3, calls=3)
    calls = [(candidates[min(times, key=times.get)], shares), *others]
    return lambda: sum(count * min(seconds(call) for _ in range(3)) for call, count in calls)


@contextmanager
def recbole(name, train):
    """Yields a function that takes some of its steps, and returns their mean seconds."""
    ids, starts = (train.sessions.item + 1).astype(str), np.maximum(train.start, train.stop - 50)
    columns = {
        "session_id:token": np.arange(len(train)),
        "item_id_list:token_seq": [
            " ".join(ids[a:b]) for a, b in zip(starts, train.stop, strict=True)
        ],
        "item_id:token": train.label + 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log").mkdir()
        for part, rows in {"train": None, "valid": 9, "test": 9}.items():
            path = Path(folder, "log", f"log.{part}.inter")
            pd.DataFrame(columns)[:rows].to_csv(path, sep="\t", index=False)
        script = Path(__file__).with_name("recbole_steps.py")
        line = [os.environ["RECBOLE_PYTHON"], script, name, folder, str(WIDTH), str(BATCH)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        environment = os.environ | ALLOCATOR | {"PYTHONPATH": ""}
        with subprocess.Popen(line, cwd=folder, env=environment, **pipes) as peer:
            assert "ready\n" in peer.stdout

            def steps(count):
                print(count, file=peer.stdin)
                return float(peer.stdout.readline())

            yield steps


def training_step(seed, name, steps, beside_peer):
    torch.manual_seed(seed)
    train, entry = load_split("tmall", test=False).train, model_entry(name)
    widths = [key for key in entry.recipe().arguments if key.endswith("channels")]
    recipe = entry.recipe("tmall", batch_size=BATCH, **dict.fromkeys(widths, WIDTH))
    model = entry.build(train.sessions.num_items, recipe)
    model.observe(train.sessions)
    stage = next(model.stages(train, None, recipe.schedule))
    loop = Steps(stage, adam(stage.parameters, recipe.schedule), model.device)

    def ours(count=steps):
        batches = list(torch.randint(len(train), (count, BATCH)).numpy())
        return seconds(lambda: list(loop.epoch(batches))) / count

    ours(100 if name == "csrm" else 1)  # Fills its memory.
    typical = np.linspace(0, len(train) - 1, BATCH).astype(int)
    clocks = {"step": ours, "products": needed_products(model, stage.batch(typical))}
    with recbole(PEERS[name], train) if beside_peer else nullcontext() as peer:
        clocks |= {"recbole": partial(peer, steps // 2)} if peer else {}
        turns = [{key: clock() for key, clock in clocks.items()} for _ in range(ROUNDS + 1)][1:]
    times = {f"{key}_ms": 1e3 * statistics.median(turn[key] for turn in turns) for key in clocks}
    ratios = {"over_products": times["step_ms"] / times["products_ms"]}
    return times | ratios | ({"speed_up": times["recbole_ms"] / times["step_ms"]} if peer else {})


def cells():
    for name in *PEERS, *OTHERS:
        peer = name in PEERS and "RECBOLE_PYTHON" in os.environ
        steps = 3 if name in ("tagnn", "cotrec") else 32
        yield Cell(
            f"step_{name}", training_step, {"name": name, "steps": steps, "beside_peer": peer}
        )


if __name__ == "__main__":
    command({"speed": cells}, figures, __doc__)()
