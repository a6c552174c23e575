"""The cell that trains a model on a dataset."""

from typing import Any

from sessiongraph.benchmark.runner import Cell
from sessiongraph.datasets import load_split
from sessiongraph.models import model_entry
from sessiongraph.training import run_experiment


def accuracy_cell(
    model: str,
    data: str,
    seed: int = 0,
    *,
    device: str = "cpu",
    validate_only: bool = False,
    **overrides: object,
) -> Cell:
    """A cell that does what ``sessiongraph train`` does. Its settings hold the whole recipe, so a
    changed default makes it run again."""
    changes = [f"{name}={value}" for name, value in overrides.items()]
    name = "_".join([model, data, *changes, f"seed{seed}"])
    recipe = model_entry(model).recipe(data, load_split(data, test=False).train, **overrides)
    run = {"model": model, "data": data, "device": device, "validate_only": validate_only}
    return Cell(name, _train, run | recipe.settings, seed)


def _train(model: str, data: str, validate_only: bool, **options: Any) -> dict[str, Any]:
    split = load_split(data, test=not validate_only)
    metrics = run_experiment(model, split, validate_only=validate_only, **options).metrics
    return {
        key: metrics[key] for key in ("examples", "epochs", "validation", "test") if key in metrics
    }
