"""The GPU tests, and then the GPU benchmarks. Each record names its card."""

import os
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import click
import torch
import torch.nn.functional as F
from common import command, figures
from torch_geometric import EdgeIndex
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

from sessiongraph.benchmark import Cell
from sessiongraph.datasets import load_split
from sessiongraph.models import HearInt
from sessiongraph.nn import DirectionAwareConv
from sessiongraph.ops import catalogue_cross_entropy, definitions_only, sort_edges
from sessiongraph.training import run_experiment
from sessiongraph.training.devices import deterministic

randn, randint = partial(torch.randn, device="cuda"), partial(torch.randint, device="cuda")


def tests(seed, fast):
    """Those that need a GPU, and the Triton kernels' own, which use one where there is one."""
    chosen = "-k", "cuda or test_triton", "-n", "auto", "--maxprocesses", "12"
    line = [sys.executable, "-m", "pytest", "-q", "--tb=short", *chosen]
    os.environ["SESSIONGRAPH_FAST_GPU"] = str(int(fast))
    run = subprocess.run(line, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(run.stdout)
    torch.cuda.init()
    return {"outcome": run.stdout.splitlines()[-1]}


def milliseconds(function, calls=20):
    function()
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(calls):
        function()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - started) / calls


def there_and_back(function, *leaves):
    return milliseconds(lambda: torch.autograd.grad(function().sum(), leaves))


class ScatterConv(MessagePassing):
    """The same layer as PyG's own are written, on edges in any order."""

    def forward(self, x, edge_index, relation):
        return self.propagate(edge_index, x=x, relation=relation)

    def message(self, x_i, x_j, relation, index, size_i):
        score = F.leaky_relu((x_i * x_j * relation).sum(1), 0.2)
        return softmax(score, index, num_nodes=size_i).unsqueeze(1) * x_j


def attention(seed, nodes, edges, width):
    torch.manual_seed(seed)
    x, conv, plain = (
        randn(nodes, width).requires_grad_(),
        DirectionAwareConv(width).cuda(),
        ScatterConv(),
    )
    edge_index, kind = randint(nodes, (2, edges)), randint(4, (edges,))
    marked, order = EdgeIndex(edge_index).sort_by("col")
    ways = {
        "scatter": lambda: plain(x, edge_index, conv.relation[:, 0].index_select(0, kind)),
        "sorted": partial(conv, x, marked, kind[order]),
        "unsorted": partial(conv, x, edge_index, kind),
    }
    torch.testing.assert_close(ways["scatter"](), ways["sorted"](), rtol=1e-3, atol=1e-3)
    times = {f"{name}_ms": there_and_back(way, x, conv.relation) for name, way in ways.items()}
    with torch.no_grad():
        times |= {f"{name}_forward_ms": milliseconds(way) for name, way in ways.items()}
    return times | {
        "sort_ms": milliseconds(partial(sort_edges, edge_index[1], nodes)),
        "speed_up": times["scatter_ms"] / times["sorted_ms"],
        "speed_up_with_sort": times["scatter_ms"] / times["unsorted_ms"],
    }


def catalogue(seed, queries, items, width):
    query, table = (randn(rows, width).requires_grad_() for rows in (queries, items))
    loss = partial(catalogue_cross_entropy, query, table, randint(items, (queries,)))
    results = {}
    for name, path in {"kernel": nullcontext, "definition": definitions_only}.items():
        torch.cuda.reset_peak_memory_stats()
        with path():
            results[f"{name}_ms"] = there_and_back(
                partial(loss, normalize_table=True), query, table
            )
        results[f"{name}_gib"] = torch.cuda.max_memory_allocated() / 2**30
    return results


def hearint(seed, data):
    """The recipe's whole run. The two slower modes are scaled up from a twentieth of an epoch."""
    split = load_split(data)
    metrics = run_experiment("hearint", split, seed=seed, device="cuda").metrics
    first, *later = (epoch["train_seconds"] for epoch in metrics["epochs"])
    results = {"first_epoch_s": first, "epoch_s": sum(later) / len(later), **metrics["test"]}
    HearInt.replayable = False
    part = type(split)(data, split.train[::20], None)
    for name, mode in {"no_graph": nullcontext, "deterministic": deterministic}.items():
        with mode():
            run = run_experiment("hearint", part, seed=seed, device="cuda", epochs=2)
        results[f"{name}_epoch_s"] = 20 * run.metrics["epochs"][1]["train_seconds"]
    return results


def cells():
    if not torch.cuda.is_available():
        raise click.ClickException("Torch finds no GPU here.")
    os.environ["SESSIONGRAPH_FAST_GPU"] = "1"  # For the cells' processes, whatever the shell says.
    yield Cell("tests_fast", tests, {"fast": True})
    yield Cell("tests_plain", tests, {"fast": False})
    yield Cell("attention", attention, {"nodes": 100_000, "edges": 1_000_000, "width": 100})
    yield Cell("catalogue", catalogue, {"queries": 1024, "items": 100_000, "width": 100})
    yield Cell("hearint_tmall", hearint, {"data": "tmall"})


if __name__ == "__main__":
    command({"gpu": cells}, figures, __doc__)()
