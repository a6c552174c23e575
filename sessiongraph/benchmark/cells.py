"""The cell that trains a model on a dataset."""

import sys
import time
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sessiongraph import plugins
from sessiongraph.benchmark.runner import Cell
from sessiongraph.benchmark.sources import DataSource, digest, file_name
from sessiongraph.data import Examples
from sessiongraph.data.examples import clicks_of
from sessiongraph.data.sessions import Flags
from sessiongraph.errors import InputError
from sessiongraph.evaluation import rank_labels, ranking_metrics
from sessiongraph.models import Reranked, list_models, model_entry
from sessiongraph.models.registry import ModelEntry, register_entry
from sessiongraph.training import run_experiment


def accuracy_cell(
    model: str,
    data: str | DataSource,
    seed: int = 0,
    *,
    device: str = "cpu",
    validate_only: bool = False,
    max_minutes: float | None = None,
    **overrides: object,
) -> Cell:
    """A cell that does what ``sessiongraph train`` does. Its settings hold the whole recipe, so a
    changed default makes it run again."""
    entry, source = model_entry(model), DataSource(data) if isinstance(data, str) else data
    plain, settings = (
        entry.recipe(None if source.is_log else source.data, source.train, **changes).settings
        for changes in ({}, overrides)
    )
    changed = [f"{n}={settings.get(n)}" for n in overrides if settings.get(n) != plain.get(n)]
    name = file_name("_".join([model, source.name, *changed, f"seed{seed}"]))
    run = {"model": model, "data": source.name, "device": device, "validate_only": validate_only}
    run["max_minutes"] = max_minutes
    entries = [entry, *([model_entry(str(settings["base"]))] if model == "auto" else [])]
    inputs = source.inputs | _own_code(entries, reranked="rerank" in settings)
    return Cell(name, partial(_train, entries, source), run | settings, seed, inputs)


def _own_code(entries: list[ModelEntry], reranked: bool) -> dict[str, str]:
    """A hash of each file that a user's model may come from: the one that registered it, the
    plugins, which can also add to the re-ranker, and the modules beside those."""
    origins = [entry.origin for entry in entries if not entry.is_built_in]
    if any(origin is None or not origin.is_file() for origin in origins):
        return {"code": uuid.uuid4().hex}  # A notebook's model may have changed at any time.
    files = {*filter(None, origins), *(plugins.imported if origins or reranked else [])}
    folders = {file.parent for file in files}
    modules = (vars(module).get("__file__") for module in [*sys.modules.values()] if module)
    files |= {Path(file) for file in modules if file and Path(file).parent in folders}
    return {file.name: digest(file) for file in sorted(files) if file.is_file()}


def _train(
    entries: list[ModelEntry], source: DataSource, model: str, data: str, **options: Any
) -> dict[str, Any]:
    for entry in entries:
        if entry.name not in list_models():
            register_entry(entry)
    split, started = source.load(test=not options["validate_only"]), time.perf_counter()
    if split.test is None and not options["validate_only"]:
        raise InputError(f"{data} is too small to have a test part.")
    run = run_experiment(model, split, **options)
    kept = "examples", "epochs", "validation", "test"
    results = {key: run.metrics[key] for key in kept if key in run.metrics}
    results["seconds"] = time.perf_counter() - started
    if run.trainer.cut_short:
        results["cut_short"] = run.trainer.cut_short
    if options["validate_only"] or split.test is None:
        return results

    ranks, repeat = {"": run.ranks}, _is_repeat(split.test)
    if isinstance(run.model, Reranked):
        ranks["base"] = rank_labels(run.model.base, split.test)
        results["base"] = ranking_metrics(ranks["base"])
    for name, values in ranks.items():
        for part, rows in {"repeats": repeat, "new": ~repeat}.items():
            if rows.any():
                results[f"{name} {part}".strip()] = ranking_metrics(values[rows])
    group = split.test.seen.start  # The same for one session, or with --split user for one user.
    return results | {"repeat_share": repeat.mean(), "ranks": run.ranks, "group": group}


def _is_repeat(examples: Examples) -> Flags:
    """Whether the label is among the session's earlier clicks, or with users among the user's."""
    row, item = clicks_of(examples.seen)
    return np.bincount(row, item == examples.label[row], len(examples)) > 0
