from pathlib import Path

import pytest

import sessiongraph as sg
from sessiongraph import plots
from sessiongraph.benchmark import run_suite
from tests.helpers import run, shop_frame

TINY = {"channels": 8, "max_epochs": 2, "verbose": False}


def trained(name, **settings):
    return sg.Recommender(name, **TINY, **settings).fit(shop_frame(), out=name)


def test_curves_show_the_recorded_epochs():
    epochs = trained("hearint").metrics_["epochs"]
    loss, catch_up, validation, _ = plots.curves("hearint").axes
    assert list(loss.lines[0].get_ydata()) == [epoch["loss"] for epoch in epochs[:2]]
    assert validation.lines[0].get_ydata()[1] == 100 * epochs[1]["validation"]["ndcg@20"]
    assert catch_up.get_title() == "catch-up main"
    assert run(["plot", "curves", "hearint"]).stdout.strip() == str(Path("hearint", "curves.png"))
    assert Path("hearint/curves.png").read_bytes().startswith(b"\x89PNG")


def test_embeddings_and_categories():
    category = trained("hearint").model_.clustering.assignment
    trained("stamp")
    assert [axes.get_title() for axes in plots.embeddings("hearint", "stamp").axes[:2]] == [
        "hearint",
        "stamp",
    ]
    # The best 100 of 60 items are all of them, so each model has the whole category.
    every = plots.categories("hearint", "stamp", data=shop_frame()).axes[1]
    ours, theirs = (list(bars.datavalues) for bars in every.containers)
    assert ours == theirs
    assert ours[0] in category.bincount()


def test_contexts_name_their_typical_items_as_text():
    frame = shop_frame().assign(item_id=lambda frame: "$\\" + frame.item_id)
    largest = sg.Recommender("iscon", **TINY).fit(frame, out="iscon").contexts().iloc[0]
    assert run(["plot", "contexts", "iscon", "--out", "contexts.svg"]).exit_code == 0
    assert largest.typical_items[0] in Path("contexts.svg").read_text()


def test_sweeps_and_times_come_from_a_suite(monkeypatch):
    monkeypatch.setattr("sessiongraph.benchmark.sources._SMALL_DEMO_SESSIONS", 40)
    frame = run_suite("hearint-clusters", add_models=["stamp", "narm"], quick=True, out="out").frame
    recall = frame["mean"][frame["metric"] == "recall@20"].tolist()
    assert list(plots.sweep("out").axes[0].lines[0].get_ydata()) == pytest.approx(recall[:7])
    assert [text.get_text() for text in plots.accuracy_by_time("out").axes[0].texts] == [
        "stamp",
        "narm",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("curves nowhere", "no metrics.json"),
        ("curves popular", "only counts"),
        ("embeddings popular", "no item embeddings"),
        ("categories popular", "no categories"),
        ("contexts popular", "no contexts"),
        ("sweep popular", "no results of a suite"),
        ("curves popular --out popular/model.json", "must end in"),
        ("curves popular --metric mrr", "takes no --metric"),
    ],
)
def test_the_wrong_folder_or_option_is_named(line, message):
    sg.Recommender("popular").fit(shop_frame(30), out="popular")
    result = run(["plot", *line.split()])
    assert result.exit_code == 2
    assert message in result.stderr
