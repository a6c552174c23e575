"""Numbers for a few items of each example."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import prange
from numpy.typing import ArrayLike

from sessiongraph.data.sessions import UNKNOWN, Integers, ranges
from sessiongraph.jit import kernel, parallel_kernel
from sessiongraph.ops.dispatch import Array
from sessiongraph.ops.ranking import select_best


@dataclass(frozen=True)
class Tally:
    """Example ``e`` has the items ``item[start[e]:stop[e]]``, each with a row of ``value``."""

    start: Integers
    stop: Integers
    item: Integers
    value: Array

    @classmethod
    def of(cls, ptr: Integers, item: Integers, *columns: ArrayLike) -> Self:
        """The entries between these offsets. An example may have an item several times."""
        return cls(ptr[:-1], ptr[1:], item, as_columns(*columns))

    def at(self, candidates: Integers) -> Array:
        """Each column's sum for each example's candidates, as columns x examples x candidates."""
        return _sums_at(self.start, self.stop, self.item, self.value, candidates)

    def best(self, count: int, column: int = 0) -> Integers:
        """The items with the highest values above zero, best first, and then ``UNKNOWN``."""
        return _best(self.start, self.stop, self.item, self.value, column, count)

    def entries(self) -> tuple[Integers, Integers, Array]:
        """The example, the item and the values of every entry."""
        lengths = self.stop - self.start
        used = ranges(self.start, lengths)
        return np.arange(len(lengths)).repeat(lengths), self.item[used], self.value[used]


def as_columns(*columns: ArrayLike) -> Array:
    """A float32 matrix with these columns. A number fills a whole column."""
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32, casting="unsafe")


@kernel
def new_table(entries: int) -> Array:
    """A hash table that numbers up to so many keys. It stays in the cache, as an array over the
    whole catalogue would not."""
    size = 4
    while size < 2 * entries:
        size *= 2
    return np.full((size, 2), UNKNOWN, np.int32)


@kernel
def number_of(table: Array, key: int, if_new: int) -> int:
    """The key's number. A new key gets ``if_new``, unless that is ``UNKNOWN``."""
    mask = len(table) - 1
    slot = (key * 0x9E3779B1 >> 16) & mask
    while table[slot, 0] != key:
        if table[slot, 1] == UNKNOWN:
            if if_new != UNKNOWN:
                table[slot, 0], table[slot, 1] = key, if_new
            return if_new
        slot = (slot + 1) & mask
    return table[slot, 1]


@parallel_kernel
def _sums_at(
    start: Integers, stop: Integers, item: Integers, value: Array, candidates: Integers
) -> Array:
    rows, count = candidates.shape
    sums = np.zeros((value.shape[1], rows, count), np.float32)
    for row in prange(rows):
        table = new_table(4 * count)  # Most searches miss, and end sooner in a sparse table.
        for place in range(count):
            if candidates[row, place] != UNKNOWN:
                number_of(table, candidates[row, place], place)
        for entry in range(start[row], stop[row]):
            place = number_of(table, item[entry], UNKNOWN)
            if place != UNKNOWN:
                for column in range(len(sums)):
                    sums[column, row, place] += value[entry, column]
    return sums


@parallel_kernel
def _best(
    start: Integers, stop: Integers, item: Integers, value: Array, column: int, count: int
) -> Integers:
    best = np.empty((len(start), count), np.int64)
    for row in prange(len(start)):
        chosen = highest(value[start[row] : stop[row], column].copy(), count)
        for place in range(count):
            best[row, place] = item[start[row] + chosen[place]] if place < len(chosen) else UNKNOWN
    return best


@kernel
def highest(values: Array, count: int) -> Integers:
    """The places of up to ``count`` values above zero, highest first. Ties keep their order."""
    count = min(count, len(values))
    best, places = np.empty(count, np.float32), np.empty(count, np.int64)
    if count:
        select_best(values, best, places)
    while count and best[count - 1] <= 0:
        count -= 1
    return places[:count]
