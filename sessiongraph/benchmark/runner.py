"""Runs benchmark cells, and keeps a record of each."""

import functools
import json
import math
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import psutil
import torch

from sessiongraph import plugins
from sessiongraph.benchmark.record import Record, current_commit
from sessiongraph.files import open_atomically

# A new interpreter, unlike multiprocessing's, does not run the caller's script again.
_WORKER = "from sessiongraph.benchmark.runner import work; work()"
_CIRCUMSTANCES = "device", "max_minutes"


@dataclass(frozen=True)
class Cell:
    """One measurement.

    Attributes:
        name: The name of its record's file.
        measure: Takes ``seed`` and the settings as keywords, and returns its results as a
            dictionary that JSON can hold. NumPy arrays in it go into a file beside the record.
        settings: What the results depend on, apart from the seed and the inputs.
        seed: For its random numbers.
        inputs: A hash of each file that they depend on.
    """

    name: str
    measure: Callable[..., dict[str, Any]]
    settings: dict[str, Any]
    seed: int = 0
    inputs: dict[str, str] = field(default_factory=dict)

    def record_in(self, folder: Path) -> Record | None:
        """Its record, if there is one that still holds. Its device and time limit may differ."""
        try:
            record = Record.load(folder / f"{self.name}.json")
        except (FileNotFoundError, ValueError, TypeError):
            return None
        ours, theirs = ((x.seed, x.inputs, _decisive(x.settings)) for x in (self, record))
        return record if ours == theirs else None

    def final_record_in(self, folder: Path) -> Record | None:
        """The same, unless a shorter time limit than its own cut that run short."""
        record = self.record_in(folder)
        if record is None or "cut_short" not in record.results:
            return record
        ours = self.settings.get("max_minutes") or math.inf
        return record if ours <= record.settings["max_minutes"] else None

    def arrays_in(self, folder: Path) -> Path:
        return folder / f"{self.name}.npz"


@dataclass(frozen=True)
class Failure:
    """A cell that gave no record, and the file that says why."""

    name: str
    log: Path

    def __str__(self) -> str:
        cause = self.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        return f"{self.name} failed: {cause} (see {self.log})"


class _WorkerError(Exception):
    """What a cell's process wrote before it failed."""


def run_cells(
    cells: Iterable[Cell], folder: Path, *, rerun: bool = False, jobs: int = 1
) -> Iterator[Record | Failure]:
    """Yields each cell's record as it comes, and saves it in ``folder``.

    Args:
        cells: What to measure. A cell whose record still holds is not run again.
        folder: Where the records are.
        rerun: Run every cell.
        jobs: How many run at once, each in a new process, so that its crash and its peak memory
            are its own. With 0 they run in this one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    waiting = []
    for cell in {cell.name: cell for cell in cells}.values():
        if not rerun and (record := cell.final_record_in(folder)):
            yield record
        else:
            waiting.append(cell)
    if jobs == 0:
        yield from (_attempt(cell, folder, functools.partial(_measure, jobs=0)) for cell in waiting)
        return
    pool, run = ThreadPoolExecutor(jobs), functools.partial(_run_apart, jobs=jobs)
    try:
        for done in as_completed([pool.submit(_attempt, cell, folder, run) for cell in waiting]):
            yield done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def work() -> None:
    """A cell's process. It reads the plugins, and then what it is to do, from standard input."""
    for path in cloudpickle.load(sys.stdin.buffer):
        plugins.import_plugin(path)
    _measure(*cloudpickle.load(sys.stdin.buffer))


def _attempt(cell: Cell, folder: Path, run: Callable[[Cell, Path], None]) -> Record | Failure:
    log = folder / f"{cell.name}.log"
    try:
        run(cell, folder)
    except Exception as error:
        cause = str(error) if isinstance(error, _WorkerError) else traceback.format_exc()
        log.write_text(cause, "utf-8")
        return Failure(cell.name, log)
    log.unlink(missing_ok=True)
    return Record.load(folder / f"{cell.name}.json")


def _run_apart(cell: Cell, folder: Path, jobs: int) -> None:
    shared = {"PYTHONPATH": os.pathsep.join(sys.path)}
    shared["OMP_NUM_THREADS"] = str(max(torch.get_num_threads() // jobs, 1))
    task = cloudpickle.dumps(plugins.imported) + cloudpickle.dumps((cell, folder, jobs))
    line, environment = [sys.executable, "-c", _WORKER], os.environ | shared
    done = subprocess.run(line, input=task, env=environment, capture_output=True, check=False)
    output = done.stderr.decode(errors="replace")
    if done.returncode < 0:
        output += f"\nIt was ended by signal {-done.returncode}, perhaps for lack of memory."
    if done.returncode:
        raise _WorkerError(output or f"It ended with status {done.returncode}.")


def _measure(cell: Cell, folder: Path, jobs: int) -> None:
    commit = current_commit()  # First, since the checkout may move on during a long run.
    results = cell.measure(seed=cell.seed, **cell.settings)
    arrays = {name: results.pop(name) for name, x in [*results.items()] if type(x) is np.ndarray}
    peak_gib = round(_peak_memory() / 2**30, 3)
    record = Record(
        cell.name, cell.settings, cell.seed, results, peak_gib, commit, cell.inputs, jobs
    )
    if arrays:
        with open_atomically(cell.arrays_in(folder)) as file:
            np.savez_compressed(file, **arrays)
    record.save(folder / f"{cell.name}.json")


def _decisive(settings: dict[str, Any]) -> Any:
    """As JSON holds them. One that is ``None`` equals one that did not exist yet."""
    kept = {name: x for name, x in settings.items() if x is not None and name not in _CIRCUMSTANCES}
    return json.loads(json.dumps(kept))


def _peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
