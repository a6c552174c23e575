"""HearInt's epochs and its two contrastive losses, on validation. It reads no test data."""

from common import command, percentages

from sessiongraph.benchmark import accuracy_cell

LONGEST = {"tmall": 5, "retailrocket": 7, "diginetica": 7}  # The epochs that validation compares.


def validation_cells():
    for data, epochs in LONGEST.items():
        for negatives in ("batch", "centroids") if data == "tmall" else ("batch",):
            yield accuracy_cell(
                "hearint", data, validate_only=True, epochs=epochs, negatives=negatives
            )


def describe(results):
    return [f"epoch {e['epoch']}: {percentages(e['validation'])}" for e in results["epochs"]]


if __name__ == "__main__":
    command({"validation": validation_cells}, describe, __doc__)()
