"""64-bit hashes that stand for session ids, user ids and events.

Saved models hold them, so they must never change.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from sessiongraph.data.sessions import ANONYMOUS, Integers
from sessiongraph.data.vocabulary import id_text
from sessiongraph.jit import kernel


def text_keys(column: pa.Array | pa.ChunkedArray) -> Integers:
    """The key of each id's text."""
    keys = [np.zeros(0, np.int64)]
    for chunk in pa.chunked_array(column.cast(pa.large_string())).chunks:
        _, offsets, content = chunk.buffers()
        ends = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
        keys.append(_hash_texts(np.frombuffer(content or b"", np.uint8), ends))
    return np.concatenate(keys)


def id_keys(ids: Iterable[object]) -> Integers:
    """The key of each id, of any type. ``None`` is anonymous."""
    texts = pa.array([None if value is None else id_text(value) for value in ids], pa.string())
    return np.where(texts.is_null(), ANONYMOUS, text_keys(texts))


def combined(first: Integers, *others: Integers | None) -> Integers:
    """One key for each row of these columns."""
    for other in others:
        if other is not None:
            first = _scramble(first) ^ other
    return _scramble(first)


def numbered(keys: Integers) -> Integers:
    """Keys that tell equal ones apart, as the first, the second and so on."""
    return combined(keys, pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy())


def _scramble(keys: Integers) -> Integers:
    """The output function of SplitMix64."""
    bits = keys.view(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits ^ bits >> np.uint64(31)).view(np.int64)


@kernel
def _hash_texts(content: NDArray[Any], ends: Integers) -> Integers:
    """FNV-1a."""
    keys = np.empty(len(ends) - 1, np.uint64)
    for row in range(len(keys)):
        key = np.uint64(0xCBF29CE484222325)
        for offset in range(ends[row], ends[row + 1]):
            key = (key ^ np.uint64(content[offset])) * np.uint64(0x100000001B3)
        keys[row] = key
    return keys.view(np.int64)
