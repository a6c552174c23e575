import pytest
import torch

from sessiongraph.ops import dropout


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_drops_its_share_from_every_lane_and_keeps_the_mean(p):
    out = dropout(torch.ones(50_001, 4), p, training=True)
    torch.testing.assert_close((out == 0).float().mean(0), torch.full((4,), p), rtol=0, atol=0.01)
    assert out.max() == pytest.approx(1 / (1 - p), rel=1e-3)


def test_edge_cases():
    x = torch.randn(3, 7)
    assert torch.equal(dropout(x, 0.5, training=False), x)
    assert torch.equal(dropout(x, 0.0, training=True), x)
    assert not dropout(x, 1.0, training=True).any()
    assert dropout(x, 0.5, training=True).shape == x.shape
