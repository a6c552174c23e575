import os

import numpy as np
import pytest
import torch
from hypothesis import settings

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # It counts only before Triton is imported.

from sessiongraph import plugins
from sessiongraph.data import Examples, Split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.models import registry

# No deadline, since a kernel compiles inside its first example.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # The tensors here are tiny, and a second thread only waits.


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test has its own seed, folders, plugins and registered models."""
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SESSIONGRAPH_DATA", str(tmp_path / "datasets"))
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    monkeypatch.setattr(plugins, "imported", [])


@pytest.fixture
def fast_gpu(monkeypatch):
    """For tests of the fast path, which also run when SESSIONGRAPH_FAST_GPU is 0."""
    monkeypatch.setattr("sessiongraph.ops.dispatch.FAST_GPU", True)


@pytest.fixture
def shop():
    """A small split that a model can learn."""
    sessions = generate_shop(num_sessions=400, num_items=150, num_users=30)
    examples, is_test = Examples.from_sessions(sessions), np.arange(len(sessions)) >= 340
    return Split("shop", examples.select_sessions(~is_test), examples.select_sessions(is_test))
