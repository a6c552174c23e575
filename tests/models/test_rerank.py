from dataclasses import replace

import numpy as np
import pytest
import torch

import sessiongraph as sg
from sessiongraph.data import Examples, Split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.evaluation import evaluate
from sessiongraph.models import Reranking, model_entry
from sessiongraph.models.neighbours import SessionIndex
from sessiongraph.models.rerank import Evidence, pieces, register_feature
from sessiongraph.models.rerank.evidence import Knowledge
from sessiongraph.testing import check_model
from sessiongraph.training import run_experiment
from tests.helpers import examples_of, same_weights, shop_frame

LOG = shop_frame(500, 200)


@pytest.fixture(scope="module")
def reranked():
    return sg.Recommender("popular", rerank=True, rerank_candidates=30, verbose=False).fit(LOG)


@pytest.mark.parametrize("name", ["hearint-s", "iscon-nocontext", "stan", "user-popular"])
def test_any_model_keeps_the_contract_when_reranked(name):
    check_model(name, rerank=True, rerank_candidates=30)


def test_candidates_come_first_with_their_sources_and_the_rest_in_the_bases_order(reranked):
    assert reranked.model_.active
    answer = reranked.recommend([["150", "007"]], k=1000)
    assert len(answer) == len(reranked.items_)
    assert answer.score[:30].sum() == pytest.approx(1)
    assert set(answer.item_id[answer.source == "seen"]) == {"150", "007"}
    assert set(answer.source[:30]) >= {"seen", "neighbours", "model"}
    assert set(answer.source[30:]) == {"model"}
    assert LOG.item_id.value_counts()[answer.item_id[30:]].is_monotonic_decreasing
    allowed = answer.item_id[[3, 40, 90]].tolist()
    assert reranked.recommend([["150", "007"]], allow=allowed).item_id.tolist() == allowed
    assert "history" in set(reranked.recommend([[]], 30, users=["u1"]).source)


def test_it_saves_loads_and_updates(reranked):
    reranked.save("model")
    loaded = sg.Recommender.load("model", verbose=False)
    assert loaded.recommend(users=["u1"]).equals(reranked.recommend(users=["u1"]))
    new = LOG[:2].assign(session_id="s", item_id=["new", "newer"])
    answer = loaded.update(new).recommend([["new"]], k=30).set_index("item_id")
    assert answer.source["newer"] == "neighbours"
    assert same_weights(loaded.model_.ranker, reranked.model_.ranker)


def test_validation_figures_come_from_sessions_that_the_ranker_did_not_learn(reranked):
    plain = sg.Recommender("popular", verbose=False).fit(LOG)
    counts = [model.metrics_["examples"]["validation"] for model in (reranked, plain)]
    assert 0.1 < counts[0] / counts[1] < 0.35
    assert "It is used" in reranked.metrics_["notes"][0]


def test_the_base_is_used_alone_if_the_ranker_is_no_better_or_has_too_little_data():
    blind = {"rerank": True, "rerank_features": "session", "rerank_sources": "neighbours"}
    for log, settings, note in (
        (LOG, blind, "So the base"),
        (LOG[:200], {"rerank": True}, "too little"),
    ):
        alone, model = (
            sg.Recommender("recent", verbose=False, **s).fit(log) for s in ({}, settings)
        )
        assert note in model.metrics_["notes"][0]
        assert model.recommend([["001"]]).equals(alone.recommend([["001"]]))


def test_pure_chance_scores_chance_even_if_the_ranker_is_forced():
    sessions = generate_shop(1500, 50, num_users=30)
    sessions.item[:] = np.random.default_rng(0).integers(50, size=len(sessions.item))
    examples, is_test = Examples.from_sessions(sessions), np.arange(1500) >= 1000
    split = Split("", examples.select_sessions(~is_test), None)
    model = run_experiment("popular", split, rerank=True).model
    model.judgement[2] = 1
    metrics = evaluate(model, examples[is_test[examples.session]])
    assert metrics["recall@10"] == pytest.approx(10 / 50, abs=0.03)


@pytest.mark.parametrize("split", ["time", "user"])
def test_test_events_change_nothing_that_auto_learns(split):
    settings = {"channels": 8, "max_epochs": 1, "verbose": False}
    first, second = (
        sg.Recommender(**settings).fit(LOG[:-200], test=test, split=split)
        for test in (LOG[-200:], LOG[-200:].assign(item_id="001"))
    )
    assert first.metrics_["settings"]["base"] == {"time": "hearint", "user": "iscon"}[split]
    assert "re-ranker" in [epoch["stage"] for epoch in first.metrics_["epochs"]]
    assert same_weights(first.model_, second.model_)


def test_auto_reads_histories_only_where_users_return(shop):
    anonymous = replace(shop.train, sessions=replace(shop.train.sessions, user=None))
    assert model_entry("auto").recipe("tmall", anonymous).reranking == Reranking()
    assert "history" in model_entry("auto").recipe("", shop.train).reranking.rerank_features


def test_features_by_hand():
    base, index = model_entry("popular").builder(5), SessionIndex(5)
    index.fit(examples_of([[0, 1, 2], [0, 2], [3, 0, 1]]).sessions)
    asked, candidates = examples_of([[3, 0, 3, 0, 4]])[-1:], np.arange(5)[None]
    evidence = Evidence(asked, torch.zeros(1, 5), Knowledge(base, index))
    count, seen, recency, *_ = pieces.FEATURES["seen"].function(evidence, candidates)
    assert np.expm1(count[0]) == pytest.approx([2, 0, 0, 2, 0])
    assert (seen[0].tolist(), recency[0].tolist()) == ([1, 0, 0, 1, 0], [1, 0, 0, 0.5, 0])
    soon_after, soon_before, right_after, _ = 3 * evidence.after_last.at(candidates)[:, 0]
    assert soon_after == pytest.approx([0, 2, 1.5, 0, 0])
    assert soon_before == pytest.approx([0, 0, 0, 1, 0])
    assert right_after == pytest.approx([0, 2, 1, 0, 0])
    common, rare = np.log1p(3 / 4), 0.8 * np.log1p(3 / 2)
    similarity = np.array([common / 3**0.5, common / 2**0.5, (common + rare) / 3**0.5])
    holds = np.array([[1, 1, 1, 0, 0], [1, 0, 1, 0, 0], [1, 1, 0, 1, 0]])
    assert evidence.votes.at(candidates)[0, 0] == pytest.approx(
        similarity @ holds / similarity.max()
    )


def test_a_feature_from_outside(monkeypatch):
    monkeypatch.setitem(pieces.FEATURES, "mine", None)
    del pieces.FEATURES["mine"]

    @register_feature("mine", width=1)
    def is_next_number(evidence, candidates):
        return [candidates == evidence.clicks.item[evidence.clicks.ptr[:-1], None] + 1]

    lists = [[n % 40, n % 40 + 1] for n in range(2000)]
    model = sg.Recommender("popular", rerank=True, rerank_features="mine", verbose=False).fit(lists)
    assert model.metrics_["validation"]["mrr"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rerank_features": "sen"}, "Did you mean 'seen'"),
        ({"rerank_features": ""}, "must name some"),
        ({"rerank": False, "rerank_candidates": 5}, "needs --rerank"),
        ({"base": "auto"}, "another model"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(sg.InputError, match=message):
        sg.Recommender(**settings).fit(LOG)
