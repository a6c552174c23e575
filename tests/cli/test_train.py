import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sessiongraph.datasets import DATASETS
from sessiongraph.models import list_models
from tests.helpers import REPOSITORY, run

QUICK = "--model hearint --epochs 1 --batch-size 1000 --set channels=8 --set max_length=3"


def test_train_prints_what_it_writes():
    result = run(f"train {QUICK} --seed 4 --out run")
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert (result.exit_code, metrics["model"], metrics["seed"]) == (0, "hearint", 4)
    assert metrics["examples"].keys() == {"train", "test", "unseen_labels"}
    assert metrics["epochs"][0].keys() >= {"stage", "train_seconds", "loss"}
    for name in ("recall@10", "mrr@10", "recall@20", "mrr@20", "ndcg@20", "mrr"):
        assert f"{100 * metrics['test'][name]:.2f}" in result.stdout
    assert "epoch 1" in result.stderr
    assert "epoch 1" not in result.stdout


def test_a_terminal_shows_loss_speed_and_time_left(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    bar = run(f"train {QUICK}").stderr
    assert all(part in bar for part in ("main 1/1", "loss", "examples/s", "left"))


def test_a_finished_run_is_replaced_only_on_request():
    run("train --model popular --out run")
    refused = run("train --model recent --out run")
    assert refused.exit_code == 2
    assert "--overwrite" in refused.stderr
    assert "popular" in Path("run/metrics.json").read_text()
    assert run("train --model recent --out run --overwrite").exit_code == 0
    assert json.loads(Path("run/metrics.json").read_text())["model"] == "recent"


def test_each_run_without_out_gets_its_own_folder():
    for _ in range(2):
        run("train --model popular")
    assert len(list(Path("runs").glob("*/metrics.json"))) == 2


def test_validate_only_reports_no_test():
    assert "validation examples" in run("train --model recent --validate-only --out run").stdout
    assert "test" not in json.loads(Path("run/metrics.json").read_text())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model heartint", "Did you mean 'hearint'"),
        ("--data tmal", "Did you mean 'tmall'"),
        ("--set lr_decy=1", "Did you mean 'lr_decay'"),
        ("--set seed=1", "Unknown hearint setting 'seed'"),
        ("--set lr", "KEY=VALUE"),
        ("--set lr=fast", "lr must be a number"),
        ("--set dropout=2", "dropout must be from 0 to 1"),
        ("--epochs 0", "epochs must be at least 1"),
        ("--epocs 3", "--epochs"),
        ("--device cuda:99", "is not there"),
        ("--data tmall", "Could not download"),
        ("--plugin missing.py", "does not exist"),
        ("--plugin broken.py", "line 2: NameError"),
        ("--out broken.py/run", "broken.py"),
        ("--resume", "--resume needs --out"),
        ("--data demo --item-col sku", "--item-col is for logs"),
        ("--data demo --test-size 0.3", "published split"),
        ("--data broken.py --test-size 1", "--test-size must be"),
        ("--data broken.py --split usr", "Did you mean 'user'"),
        ("--data broken.py --test missing.csv", "no file or dataset 'missing.csv'"),
        ("--data broken.py --session-gap soon", "such as 90s"),
        ("--set channels=10000000", "GiB of memory, but there are"),
    ],
)
def test_a_mistake_gives_one_message(options, message, monkeypatch):
    monkeypatch.setenv("SESSIONGRAPH_MIRROR", "empty-mirror")
    Path("broken.py").write_text("\nundefined")
    result = run(f"train {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("Error: ") == 1 + ("NameError" in message)
    assert not list(Path().glob("runs/*"))


def test_listings():
    assert all(name in run("models").stdout for name in list_models())
    assert all(name in run("datasets").stdout for name in DATASETS)
    assert "mask_probability" in run("models hearint").stdout


def test_a_plugin_adds_its_model():
    plugin = REPOSITORY / "examples" / "custom_readout.py"
    result = run(f"train --plugin '{plugin}' {QUICK} --model hearint-mean")
    assert result.exit_code == 0
    assert "hearint-mean" in result.stdout


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["--version"]])
def test_help_does_not_import_torch(arguments):
    command = [sys.executable, "-m", "sessiongraph", *arguments]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "numpy", "numba"}
