"""Datasets by name."""

from sessiongraph.data import Split
from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.benchmarks import Diginetica, RetailRocket, Tmall
from sessiongraph.datasets.demo import Demo
from sessiongraph.errors import unknown_name

DATASETS: dict[str, type[SessionDataset]] = {
    dataset.name: dataset for dataset in (Demo, Tmall, Diginetica, RetailRocket)
}


def load_split(name: str, *, test: bool = True) -> Split:
    """A named dataset's examples. With ``test=False`` its test part is left unread."""
    if name not in DATASETS:
        raise unknown_name("dataset", name, DATASETS)
    dataset = DATASETS[name]
    train = dataset(split="train").examples
    return Split(name, train, dataset(split="test").examples if test else None)
