"""Runs benchmark cells one by one, and keeps a record of each."""

import json
import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from sessiongraph.benchmark.record import Record, current_commit


@dataclass(frozen=True)
class Cell:
    """One measurement.

    Attributes:
        name: The name of its record's file.
        measure: A module-level function. It takes ``seed`` and the settings as keywords, and
            returns its results as a dictionary that JSON can hold.
        settings: Everything but the seed that the results depend on.
        seed: For its random numbers.
    """

    name: str
    measure: Callable[..., dict[str, Any]]
    settings: dict[str, Any]
    seed: int = 0


def run_cells(cells: Iterable[Cell], folder: Path, *, rerun: bool = False) -> Iterator[Record]:
    """Yields each cell's record, and saves it in ``folder``.

    A cell runs in a new process, so that its peak memory is its own. One that already has a record
    with the same settings and seed is not run again, unless ``rerun`` is set.
    """
    for cell in cells:
        path = folder / f"{cell.name}.json"
        if rerun or not (path.exists() and _is_record_of(Record.load(path), cell)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                process.submit(_measure, cell).result().save(path)
        yield Record.load(path)


def _is_record_of(record: Record, cell: Cell) -> bool:
    return record.seed == cell.seed and record.settings == json.loads(json.dumps(cell.settings))


def _measure(cell: Cell) -> Record:
    commit = current_commit()  # First, since the checkout may move on during a long run.
    results = cell.measure(seed=cell.seed, **cell.settings)
    peak_gib = round(_peak_memory() / 2**30, 3)
    return Record(cell.name, cell.settings, cell.seed, results, peak_gib, commit)


def _peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
