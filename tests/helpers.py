"""What several test files share."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from hypothesis import strategies as st

from sessiongraph.cli import main
from sessiongraph.data import Examples, Sessions
from sessiongraph.datasets.demo import generate_shop

REPOSITORY = Path(__file__).parent.parent

needs_cuda = pytest.mark.cuda
needs_real_data = pytest.mark.skipif(
    not os.environ.get("SESSIONGRAPH_MIRROR"), reason="needs SESSIONGRAPH_MIRROR"
)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]

session_lists = st.lists(
    st.lists(st.integers(0, 6), min_size=2, max_size=9), min_size=1, max_size=6
)


SMALL = {"channels": 16, "batch_size": 200, "epochs": 2, "verbose": False}


def run(command):
    return CliRunner().invoke(main, command, catch_exceptions=False)


def shop_frame(num_sessions=300, num_items=60):
    """A generated log in time order, with text ids."""
    sessions = generate_shop(num_sessions, num_items, num_users=20)
    columns = {
        "session_id": np.char.mod("s%d", sessions.click_session),
        "user_id": np.char.mod("u%d", pd.factorize(sessions.user)[0][sessions.click_session]),
        "item_id": np.char.mod("%03d", sessions.item),
        "timestamp": pd.to_datetime(sessions.time),
    }
    return pd.DataFrame(columns).sort_values("timestamp", kind="stable", ignore_index=True)


def same_weights(first, second):
    first, second = first.state_dict(), second.state_dict()
    return first.keys() == second.keys() and all(torch.equal(first[n], second[n]) for n in first)


def examples_of(lists, **options):
    return Examples.from_sessions(Sessions.from_lists(lists), **options)


def as_pairs(examples):
    """Each example as (prefix, label), in plain Python."""
    item = examples.sessions.item.tolist()
    return [
        (item[start:stop], int(label))
        for start, stop, label in zip(examples.start, examples.stop, examples.label, strict=True)
    ]


def with_gradients(function, *inputs):
    """A function's output, and its gradients under a fixed, uneven weighting of that output."""
    leaves = [tensor.detach().clone().requires_grad_() for tensor in inputs]
    out = function(*leaves)
    weights = torch.linspace(-1, 2, out.numel(), device=out.device).view_as(out)
    return out, *torch.autograd.grad((out * weights).sum(), leaves)
