from dataclasses import replace

import numpy as np
import pytest
import torch

from sessiongraph.data import Split
from sessiongraph.training import run_experiment
from tests.helpers import examples_of, same_weights

QUICK = {"channels": 16, "num_clusters": 5, "lr": 0.02, "batch_size": 100, "max_epochs": 3}


def same_state(first, second):
    return same_weights(first.model, second.model)


def test_hearint_learns_more_than_popularity(shop):
    popular = run_experiment("popular", shop).metrics["test"]
    run = run_experiment("hearint", shop)
    assert run.metrics["test"]["mrr@20"] > 1.5 * popular["mrr@20"]
    assert run.metrics["epochs"][2]["loss"] < run.metrics["epochs"][0]["loss"]


def test_pure_chance_scores_chance():
    lists = np.random.default_rng(0).integers(100, size=(700, 5)).tolist()
    split = Split("noise", examples_of(lists[:300]), examples_of(lists[300:]))
    recall = run_experiment("hearint", split, **QUICK).metrics["test"]["recall@20"]
    assert recall == pytest.approx(0.2, abs=0.03)


def test_the_seed_alone_decides_and_the_callers_generator_is_untouched(shop):
    before = torch.get_rng_state()
    first = run_experiment("hearint", shop, epochs=1, **QUICK)
    assert torch.equal(torch.get_rng_state(), before)
    torch.manual_seed(99)
    assert same_state(first, run_experiment("hearint", shop, epochs=1, **QUICK))
    assert not same_state(first, run_experiment("hearint", shop, seed=1, epochs=1, **QUICK))


def test_test_data_changes_nothing_that_is_learned(shop):
    other = replace(shop, test=examples_of([[1, 2, 500], [7, 7]]))
    run = run_experiment("hearint", other, **QUICK)
    assert same_state(run, run_experiment("hearint", shop, **QUICK))
    assert run.metrics["examples"]["unseen_labels"] == 1


def test_validation_is_unseen_while_it_judges_and_learned_afterwards():
    # Items 10 and 11 occur only in the latest fifth, which is held out.
    lists = [[n % 10, (n + 1) % 10] for n in range(400)] + [[10, 11]] * 100
    split = Split("new items", examples_of(lists), examples_of([[10, 11], [3, 4]]))

    tuning = run_experiment("hearint", split, validate_only=True, **QUICK)
    assert tuning.metrics["examples"] == {"train": 400, "validation": 100, "unseen_labels": 100}
    assert "test" not in tuning.metrics
    assert tuning.model.num_items == 10

    run = run_experiment("hearint", split, **QUICK | {"lr": 0.1})
    assert run.metrics["epochs"][-1]["stage"] == "catch-up main"
    assert run.model.item_count[11] == 100
    assert run.metrics["test"]["mrr"] >= 0.5


def test_fixed_epochs_need_no_validation(shop):
    metrics = run_experiment("hearint", shop, epochs=2, **QUICK).metrics
    assert [epoch["stage"] for epoch in metrics["epochs"]] == ["main", "main"]
    assert "validation" not in metrics


def test_fewer_items_than_clusters_and_a_last_batch_of_one():
    split = Split("tiny", examples_of([[0, 1, 2, 0], [1, 0, 2]]), examples_of([[0, 1]]))
    metrics = run_experiment("hearint", split, epochs=2, batch_size=4).metrics
    assert metrics["test"]["recall@10"] == 1
