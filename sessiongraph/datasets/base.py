"""What all named datasets share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np
import platformdirs
from torch_geometric.data import Batch, Dataset

from sessiongraph.data import Examples, SessionData, Sessions, collate
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import unknown_name

SPLITS = ("train", "test")


def data_folder() -> Path:
    """Where datasets are kept: ``SESSIONGRAPH_DATA``, or else the user's cache folder."""
    folder = os.environ.get("SESSIONGRAPH_DATA") or platformdirs.user_cache_dir("sessiongraph")
    return Path(folder).expanduser()


class SessionDataset(Dataset):
    r"""One part of a dataset, as a :class:`~sessiongraph.data.SessionData` for each example.

    Args:
        root (str, optional): The folder that holds a subfolder for each dataset.
            (default: ``SESSIONGRAPH_DATA``, or else the user's cache folder)
        split (str, optional): ``"train"`` or ``"test"``. (default: :obj:`"train"`)
        transform (callable, optional): Applied to each example or batch when it is asked for,
            such as :class:`~sessiongraph.transforms.DirectionGraph`. (default: :obj:`None`)
        max_length (int, optional): How many of its latest clicks an example sees.
            (default: :obj:`50`)
    """

    name: ClassVar[str]
    description: ClassVar[str]
    num_items: ClassVar[int]
    min_length: ClassVar[int] = 1  # The shortest prefix that is an example.

    def __init__(
        self,
        root: str | Path | None = None,
        split: str = "train",
        transform: Callable[[SessionData], SessionData] | None = None,
        *,
        max_length: int = MAX_LENGTH,
    ) -> None:
        if split not in SPLITS:
            raise unknown_name("split", split, SPLITS)
        self.split = split
        self.max_length = max_length
        super().__init__(str(Path(root or data_folder()) / self.name), transform, log=False)
        self._examples = Examples.from_sessions(self.load(), min_length=self.min_length)

    def load(self) -> Sessions:
        """The sessions of this part."""
        raise NotImplementedError

    @property
    def sessions(self) -> Sessions:
        """All the sessions of this part, oldest first."""
        return self._examples.sessions

    @property
    def examples(self) -> Examples:
        """The examples as flat arrays, after any slicing or shuffling of the dataset."""
        if self._indices is None:
            return self._examples
        return self._examples[np.asarray(self._indices, dtype=np.int64)]

    def collate(self) -> Batch:
        """All the examples as one batch, built in one call. Use it on a slice of the dataset."""
        batch = collate(self.examples, self.max_length)
        return batch if self.transform is None else self.transform(batch)

    def len(self) -> int:
        return len(self._examples)

    def get(self, idx: int) -> SessionData:
        return collate(self._examples[np.array([idx])], self.max_length).get_example(0)
