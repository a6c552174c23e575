import torch

import sessiongraph
from sessiongraph.benchmark import Record, accuracy_cell, run_cells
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

    written = path.stat().st_mtime_ns
    assert list(run_cells([cell], tmp_path)) == [record]
    assert path.stat().st_mtime_ns == written

    cell.settings["max_length"] = 1
    [changed] = run_cells([cell], tmp_path)
    assert changed.results["test"]["recall@20"] < record.results["test"]["recall@20"]
