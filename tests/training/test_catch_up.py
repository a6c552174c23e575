import numpy as np
import pytest

from sessiongraph.data import Split
from sessiongraph.models import model_entry
from sessiongraph.training import run_experiment
from sessiongraph.training.catch_up import catch_up
from tests.helpers import examples_of


@pytest.mark.parametrize("rerank", [False, True])
def test_items_that_it_does_not_meet_move_much_less_than_the_others(rerank):
    pairs = [[2 * n, 2 * n + 1] for n in range(2000)]
    settings = {"channels": 8, "epochs": 1, "batch_size": 100, "weight_decay": 1e-4}
    run = run_experiment("sr-gnn", Split("", examples_of(pairs), None), rerank=rerank, **settings)
    few = examples_of(pairs[:20] * 50)
    is_new = np.arange(len(few)) >= 500
    grown = catch_up(run.trainer, model_entry("sr-gnn"), run.recipe, run.model, few, is_new)

    moved = (grown.item_vectors() - run.model.item_vectors()).norm(dim=1)
    assert moved[40:].mean() < 0.5 * moved[:40].mean()
