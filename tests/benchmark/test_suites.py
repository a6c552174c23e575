import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sessiongraph.benchmark import SUITES, Report, run_suite
from sessiongraph.benchmark.report import Table
from sessiongraph.errors import InputError
from sessiongraph.evaluation.significance import paired_p_value
from sessiongraph.models import Model, register_model
from tests.helpers import run, shop_frame

PLUGIN = """
from sessiongraph.models import Popular, register_model

@register_model("mine")
class Mine(Popular):
    def score(self, batch):
        return {sign}super().score(batch)
"""


@pytest.fixture(autouse=True)
def _tiny_demo(monkeypatch):
    monkeypatch.setattr("sessiongraph.benchmark.sources._SMALL_DEMO_SESSIONS", 60)


def figure(report, row, column="mean", metric="recall@20"):
    return report.frame.set_index(["row", "metric"]).loc[(row, metric), column]


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_runs_quickly(name):
    result = run(
        ["benchmark", name, "--quick", "--seeds", "0", "--set", "epochs=1", "--out", "out"]
    )
    assert result.exit_code == 0, result.output
    frame = pd.read_csv(f"out/{name}-quick.csv")
    assert list(frame["row"].unique()) == [row.label for row in SUITES[name].rows]
    assert frame["mean"].between(0, 100).all()
    for ending in "md", "tex":
        assert (
            f"{frame['mean'][6 if 'iscon' in name else 3]:.2f}"
            in Path(f"out/{name}-quick.{ending}").read_text()
        )


def test_seeds_give_a_spread_and_a_one_tailed_test():
    report = run_suite("iscon", models=["gru4rec", "iscon"], seeds=[0, 1, 2], quick=True)
    seeds = {
        row: [
            figure(run_suite("iscon", models=[row], seeds=[seed], quick=True, run=False), row)
            for seed in range(3)
        ]
        for row in ("iscon", "gru4rec")
    }
    assert figure(report, "iscon", "spread") == pytest.approx(np.std(seeds["iscon"], ddof=1))
    expected = stats.ttest_ind(*seeds.values(), equal_var=False, alternative="greater").pvalue
    assert figure(report, "gru4rec", "p_seeds") == pytest.approx(expected)


def test_a_cell_that_was_cut_short_is_marked_until_it_gets_more_time():
    def suite(**options):
        return run_suite("hearint", models=["stamp"], quick=True, settings={"epochs": 3}, **options)

    hurried = suite(max_minutes=1e-9)
    assert figure(hurried, "stamp", "epochs") == 1
    assert " †1 " in hurried.markdown()
    assert suite(max_minutes=1e-9).frame.equals(hurried.frame)
    assert suite(run=False).frame.equals(hurried.frame)

    whole = suite()
    assert figure(whole, "stamp", "epochs") == 3
    assert "†" not in whole.markdown()
    assert suite(max_minutes=1e-9).frame.equals(whole.frame)


def test_a_failed_cell_leaves_the_others_and_the_table():
    register_model("broken", Model)
    result = run(["benchmark", "records", "--quick", "--models", "broken,recent", "--seeds", "0"])
    assert result.exit_code == 1
    assert "NotImplementedError" in result.stderr
    assert "| broken | not run |" in Path("runs/benchmark/records-quick.md").read_text()
    assert not np.isnan(figure(run_suite("records", quick=True, run=False), "recent"))


def test_a_log_is_run_again_when_it_changes_and_can_be_tested_in_pairs(capsys):
    def report():
        options = {"models": ["popular", "recent"], "data": ["my log.csv"], "against": "popular"}
        return run_suite(
            "records", **options, quick=True, session_gap="1h"
        ), capsys.readouterr().err

    shop_frame(600, 200).to_csv("my log.csv")
    first, notices = report()
    assert "Cells to run: 2" in notices
    assert figure(first, "recent", "p_paired", "mrr") < 0.01
    assert "Cells to run: 0" in report()[1]
    shop_frame(500, 200).to_csv("my log.csv")
    assert figure(report()[0], "recent") != figure(first, "recent")


def test_a_plugin_is_run_again_when_its_source_changes():
    def recall(sign):
        Path("mine.py").write_text(PLUGIN.format(sign=sign))
        line = "benchmark records --plugin mine.py --models mine --data demo --seeds 0 --out out"
        subprocess.run([sys.executable, "-m", "sessiongraph", *line.split()], check=True)
        return pd.read_csv("out/records.csv")["mean"][3]

    assert recall("+") > recall("-")


def test_a_model_from_a_script_needs_no_main_guard():
    call = "run_suite('records', models=['mine'], data=['demo'], seeds=[0]).frame['mean'][3]"
    script = PLUGIN.format(sign="") + f"from sessiongraph.benchmark import run_suite\nprint({call})"
    Path("script.py").write_text(script)
    assert float(subprocess.check_output([sys.executable, "script.py"])) > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "hearnt"}, "Did you mean 'hearint'"),
        ({"models": ["narn"]}, "Did you mean 'narm'"),
        ({"settings": {"chanels": 3}}, "Did you mean 'channels'"),
        ({"against": "auto"}, "Unknown row"),
        ({"data": ["tmal"]}, "Did you mean 'tmall'"),
    ],
)
def test_mistakes_stop_it_before_anything_runs(arguments, message):
    with pytest.raises(InputError, match=message):
        run_suite(**{"name": "hearint", "quick": True} | arguments)
    assert not Path("runs").exists()


def test_a_session_counts_once_in_the_paired_test():
    first, second = np.random.default_rng(0).random((2, 40))
    alone = paired_p_value(first, second, np.arange(40))
    assert alone == pytest.approx(stats.ttest_rel(first, second).pvalue)
    copies = (x.repeat(9) for x in (first, second, np.arange(40)))
    assert paired_p_value(*copies) == pytest.approx(alone)


def test_names_stay_text_in_every_format():
    report = Report(pd.DataFrame({"row": ["=1+1"]}), [Table("%", [["a|b"], ["x_y & *z*"]])])
    assert report.csv().splitlines()[1] == "'=1+1"
    assert r"| a\|b |" in report.markdown()
    assert r"x\_y \& *z* \\" in report.latex()
