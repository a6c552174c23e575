"""What several test files share."""

import os
from pathlib import Path

import pytest
import torch
from hypothesis import strategies as st

from sessiongraph.data import Examples, Sessions

REPOSITORY = Path(__file__).parent.parent

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
needs_real_data = pytest.mark.skipif(
    not os.environ.get("SESSIONGRAPH_MIRROR"), reason="needs SESSIONGRAPH_MIRROR"
)
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]

session_lists = st.lists(
    st.lists(st.integers(0, 6), min_size=2, max_size=9), min_size=1, max_size=6
)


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
