"""What all named datasets share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np
import platformdirs
import pyarrow as pa
from torch_geometric.data import Batch, Dataset

from sessiongraph.data import Examples, SessionData, Sessions, collate
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.data.events import Events
from sessiongraph.data.keys import combined, id_keys
from sessiongraph.data.log import Log, LogOptions
from sessiongraph.data.sessionise import Clicks
from sessiongraph.data.sessions import Flags
from sessiongraph.data.vocabulary import Vocabulary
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
    by_user: ClassVar[bool] = False  # Whether it follows the protocol of `--split user`.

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
        self._examples = self.load()

    def load(self) -> Examples:
        """The examples of this part."""
        raise NotImplementedError

    @property
    def validation(self) -> Flags | None:
        """Which clicks of the training part are for validation, if the dataset has a rule."""
        return None

    @property
    def as_log(self) -> Log:
        """This part as a log, with the items numbered from 1, as in the published files."""
        sessions, rows = self.sessions, np.arange(len(self.sessions.item))
        session = sessions.click_session
        salt = id_keys([f"{self.name} {self.split}"])  # Its sessions are no other log's.
        user = None if sessions.user is None else sessions.user[session]
        items = Vocabulary(list(range(1, self.num_items + 1)))
        events = Events(items, sessions.item, combined(session, salt), user, sessions.time)
        ids, labelled = {"session": pa.chunked_array([session])}, np.isin(rows, self._examples.stop)
        return Log(events, Clicks(sessions, rows), ids, LogOptions(), [], labelled)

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
