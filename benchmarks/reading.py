"""Reading and sessionising a CSV log, beside pyarrow's bare read, id encoding and sort."""

import multiprocessing
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from common import command, figures, take_turns
from pyarrow import csv

from sessiongraph.benchmark import Cell
from sessiongraph.data.log import read_log
from sessiongraph.data.log.summary import summarise

SMALL, LARGE = 1_000_000, 10_000_000


def write_log(path, events, seed):
    """Interleaved sessions of about five clicks, in time order, with text ids and ISO times."""
    random = np.random.default_rng(seed)
    session = np.sort(random.integers(events // 5, size=events))
    millisecond = 1_700_000_000_000 + 1000 * session + random.integers(600_000, size=events)
    item = (events // 50 * random.random(events) ** 3).astype(np.int64)
    columns = {
        "session_id": pc.binary_join_element_wise("s", pa.array(session).cast(pa.string()), ""),
        "item_id": pc.binary_join_element_wise("sku-", pa.array(item).cast(pa.string()), ""),
        "timestamp": pa.array(millisecond, pa.timestamp("ms")),
    }
    rows = pa.table(columns).take(np.argsort(millisecond))
    csv.write_csv(rows, path, csv.WriteOptions(quoting_style="none"))


def bare(path):
    table = csv.read_csv(path)
    ids = {
        n: table[n].dictionary_encode().combine_chunks().indices for n in ("session_id", "item_id")
    }
    pa.table(ids | {"time": table["timestamp"]}).sort_by(
        [("session_id", "ascending"), ("time", "ascending")]
    )


def ours(path):
    summarise(read_log(path))


def reading(seed):
    with tempfile.TemporaryDirectory() as folder:
        paths = {events: Path(folder, f"{events}.csv") for events in (SMALL, LARGE)}
        for size, path in paths.items():  # In another process, so that it is not our memory.
            writer = multiprocessing.get_context("fork").Process(
                None, write_log, args=(path, size, seed)
            )
            writer.start()
            writer.join()
        functions = {
            "1m_s": partial(ours, paths[SMALL]),
            "10m_s": partial(ours, paths[LARGE]),
            "bare_10m_s": partial(bare, paths[LARGE]),
        }
        times = take_turns(functions, rounds=9)
    return times | {
        "10m_over_1m": times["10m_s"] / times["1m_s"],
        "over_bare": times["10m_s"] / times["bare_10m_s"],
    }


def cells():
    yield Cell("reading", reading, {})


if __name__ == "__main__":
    command({"speed": cells}, figures, __doc__)()
