"""Three CPU processes on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sessiongraph as sg
from tests.helpers import REPOSITORY, run, same_weights, shop_frame

KILLS_ONE = """
import os, signal
from sessiongraph.training.steps import Steps

epochs, epoch = [], Steps.epoch

def dying(self, batches):
    epochs.append(None)
    for size in epoch(self, batches):
        if len(epochs) == 2 and os.environ["RANK"] == "1":
            os.kill(os.getpid(), signal.SIGKILL)
        yield size

Steps.epoch = dying
"""


def torchrun(*arguments):
    launcher = "torch.distributed.run --nproc-per-node 3 --rdzv-backend c10d"
    address = "--rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    line = [sys.executable, "-m", *launcher.split(), *address.split(), *arguments]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    environment = os.environ | loopback | {"PYTHONPATH": str(REPOSITORY)}
    return subprocess.run(line, env=environment, capture_output=True, text=True, timeout=900)


def test_a_run_that_loses_a_process_resumes_to_the_same_model():
    shop_frame(400).to_csv("log.csv")
    Path("kills.py").write_text(KILLS_ONE)
    train = ["-m", "sessiongraph", "train", "--data=log.csv", "--epochs=3", "--set=channels=8"]
    whole = torchrun(*train)
    assert whole.returncode == 0, whole.stderr
    assert whole.stdout.count("test examples") == whole.stderr.count("Saved the model") == 1
    [folder] = Path("runs").iterdir()

    assert torchrun(*train, "--out=broken", "--plugin=kills.py").returncode != 0
    resumed = torchrun(*train, "--out=broken", "--resume")
    assert "Resuming after main epoch 1." in resumed.stderr
    assert same_weights(*(sg.Recommender.load(path).model_ for path in (folder, "broken")))

    run(["train", "--data=log.csv", "--model=popular", "--out=alone"])
    three, one = (json.loads(Path(p, "metrics.json").read_text()) for p in (folder, "alone"))
    assert three["examples"]["test"] == one["examples"]["test"]
    assert three["references"]["popular"] == one["test"]


def test_every_trained_model_agrees_across_processes():
    done = torchrun(str(REPOSITORY / "tests" / "training" / "team_script.py"))
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert len(found["states"]) > 15
    assert {name for name, hashes in found["states"].items() if len(set(hashes)) > 1} == set()
    assert found["shared_loss"] == pytest.approx(found["lone_loss"], rel=1e-3)
