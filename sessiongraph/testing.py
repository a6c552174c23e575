"""``check_model``, the suite that every model in the zoo passes."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sessiongraph.data import Examples, Split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.models import Model, model_entry
from sessiongraph.training import run_experiment


def check_model(name: str, *, device: str = "cpu", **settings: Any) -> None:
    """Trains a registered model on a small generated log, and checks that it keeps the contract.

    It must train, stop on validation and take in new items. Its scores must be finite and depend on
    an example's own prefix alone. One seed must give one result on a CPU, and the state dictionary
    must hold all that the model has learned.

    Args:
        name: The name that the model was registered under.
        device: Where to run it.
        settings: Changes to its settings, such as a small width for speed.

    Raises:
        AssertionError: Says which rule the model breaks.
    """
    split = _small_split()
    options: dict[str, Any] = {"max_epochs": 2, "batch_size": 128} | settings
    run = run_experiment(name, split, device=device, **options)
    model = run.model
    assert split.test is not None
    test = split.test.restrict_to(Scoring(model).known)[:60]
    scores = _scores(model, test)

    def expect_same(other: Tensor, problem: str) -> None:
        tolerance = 1e-5 * max(float(scores.abs().max()), 1)
        _expect(torch.allclose(other, scores, rtol=0, atol=tolerance), f"{name}: {problem}")

    _expect(bool(scores.isfinite().all()), f"{name}: some scores are not finite.")
    expect_same(_scores(model, test), "scoring the same examples again gives other scores.")
    expect_same(_scores(model, test, batch_size=1), "an example's scores depend on its batch.")
    expect_same(_scores(model, test[::-1]).flip(0), "scores depend on the examples' order.")
    blind = torch.cat([_scores(model, _hide_future(test, row)) for row in range(len(test))])
    expect_same(blind, "an example's scores depend on its label or on later clicks.")

    restored = model_entry(name).build(model.num_items, run.recipe).to(device)
    restored.load_state_dict(model.state_dict())
    expect_same(_scores(restored, test), "it learns something that is not in its state_dict.")

    if device == "cpu":
        again = run_experiment(name, replace(split, test=None), device=device, **options).model
        _expect(torch.equal(_scores(again, test), scores), f"{name}: one seed gives two results.")


def _expect(condition: bool, problem: str) -> None:
    if not condition:  # Not an assert statement, which `python -O` would drop.
        raise AssertionError(problem)


def _small_split() -> Split:
    sessions = generate_shop(num_sessions=430, num_items=100, num_users=20)
    # The last training click is of a new item, which only the catch-up meets.
    sessions.item[sessions.ptr[400] - 1] = 100
    examples, is_test = Examples.from_sessions(sessions), np.arange(len(sessions)) >= 400
    return Split("check", examples.select_sessions(~is_test), examples[is_test[examples.session]])


def _scores(model: Model, examples: Examples, batch_size: int | None = None) -> Tensor:
    result = torch.empty(len(examples), model.num_items)
    for rows, scores, _ in Scoring(model, batch_size).batches(examples):
        assert isinstance(scores, Tensor)
        wanted = (len(rows), model.num_items), torch.float32
        found = tuple(scores.shape), scores.dtype
        _expect(found == wanted, f"Scores must have the shape and type {wanted}, not {found}.")
        result[rows] = scores.cpu()
    return result


def _hide_future(examples: Examples, row: int) -> Examples:
    """One example, with its label and every later click replaced."""
    example, item = examples[row : row + 1], examples.sessions.item.copy()
    time = examples.sessions.time
    assert time is not None
    item[time >= time[example.stop[0]]] = item[0]
    return replace(example, sessions=replace(examples.sessions, item=item), label=item[:1])
