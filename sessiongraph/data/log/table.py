"""One file or frame, before its cells are given a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sessiongraph.data.sessions import Flags, Integers


@dataclass
class Table:
    """Cells, and what is needed to tell the user where one is.

    Attributes:
        source: What messages call it.
        cells: Its columns. In a file with no header they are named by number.
        row: The number that the user knows each row by.
        has_header: Whether the names came from the source.
        notes: What the summary should say about it.
    """

    source: str
    cells: pa.Table
    row: Integers
    has_header: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return self.cells.column_names

    def keep(self, flags: Flags) -> None:
        """Drops the other rows."""
        if not flags.all():
            self.cells, self.row = self.cells.filter(flags), self.row[flags]

    def place(self, flags: Flags, columns: Sequence[int]) -> str:
        """Names the first flagged row, and these columns."""
        names = " and ".join(repr(self.names[column]) for column in columns)
        return f"{self.source}, row {self.row[np.argmax(flags)]}, column {names}"

    def listing(self) -> str:
        """Each column, with a sample."""
        return list_columns(self.names, [column[:3].to_pylist() for column in self.cells.columns])


def match_across_lines(text: pa.ChunkedArray, pattern: str) -> Flags:
    """Which cells match a pattern that needs a line break. It is quick where there is none."""
    contents = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in text.chunks)
    if all(content.min(initial=255) > ord("\r") for content in contents):
        return np.zeros(len(text), np.bool_)
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def list_columns(names: Sequence[str], samples: Sequence[Sequence[object]]) -> str:
    """Lines for a message. ``repr`` keeps control characters away from the terminal."""
    return "".join(
        f"\n  {name!r}: {', '.join(_brief(value) for value in sample)}"
        for name, sample in zip(names, samples, strict=True)
    )


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
