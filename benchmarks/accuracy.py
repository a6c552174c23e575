"""Accuracy on the benchmarks of both papers.

`validation` compares epochs and the two contrastive losses, and reads no test data.
`test` runs the recipes as they stand.
"""

from common import command, percentages

from sessiongraph.benchmark import accuracy_cell

LONGEST = {"tmall": 5, "retailrocket": 7, "diginetica": 7}  # The epochs that validation compares.


def validation_cells():
    for data, epochs in LONGEST.items():
        for negatives in ("batch", "centroids") if data == "tmall" else ("batch",):
            yield accuracy_cell(
                "hearint", data, validate_only=True, epochs=epochs, negatives=negatives
            )


def test_cells():
    for data in LONGEST:
        for model in ("popular", "recent", "hearint"):
            yield accuracy_cell(model, data)
    for data in "reddit", "foursquare":
        for model in ("user-popular", "iscon", "iscon-nocontext"):
            yield accuracy_cell(model, data)


def describe(results):
    if "test" in results:
        return [percentages(results["test"])]
    return [f"epoch {e['epoch']}: {percentages(e['validation'])}" for e in results["epochs"]]


if __name__ == "__main__":
    command({"test": test_cells, "validation": validation_cells}, describe, __doc__)()
