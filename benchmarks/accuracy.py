"""Accuracy on the three benchmarks of the HearInt paper.

python benchmarks/accuracy.py validation   # chooses epochs and the contrastive form; no test data
python benchmarks/accuracy.py test         # the recipes as they stand
"""

import fnmatch
from pathlib import Path

import click

from sessiongraph.benchmark import accuracy_cell, run_cells

RESULTS = Path(__file__).parent / "results"
LONGEST = {"tmall": 5, "retailrocket": 7, "diginetica": 7}  # The epochs that validation compares.


def validation_cells():
    for data, epochs in LONGEST.items():
        for negatives in ("batch", "centroids"):
            yield accuracy_cell(
                "hearint", data, validate_only=True, epochs=epochs, negatives=negatives
            )


def test_cells():
    for data in LONGEST:
        for model in ("popular", "recent", "hearint"):
            yield accuracy_cell(model, data)


def describe(metrics):
    return "  ".join(f"{n} {100 * metrics[n]:.2f}" for n in ("recall@20", "mrr@20", "ndcg@20"))


@click.command(help=__doc__.partition("\n")[0])
@click.argument("part", type=click.Choice(["validation", "test"]))
@click.option("--only", default="*", help="A wildcard pattern for the cells' names.")
@click.option("--rerun", is_flag=True, help="Measure again what already has a record.")
def main(part, only, rerun):
    cells = validation_cells() if part == "validation" else test_cells()
    chosen = [cell for cell in cells if fnmatch.fnmatch(cell.name, only)]
    for record in run_cells(chosen, RESULTS / part, rerun=rerun):
        print(f"{record.name}: {record.peak_memory_gib} GiB")
        if part == "test":
            print(f"  {describe(record.results['test'])}", flush=True)
            continue
        for epoch in record.results["epochs"]:
            print(f"  epoch {epoch['epoch']}: {describe(epoch['validation'])}", flush=True)


if __name__ == "__main__":
    main()
