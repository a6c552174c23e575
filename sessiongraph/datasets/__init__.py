"""PyG datasets for the named benchmarks and the generated demo."""

from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.benchmarks import Diginetica, RetailRocket, Tmall
from sessiongraph.datasets.demo import Demo
from sessiongraph.datasets.registry import DATASETS, load_split

__all__ = [
    "DATASETS",
    "Demo",
    "Diginetica",
    "RetailRocket",
    "SessionDataset",
    "Tmall",
    "load_split",
]
