"""PyG datasets for the named benchmarks and the generated demo."""

from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.benchmarks import Diginetica, RetailRocket, Tmall
from sessiongraph.datasets.demo import Demo
from sessiongraph.datasets.registry import DATASETS, load_split
from sessiongraph.datasets.user_logs import Foursquare, GowallaSmall, LastFMSmall, Reddit

__all__ = [
    "DATASETS",
    "Demo",
    "Diginetica",
    "Foursquare",
    "GowallaSmall",
    "LastFMSmall",
    "Reddit",
    "RetailRocket",
    "SessionDataset",
    "Tmall",
    "load_split",
]
