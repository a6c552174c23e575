"""``run_suite``, which the command ``benchmark`` calls."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sessiongraph.benchmark import speed
from sessiongraph.benchmark.cells import accuracy_cell
from sessiongraph.benchmark.report import Report
from sessiongraph.benchmark.runner import Cell, Failure, run_cells
from sessiongraph.benchmark.sources import SMALL_DEMO, DataSource
from sessiongraph.benchmark.suites import SUITES, Row, Suite
from sessiongraph.benchmark.summary import Runs, summarise, tables
from sessiongraph.data.log import LogOptions
from sessiongraph.errors import InputError, check_positive, check_range, unknown_name
from sessiongraph.models import Model, model_entry
from sessiongraph.training import Listener
from sessiongraph.training.devices import find_device
from sessiongraph.training.progress import ProgressBar

Data = Sequence[str | os.PathLike[str]]

_QUICK = {"epochs": 2, "channels": 24, "session_channels": 24, "batch_size": 256, "lr": 0.01}


def run_suite(
    name: str,
    *,
    models: Sequence[str] = (),
    data: Data = (),
    add_models: Sequence[str] = (),
    add_data: Data = (),
    seeds: Sequence[int] = (),
    settings: Mapping[str, Any] | None = None,
    against: str | None = None,
    split: str | None = None,
    quick: bool = False,
    run: bool = True,
    rerun: bool = False,
    jobs: int = 1,
    device: str = "cpu",
    max_minutes: float | None = None,
    out: str | os.PathLike[str] | None = "runs/benchmark",
    records: str | os.PathLike[str] | None = None,
    verbose: bool = True,
    **options: Any,
) -> Report:
    """Runs the cells of a suite that have no record yet, and makes its tables.

    Args:
        name: One of :data:`SUITES`, or ``"speed"``.
        models: Only these. A registered model that the suite lacks gets a row.
        data: Only these datasets or logs.
        add_models: Registered models to add to the suite's.
        add_data: Datasets or logs to add to the suite's.
        seeds: In place of the suite's.
        settings: For every row whose model has them, such as one width and one stopping rule.
        against: The row that all others get a paired test against.
        split: How logs are split, ``"time"`` or ``"user"``. By default it is as in the suite.
        quick: Train small models briefly on a part of the demo, to try the suite out.
        run: With ``False``, only make tables from the records that are there.
        rerun: Also run the cells that have a record.
        jobs: How many cells run at once.
        device: ``"cpu"``, ``"cuda"`` or ``"cuda:N"``.
        max_minutes: Ends a run's training before an epoch that would take it past this time. The
            tables mark such a cell, and it runs again when it is given more time.
        out: The folder for the tables, or ``None`` to write none.
        records: The folder for the records. By default it is ``cells`` in ``out``.
        verbose: Whether progress goes to standard error.
        options: The reader's options, for logs.
    """
    if name not in (*SUITES, "speed"):
        raise unknown_name("suite", name, [*SUITES, "speed"])
    check_range(1, jobs=jobs)
    if max_minutes is not None:
        check_positive(max_minutes=max_minutes)
    find_device(device)
    LogOptions.parse(options)
    listener = ProgressBar() if verbose else Listener()
    folder = Path(records or Path(out or "runs/benchmark", "cells")).expanduser()

    def is_due(cell: Cell) -> bool:
        # A paired test needs each example's rank, and a record can travel without those.
        lacks_ranks = against is not None and not cell.arrays_in(folder).exists()
        return rerun or lacks_ranks or cell.final_record_in(folder) is None

    def carry_out(cells: list[Cell], jobs: int) -> list[Failure]:
        return _run([*filter(is_due, cells)], folder, jobs, listener) if run else []

    if name == "speed":
        if data or add_data or against or settings or max_minutes:
            raise InputError(
                "speed makes its own logs. It takes no --data, --against, --set or --max-minutes."
            )
        cells = speed.cells([*(models or ["auto"]), *add_models], quick, device)
        failures = carry_out(cells, 1)
        report = replace(speed.report(cells, folder), failures=failures)
    else:
        suite = SUITES[name]
        rows = _rows(suite, _listed(models), _listed(add_models), against)
        names = [*(_listed(data) or ([SMALL_DEMO] if quick else suite.data)), *_listed(add_data)]
        sources = _sources(names, split or suite.split, options)
        shared = _shared_settings(rows, dict(settings or {}), quick)
        seeds = list(dict.fromkeys(seeds or suite.seeds[: 2 if quick else None]))
        running = {"device": device, "max_minutes": max_minutes}
        grid = [
            Runs(row, source.name, _cells(row, source, seeds, running | shared[row.model]), folder)
            for source in sources
            for row in rows
            if row.model != "user-popular" or source.train.sessions.user is not None
        ]
        failures = carry_out([cell for runs in grid for cell in runs.cells], 0 if quick else jobs)
        frame = summarise(suite, grid, against)
        changes = "".join(f", {key}={value}" for key, value in (settings or {}).items())
        suite = replace(suite, title=suite.title + ", as a quick trial" * quick + changes)
        report = Report(frame, list(tables(suite, frame, against)), failures)
    if out is not None:
        stem = name + "-quick" * quick
        report.save(Path(out).expanduser(), stem)
        listener.notice(f"Wrote {Path(out, stem)}.md, .csv and .tex.")
    return report


def _run(cells: list[Cell], folder: Path, jobs: int, listener: Listener) -> list[Failure]:
    total, failures = len({cell.name for cell in cells}), []
    listener.notice(f"Cells to run: {total}. Each is kept in {folder} as soon as it is done.")
    for number, outcome in enumerate(run_cells(cells, folder, rerun=True, jobs=jobs), 1):
        if isinstance(outcome, Failure):
            failures.append(outcome)
        listener.notice(f"{number}/{total} {outcome if outcome in failures else outcome.name}")
    return failures


def _listed(values: Any) -> list[str]:
    return list(map(str, [values] if isinstance(values, str | os.PathLike) else values))


def _rows(suite: Suite, only: list[str], added: list[str], against: str | None) -> list[Row]:
    rows = [row for row in suite.rows if not only or row.model in only]
    present = {row.model for row in rows}
    rows += [
        Row(model_entry(name).name) for name in dict.fromkeys(only + added) if name not in present
    ]
    if against is not None and against not in [row.label for row in rows]:
        raise unknown_name("row", against, [row.label for row in rows])
    return rows


def _sources(names: list[str], split: str, options: dict[str, Any]) -> list[DataSource]:
    sources = [DataSource(name, split, options) for name in dict.fromkeys(names)]
    if len({source.name for source in sources}) < len(sources):
        raise InputError("Two of the logs have the same file name. Rename one.")
    return sources


def _shared_settings(
    rows: list[Row], given: dict[str, Any], quick: bool
) -> dict[str, dict[str, Any]]:
    """Those that each model has. One that no model has is a mistake."""
    known = {row.model: [*model_entry(row.model).recipe(rerank=True).settings] for row in rows}
    every = dict.fromkeys(name for names in known.values() for name in names)
    for name in given.keys() - every.keys():
        raise unknown_name("setting", name, every)
    wanted = (_QUICK if quick else {}) | given
    return {model: {n: x for n, x in wanted.items() if n in known[model]} for model in known}


def _cells(row: Row, source: DataSource, seeds: list[int], shared: dict[str, Any]) -> list[Cell]:
    """A model that only counts gives the same for every seed, so it runs once."""
    settings, builder = shared | dict(row.settings), model_entry(row.model).builder
    counts = getattr(builder, "stages", None) is Model.stages and model_entry(row.model).is_built_in
    seeds = seeds[:1] if counts and not settings.get("rerank") else seeds
    return [accuracy_cell(row.model, source, seed, **settings) for seed in seeds]
