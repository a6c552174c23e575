"""Benchmarks that are published as pickled lists, in the layout that SR-GNN introduced."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import numpy as np

from sessiongraph.data import Examples, Sessions
from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.download import RemoteFile
from sessiongraph.files import write_atomically

_CACHE_VERSION = 1  # Raise it when `process` changes what it makes of a file.


class PickledDataset(SessionDataset):
    """Its training file lists sessions. Its test file lists prefixes and their labels."""

    files: ClassVar[dict[str, RemoteFile]]
    test_columns: ClassVar[tuple[int, int]] = (0, 1)  # Where the prefixes and the labels are.
    min_length: ClassVar[int] = 1  # The shortest prefix that is an example.

    @property
    def raw_file_names(self) -> str:
        return self.files[self.split].name

    @property
    def processed_file_names(self) -> str:
        return f"{self.split}-{self.files[self.split].sha256[:12]}-v{_CACHE_VERSION}.npz"

    def download(self) -> None:
        self.files[self.split].download(self.name, Path(self.raw_paths[0]))

    def process(self) -> None:
        lists = load_plain_pickle(self.files[self.split].read(Path(self.raw_paths[0])))
        if self.split == "test":
            lists = _whole_sessions(*(lists[column] for column in self.test_columns))
        sessions = Sessions.from_lists(lists)
        cache = io.BytesIO()
        np.savez(cache, item=sessions.item - 1, ptr=sessions.ptr)  # The files count from 1.
        write_atomically(Path(self.processed_paths[0]), cache.getvalue())

    def load(self) -> Examples:
        try:
            return self._read_cache()
        except (zipfile.BadZipFile, EOFError, ValueError):
            self.process()
            return self._read_cache()

    def _read_cache(self) -> Examples:
        with Path(self.processed_paths[0]).open("rb") as file, np.load(file) as arrays:
            sessions = Sessions(arrays["item"], arrays["ptr"])
        return Examples.from_sessions(sessions, min_length=self.min_length)


def load_plain_pickle(content: bytes) -> Any:
    """Unpickles lists and numbers, and refuses anything that could run code."""
    return _PlainUnpickler(io.BytesIO(content)).load()


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(
            f"A dataset holds only lists and numbers, not {module}.{name}."
        )


def _whole_sessions(prefixes: list[list[int]], labels: list[int]) -> list[list[int]]:
    """A session's rows follow one another, longest first, so its first row holds all of it."""
    rows = ([*prefix, label] for prefix, label in zip(prefixes, labels, strict=True))
    return [row for row, above in zip(rows, [[], *prefixes], strict=False) if row != above]
