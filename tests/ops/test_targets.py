from functools import partial

import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.ops import target_attention
from tests.helpers import with_gradients


@given(
    lengths=st.lists(st.sampled_from([0, 1, 3, 50, 120]), min_size=1, max_size=8).filter(sum),
    items=st.sampled_from([1, 128, 1300]),
    channels=st.sampled_from([1, 20, 100]),
)
def test_kernel_equals_definition(lengths, items, channels):
    torch.manual_seed(0)
    batch = torch.repeat_interleave(torch.tensor(lengths))[torch.randperm(sum(lengths))]
    inputs = [torch.randn(rows, channels) for rows in (items, len(batch), len(batch))]
    attend = partial(target_attention, batch=batch, size=len(lengths))
    exact = with_gradients(attend, *(tensor.double() for tensor in inputs))
    for fast, slow in zip(with_gradients(attend, *inputs), exact, strict=True):
        assert (fast - slow).norm() <= 1e-4 * max(slow.norm(), 100)
