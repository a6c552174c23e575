import math

import pytest
import torch
from torch_geometric import EdgeIndex
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import MessagePassing, Sequential

from sessiongraph.nn import DirectionAwareConv, FrequencyAwareConv
from tests.helpers import DEVICES, with_gradients

# Unsorted, and node 3 receives nothing.
EDGE_INDEX = torch.tensor([[1, 0, 2, 3, 0, 2], [0, 2, 0, 1, 0, 1]])
EDGE_TYPE = torch.tensor([1, 2, 3, 1, 0, 2])
CONVS = [DirectionAwareConv, FrequencyAwareConv]


def test_by_hand():
    conv = DirectionAwareConv(2)
    conv.relation.data = torch.tensor([[[1.0, 0]], [[0, -1]], [[0, 0]], [[0, 0]]])
    x = torch.tensor([[1.0, 2], [3, 1]])
    out = conv(x, torch.tensor([[0, 1], [0, 0]]), torch.tensor([0, 1]))
    own = 1 / (1 + math.exp(-0.2 * 2 - 1))  # The scores are 1 and -2, and the slope is 0.2.
    torch.testing.assert_close(out, torch.stack([own * x[0] + (1 - own) * x[1], torch.zeros(2)]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("heads", [1, 2])
@pytest.mark.parametrize("kind", CONVS)
def test_propagate_equals_the_fused_path(kind, heads, device):
    conv, x = kind(8, heads=heads).to(device), torch.randn(4, 8, device=device)
    assert isinstance(conv, MessagePassing)
    assert repr(conv) == f"{kind.__name__}(8, heads={heads})"
    edges = EDGE_INDEX.to(device), EDGE_TYPE.to(device), EDGE_TYPE.to(device) != 3
    fused = with_gradients(lambda x: conv(x, *edges), x)
    slow = with_gradients(lambda x: conv(x, *edges, return_attention_weights=True)[0], x)
    torch.testing.assert_close(fused, slow)
    assert not fused[0][3].any()


def test_attention_weights_follow_the_given_edge_order():
    conv, x = DirectionAwareConv(8), torch.randn(4, 8)
    out, (edge_index, alpha) = conv(x, EDGE_INDEX, EDGE_TYPE, return_attention_weights=True)
    assert torch.equal(edge_index, EDGE_INDEX)
    torch.testing.assert_close(
        torch.zeros(4, 8).index_add(0, edge_index[1], alpha * x[edge_index[0]]), out
    )
    assert alpha[1] == 1


@pytest.mark.parametrize("kind", CONVS)
def test_input_formats_agree(kind):
    conv, x = kind(8), torch.randn(4, 8)
    out = conv(x, EDGE_INDEX, EDGE_TYPE)
    order = torch.randperm(6)
    torch.testing.assert_close(conv(x, EDGE_INDEX[:, order], EDGE_TYPE[order]), out)
    torch.testing.assert_close(conv(x, EdgeIndex(EDGE_INDEX), EDGE_TYPE), out)
    torch.testing.assert_close(conv(x, EDGE_INDEX.int(), EDGE_TYPE.int()), out)

    backward = kind(8, flow="target_to_source")
    backward.load_state_dict(conv.state_dict())
    torch.testing.assert_close(backward(x, EDGE_INDEX.flip(0), EDGE_TYPE), out)
    torch.testing.assert_close(backward(x, EDGE_INDEX.flip(0), EDGE_TYPE, None, True)[0], out)
    torch.testing.assert_close(conv.double()(x.double(), EDGE_INDEX, EDGE_TYPE).float(), out)


@pytest.mark.parametrize("weights", [None, True])
def test_bipartite_edges(weights):
    conv, x = DirectionAwareConv(8), torch.randn(4, 8)
    out = conv((x, x[:3]), EDGE_INDEX, EDGE_TYPE, return_attention_weights=weights)
    torch.testing.assert_close(out[0] if weights else out, conv(x, EDGE_INDEX, EDGE_TYPE)[:3])


@pytest.mark.parametrize("kind", CONVS)
def test_a_graph_without_edges_gives_zeros(kind):
    out = kind(8)(torch.randn(4, 8), EDGE_INDEX[:, :0], EDGE_TYPE[:0])
    assert torch.equal(out, torch.zeros(4, 8))


def test_frequency_types_by_hand():
    edge_index = torch.tensor([[0, 1, 2, 3, 0, 2, 0, 1], [0, 0, 0, 0, 1, 1, 2, 3]])
    counts = torch.tensor([9, 1, 3, 0, 5, 5, 0, 7])
    types = FrequencyAwareConv(8).classify(torch.empty(4, 8), edge_index, counts)
    assert types.tolist() == [3, 1, 3, 0, 2, 2, 0, 3]


def test_hooks_and_subclasses_are_heard():
    class Doubling(DirectionAwareConv):
        def message(self, x_j, alpha):
            return 2 * super().message(x_j, alpha)

    conv, doubling, x = DirectionAwareConv(8), Doubling(8), torch.randn(4, 8)
    doubling.load_state_dict(conv.state_dict())
    out = conv(x, EDGE_INDEX, EDGE_TYPE)
    conv.register_message_forward_hook(lambda module, inputs, message: 3 * message)
    torch.testing.assert_close(conv(x, EDGE_INDEX, EDGE_TYPE), 3 * out)
    torch.testing.assert_close(doubling(x, EDGE_INDEX, EDGE_TYPE), 2 * out)


def test_pygs_explainer_finds_the_edges_that_reach_a_node():
    call = "x, edge_index, edge_type"
    model = Sequential(call, [(DirectionAwareConv(8), f"{call} -> x"), torch.nn.Linear(8, 1)])
    config = {"mode": "regression", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(epochs=3), "model", config, edge_mask_type="object")
    explanation = explainer(torch.randn(4, 8), EDGE_INDEX, index=1, edge_type=EDGE_TYPE)
    assert torch.equal(explanation.edge_mask > 0, EDGE_INDEX[1] == 1)


@pytest.mark.parametrize("kind", CONVS)
def test_works_under_autocast_and_compile(kind):
    conv, lin, x = kind(8), torch.nn.Linear(8, 8), torch.randn(4, 8)
    expected = conv(lin(x), EDGE_INDEX, EDGE_TYPE)
    with torch.autocast("cpu"):
        out = conv(lin(x), EDGE_INDEX, EDGE_TYPE)
    torch.testing.assert_close(out.float(), expected, rtol=0, atol=0.03)
    compiled = torch.compile(conv, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(lin(x), EDGE_INDEX, EDGE_TYPE), expected)


def test_bad_edges_are_errors():
    conv, x = DirectionAwareConv(8), torch.randn(4, 8)
    with pytest.raises(ValueError, match="6 edges, but 5 edge types"):
        conv(x, EDGE_INDEX, EDGE_TYPE[:5])
    with pytest.raises(IndexError, match="edge type"):
        conv(x, EDGE_INDEX, EDGE_TYPE + 1)
    with pytest.raises(IndexError, match="node that does not exist"):
        conv(x, EDGE_INDEX.flip(0) + 1, EDGE_TYPE)
