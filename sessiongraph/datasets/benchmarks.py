"""The three benchmarks of the HearInt paper. Their terms are in ``docs/datasets.md``."""

from typing import ClassVar

from sessiongraph.datasets.download import GITHUB, RemoteFile
from sessiongraph.datasets.pickled import PickledDataset

_GCE_GNN = f"{GITHUB}/CCIIPLab/GCE-GNN/212575302e42d64b8cf0b9ffe1b71b0db398d5be/datasets"
_CGENET = f"{GITHUB}/MSJeinlong/CGENet/361cab1829696845656c0b3727a837ff7e1d6991/datasets"


class Tmall(PickledDataset):
    r"""Shopping logs from Alibaba's IJCAI-15 contest, as prepared for GCE-GNN (Wang et al., 2020).

    It has 351,268 training examples, 25,898 test examples and 40,727 items. The arguments are
    those of :class:`SessionDataset`.
    """

    name = "tmall"
    description = "Shopping logs from Alibaba's IJCAI-15 contest"
    num_items = 40_727
    files: ClassVar = {
        "train": RemoteFile(
            f"{_GCE_GNN}/Tmall/all_train_seq.txt",
            "40219a3222bc575e7061bd665c6dcaa4af3c37a8f8975868689ae0375b765d9c",
        ),
        "test": RemoteFile(
            f"{_GCE_GNN}/Tmall/test.txt",
            "7813a743324943488c37efa35b511ec649dfcd7697f28f33dcb3d18420d3da5d",
        ),
    }


class Diginetica(PickledDataset):
    r"""Product views from DIGINETICA's CIKM Cup 2016, as prepared for SR-GNN (Wu et al., 2019).

    It has 719,470 training examples, 60,858 test examples and 43,097 items. The arguments are
    those of :class:`SessionDataset`.
    """

    name = "diginetica"
    description = "Product views from DIGINETICA's CIKM Cup 2016"
    num_items = 43_097
    files: ClassVar = {
        "train": RemoteFile(
            f"{_GCE_GNN}/diginetica/all_train_seq.txt",
            "55694865221c682aaa9df6cd5a4ddccff5de902334df5605c5767ee464e11365",
        ),
        "test": RemoteFile(
            f"{_GCE_GNN}/diginetica/test.txt",
            "b2b81f9cb22feb2174feeb3e678b9de5e41ff1653bf23cdaf9046e5404f002ff",
        ),
    }


class RetailRocket(PickledDataset):
    r"""Browsing logs that Retail Rocket published on Kaggle.

    Only prefixes of two or more clicks are examples. It has 433,648 training examples, 15,132 test
    examples and 36,968 items. The arguments are those of :class:`SessionDataset`.
    """

    name = "retailrocket"
    description = "Browsing logs from Retail Rocket's Kaggle dataset"
    num_items = 36_968
    min_length = 2
    test_columns = (1, 2)
    files: ClassVar = {
        "train": RemoteFile(
            f"{_CGENET}/retailrocket/all_train_seq.txt",
            "f0fc2bed6f2523a4fce2fe75a14f4788865c0461afead1566ba51273438908a4",
        ),
        "test": RemoteFile(
            f"{_CGENET}/retailrocket/test.txt",
            "cbbf1693a3c548390177a56227fe119b93b51cd90445c9224fe52ce50e32a400",
        ),
    }
