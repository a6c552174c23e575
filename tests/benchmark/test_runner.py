import os
import signal

import numpy as np
import torch

import sessiongraph
from sessiongraph.benchmark import Cell, Failure, Record, accuracy_cell, run_cells
from sessiongraph.datasets import load_split
from sessiongraph.training import run_experiment


def test_a_cell_is_recorded_and_runs_again_only_when_it_changes(tmp_path):
    cell = accuracy_cell("recent", "demo", seed=3)
    [record] = run_cells([cell], tmp_path)
    path = tmp_path / "recent_demo_seed3.json"
    assert record == Record.load(path)
    assert record.results["test"] == run_experiment("recent", load_split("demo")).metrics["test"]
    assert (record.seed, record.settings["max_length"]) == (3, 50)
    assert record.versions["sessiongraph"] == sessiongraph.__version__
    assert torch.__version__.startswith(record.versions["torch"])
    assert record.hardware["cores"] >= 1
    assert 0.1 < record.peak_memory_gib < 20
    assert len(np.load(cell.arrays_in(tmp_path))["ranks"]) == record.results["examples"]["test"]

    written = path.stat().st_mtime_ns
    assert list(run_cells([cell], tmp_path)) == [record]
    assert path.stat().st_mtime_ns == written

    cell.settings["max_length"] = 1
    [changed] = run_cells([cell], tmp_path, jobs=0)
    assert changed.results["test"]["recall@20"] < record.results["test"]["recall@20"]


def test_a_killed_cell_loses_no_other(tmp_path):
    killed = Cell("killed", lambda seed: os.kill(os.getpid(), signal.SIGKILL), {})
    failure, record = run_cells([killed, Cell("fine", lambda seed: {"x": 1}, {})], tmp_path)
    assert isinstance(failure, Failure)
    assert "signal 9" in str(failure)
    assert record.results == {"x": 1}


def test_a_damaged_record_is_measured_again(tmp_path):
    (tmp_path / "cell.json").write_text("{")
    [record] = run_cells([Cell("cell", lambda seed: {"x": 1}, {})], tmp_path, jobs=0)
    assert record.results == {"x": 1}
