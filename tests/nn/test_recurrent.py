from contextlib import nullcontext

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sessiongraph.data.sessions import offsets
from sessiongraph.nn import PrefixBiLSTM, SessionGRU, UserEmbedding
from sessiongraph.ops import definitions_only, lstm_states
from tests.helpers import DEVICES, with_gradients

lengths = st.lists(st.integers(0, 7), min_size=1, max_size=5).filter(any)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("path", [nullcontext, definitions_only])
@given(lengths)
def test_one_pass_equals_torchs_bilstm_on_each_prefix(device, path, lengths):
    lstm = torch.nn.LSTM(5, 19, bidirectional=True)
    layer, ptr = PrefixBiLSTM.from_torch(lstm).to(device), offsets(lengths)
    x, index = torch.randn(4, 5), torch.randint(4, (ptr[-1],))

    def each_prefix(x):
        runs = x[index].split(lengths)
        return torch.stack([lstm(run[: n + 1])[0][-1] for run in runs for n in range(len(run))])

    def one_pass(x):
        return layer(x.to(device), torch.from_numpy(ptr).to(device), index.to(device)).cpu()

    with path():
        found = with_gradients(one_pass, x)
    torch.testing.assert_close(found, with_gradients(each_prefix, x), atol=1e-5, rtol=1e-4)


@given(st.lists(st.integers(0, 7), max_size=5))
def test_kernel_equals_definition(lengths):
    ptr = torch.from_numpy(offsets(lengths))
    index, inputs = torch.randint(3, (sum(lengths),)), (3 * torch.randn(3, 36), torch.randn(36, 9))

    def states(added, weight):
        return lstm_states(added, index, ptr, weight) + 0 * (added.sum() + weight.sum())

    found = with_gradients(states, *inputs)
    with definitions_only():
        torch.testing.assert_close(found, with_gradients(states, *inputs), atol=1e-4, rtol=1e-4)


def test_users_keep_their_vectors_as_others_are_added_and_saved():
    users, asked = UserEmbedding(4), torch.tensor([7, -3, 5, 9])
    assert not users(asked).any()
    users.add(torch.tensor([7, -3, 7]))
    before = users(asked)
    assert before.any(1).tolist() == users.knows(asked).tolist() == [True, True, False, False]
    users.add(torch.tensor([5, 7]))
    loaded = UserEmbedding(4)
    loaded.load_state_dict(users.state_dict())
    assert torch.equal(loaded(asked)[:2], before[:2])
    assert loaded(asked).any(1).tolist() == [True, True, True, False]


@pytest.mark.parametrize("lengths", [[1], [3, 1, 7], [*range(1, 60)]])
def test_the_gru_equals_torchs_on_each_session(lengths):
    layer, batch = SessionGRU(5, 19), torch.repeat_interleave(torch.tensor(lengths))
    x = torch.randn(len(batch), 5)

    def with_weights(function):
        layer.zero_grad()
        function(x).square().sum().backward()
        return *with_gradients(function, x), [weight.grad for weight in layer.parameters()]

    ours = with_weights(lambda x: layer(x, batch)[0])
    theirs = with_weights(lambda x: torch.cat([layer.gru(part)[0] for part in x.split(lengths)]))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
