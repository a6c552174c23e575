"""What the benchmark scripts share."""

import fnmatch
import statistics
import time
from pathlib import Path

import click

from sessiongraph.benchmark import Failure, run_cells

RESULTS = Path(__file__).parent / "results"


def command(groups, describe, summary):
    """A command that runs a group of cells, keeps their records and prints their results.

    ``groups`` has, for each folder in ``results``, a function that yields its cells.
    """

    @click.command(help=summary)
    @click.argument("group", type=click.Choice(list(groups)), default=next(iter(groups)))
    @click.option("--only", default="*", help="A wildcard pattern for the cells' names.")
    @click.option("--rerun", is_flag=True, help="Measure again what already has a record.")
    def main(group, only, rerun):
        cells = [cell for cell in groups[group]() if fnmatch.fnmatch(cell.name, only)]
        for record in run_cells(cells, RESULTS / group, rerun=rerun):
            if isinstance(record, Failure):
                raise click.ClickException(str(record))
            print(f"{record.name} ({record.peak_memory_gib} GiB)")
            for line in describe(record.results):
                print(f"  {line}", flush=True)

    return main


def percentages(metrics):
    return "  ".join(
        f"{n} {100 * metrics[n]:.2f}"
        for n in ("recall@20", "mrr@20", "ndcg@20", "mrr", "recall@10")
    )


def figures(results):
    return (f"{name}: {value:.4g}" for name, value in results.items() if isinstance(value, float))


def seconds(function, calls=1):
    """The mean wall time of a call."""
    started = time.perf_counter()
    for _ in range(calls):
        function()
    return (time.perf_counter() - started) / calls


def take_turns(functions, rounds, calls=1):
    """Each function's median seconds. Taking turns gives all of them the same share of noise."""
    times = {name: [] for name in functions}
    for _ in range(rounds + 1):
        for name, function in functions.items():
            times[name].append(seconds(function, calls))
    return {name: statistics.median(values[1:]) for name, values in times.items()}
