from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from sessiongraph.data import Examples, Sessions, Split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.evaluation.scoring import Scoring
from sessiongraph.training import run_experiment

SMALL = {"channels": 16, "session_channels": 8, "num_contexts": 6, "batch_size": 128}


def scores_of(model, examples):
    result = torch.empty(len(examples), model.num_items)
    for rows, scores, _ in Scoring(model).batches(examples):
        result[rows] = scores
    return result


@pytest.fixture(scope="module")
def trained():
    examples = Examples.from_sessions(generate_shop(60, 30, num_users=6), by_user=True)
    run = run_experiment("iscon", Split("", examples, None), epochs=1, max_length=100, **SMALL)
    assert [epoch["stage"] for epoch in run.metrics["epochs"]] == ["graph", "contexts", "items"]
    return run.model, examples


@torch.no_grad()
def transcribed_scores(model, sessions, session, stop):
    """Equations 1 to 7 for one example, with plain loops."""

    def read(lstm, x):
        if not len(x):
            return torch.zeros(2 * lstm.hidden_channels)
        return F.normalize(lstm(x, torch.tensor([0, len(x)]))[-1], dim=0)

    def read_items(reader, items):
        return read(reader.lstm, reader.items(torch.tensor(items) + 1))

    def user_of(predictor):
        return F.normalize(predictor.users(torch.tensor([sessions.user[session]])))[0]

    ptr, time = sessions.ptr, sessions.time
    earlier = [s for s in range(session) if sessions.user[s] == sessions.user[session]]
    clicks = [sessions.item[ptr[s] : ptr[s + 1]].tolist() for s in earlier]
    current = sessions.item[ptr[session] : stop].tolist()
    first, second = model.context_predictor, model.item_predictor

    features = []
    for s, items, following in zip(earlier, clicks, [*earlier[1:], session], strict=False):
        end = time[ptr[s + 1] - 1]
        facts = [(end - time[ptr[s]]) / 1e9, len(items), (time[ptr[following]] - end) / 1e9]
        vector = model.contexts.vectors(Sessions.from_lists([items]))[0]
        features.append(torch.cat([vector, torch.tensor(facts).float() / first.largest_facts]))
    long_term = read(first.long_term, torch.stack(features) if features else [])
    parts = [user_of(first), read_items(first.short_term, [-1, *current]), long_term]
    contexts = first.output(torch.cat(parts)).topk(3).indices.sort().values

    latest = read_items(second.reader, [*(clicks[-1][-1:] if clicks else []), *current])
    parts = [latest, user_of(second), F.normalize(second.contexts(contexts).flatten(), dim=0)]
    return second.output(torch.cat(parts))


def test_scores_equal_a_plain_transcription(trained):
    model, examples = trained
    pairs = zip(examples.session, examples.stop, strict=True)
    expected = torch.stack([transcribed_scores(model, examples.sessions, *pair) for pair in pairs])
    torch.testing.assert_close(scores_of(model, examples), expected, atol=1e-5, rtol=1e-4)
    vectors = model.session_vectors(model.collate(examples)) @ model.item_vectors().T
    torch.testing.assert_close(vectors, expected, atol=1e-5, rtol=1e-4)


def test_later_events_change_no_earlier_prediction(trained):
    model, examples = trained
    sessions = examples.sessions
    for cut in np.quantile(sessions.time, [0.3, 0.6], method="nearest"):
        is_late, early = sessions.time > cut, examples[sessions.time[examples.stop] <= cut]
        item = np.where(sessions.time >= cut, 0, sessions.item)
        other = replace(sessions, item=item, time=sessions.time + 10**15 * is_late)
        changed = replace(early, sessions=other).select_clicks(~is_late | (sessions.item % 2 == 0))
        torch.testing.assert_close(scores_of(model, changed), scores_of(model, early))


@pytest.mark.parametrize("name", ["iscon", "user-popular"])
def test_pure_chance_scores_chance(name):
    sessions = generate_shop(700, 50, num_users=30)
    sessions.item[:] = np.random.default_rng(0).integers(50, size=len(sessions.item))
    examples, is_test = Examples.from_sessions(sessions, by_user=True), np.arange(700) >= 400
    split = Split("", examples.select_sessions(~is_test), examples[is_test[examples.session]])
    settings = SMALL | {"lr": 0.02} if name == "iscon" else {}
    metrics = run_experiment(name, split, epochs=3, **settings).metrics["test"]
    assert metrics["recall@10"] == pytest.approx(10 / 50, abs=0.035)
