"""Datasets by name."""

from sessiongraph.data import Split
from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.benchmarks import Diginetica, RetailRocket, Tmall
from sessiongraph.datasets.demo import Demo
from sessiongraph.datasets.user_logs import Foursquare, GowallaSmall, LastFMSmall, Reddit
from sessiongraph.errors import unknown_name

DATASETS: dict[str, type[SessionDataset]] = {
    dataset.name: dataset
    for dataset in (
        Demo,
        Tmall,
        Diginetica,
        RetailRocket,
        Reddit,
        Foursquare,
        LastFMSmall,
        GowallaSmall,
    )
}


def load_split(name: str, *, test: bool = True) -> Split:
    """A named dataset's examples. With ``test=False`` its test part is left unread."""
    if name not in DATASETS:
        raise unknown_name("dataset", name, DATASETS)
    train, tested = DATASETS[name](split="train"), None
    if test:
        tested = DATASETS[name](split="test").examples
        tested = tested if train.by_user else tested.after(train.sessions)
    return Split(name, train.examples, tested, train.validation)
