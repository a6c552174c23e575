"""Users' own item ids, and the numbers that models know them by."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from sessiongraph.data.sessions import UNKNOWN, Integers


def id_text(value: object) -> str:
    """What an id is compared by. So ``7`` and ``"7"`` are one id, and ``"007"`` is another."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Item number ``n`` has the id ``ids[n]``, which is text or a whole number."""

    ids: list[str] | list[int]

    def __len__(self) -> int:
        return len(self.ids)

    def encode(self, ids: Iterable[object]) -> Integers:
        """The number of each id, or ``UNKNOWN``."""
        numbers = self._numbers
        return np.fromiter((numbers.get(id_text(value), UNKNOWN) for value in ids), np.int64)

    def decode(self, numbers: Integers) -> Any:
        """The ids, as a column for a DataFrame."""
        return self._column.take(numbers)

    def select(self, numbers: Integers) -> Self:
        """These items, numbered in this order."""
        return type(self)(self.decode(numbers).tolist())

    def extended(self, other: Self) -> Self:
        """These items, then those of ``other`` that are new."""
        new = [id_text(value) for value in other.ids if id_text(value) not in self._numbers]
        if isinstance(self.ids[0], int) and all(map(_is_plain_number, new)):
            return type(self)([*map(int, self._numbers), *map(int, new)])
        return type(self)([*self._numbers, *new])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {id_text(value): number for number, value in enumerate(self.ids)}

    @cached_property
    def _column(self) -> Any:
        index = pd.Index(self.ids)
        return index.to_numpy() if index.dtype.kind in "iu" else index.array


def _is_plain_number(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and str(int(text)) == text
