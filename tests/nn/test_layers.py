"""The layers on their own. tests/models/test_hearint.py checks their equations."""

import math

import pytest
import torch

from sessiongraph import nn

BATCH = torch.tensor([0, 0, 0, 1, 2, 2])


@pytest.mark.parametrize(
    "layer",
    [
        nn.DirectionAwareConv,
        nn.FrequencyAwareConv,
        nn.Gate,
        nn.ShortTermEncoder,
        nn.SoftAttentionReadout,
    ],
)
def test_reset_reaches_every_parameter(layer):
    module = layer(16)
    assert repr(module).startswith(f"{layer.__name__}(16")
    for parameter in module.parameters():
        parameter.data.fill_(9)
    module.reset_parameters()
    assert all(parameter.abs().max() <= 0.25 for parameter in module.parameters())


@pytest.mark.parametrize(
    "build", [nn.SoftAttentionReadout, lambda width: nn.ShortTermEncoder(width, 3)]
)
def test_sessions_are_apart_and_a_masked_click_is_as_good_as_absent(build):
    layer, x = build(8), torch.randn(6, 8)
    together = layer(x, BATCH)
    assert together.shape == (3, 8)
    torch.testing.assert_close(layer(x[4:], BATCH[4:] - 2), together[2:])
    mask = torch.tensor([True, False, True, True, False, True])
    torch.testing.assert_close(layer(x, BATCH, mask=mask), layer(x[mask], BATCH[mask]))


@pytest.mark.parametrize("layer", [nn.SoftAttentionReadout, nn.ShortTermEncoder])
def test_works_under_autocast(layer):
    module, x = layer(8), torch.randn(6, 8)
    with torch.autocast("cpu"):
        out = module(x, BATCH)
    torch.testing.assert_close(out.float(), module(x, BATCH), rtol=0, atol=0.03)


def test_gate_with_zero_weights_takes_the_mean():
    gate = nn.Gate(2)
    gate.lin.weight.data.zero_()
    assert gate(torch.tensor([0.0, 2]), torch.tensor([4.0, 4])).tolist() == [2, 3]


class TestDecoupling:
    # Categories 0 and 1 are alike, and 2 is the opposite of both.
    centroids = torch.tensor([[1.0, 0], [0.6, 0.8], [-1, 0]])

    def masks(self, layer, category, batch):
        return [m.int().tolist() for m in layer(torch.tensor(category), self.centroids, batch)]

    def test_by_hand(self):
        batch = torch.tensor([0, 0, 0, 0, 1, 1])
        long, short = self.masks(nn.IntentDecoupling(p=1), [0, 1, 0, 2, 0, 2], batch)
        assert long == [1, 1, 1, 0, 0, 1]  # The second session's tie goes to its later click.
        assert short == [0, 0, 0, 1, 0, 1]

    def test_unrelated_clicks_go_with_probability_p(self):
        batch = torch.zeros(5001, dtype=torch.long)
        _, short = self.masks(nn.IntentDecoupling(p=0.4), [0] * 5000 + [2], batch)
        assert sum(short) / 5001 == pytest.approx(0.6, abs=0.03)

    def test_evaluation_masks_nothing(self):
        assert self.masks(nn.IntentDecoupling(p=1).eval(), [0, 0, 2], BATCH[:3]) == [[1, 1, 1]] * 2


class TestClustering:
    def test_a_lloyd_step_equals_the_textbook(self):
        table, clustering = torch.randn(5000, 8), nn.ItemClustering(8, 7)
        clustering.means = table[:7].clone()
        nearest = torch.cdist(table.double(), table[:7].double()).argmin(1)
        clustering.lloyd_step(table)
        assignment, centroids = clustering(table)
        means = torch.stack([table[nearest == k].mean(0) for k in range(7)])
        assert torch.equal(assignment, nearest)
        torch.testing.assert_close(centroids, means / means.norm(dim=1, keepdim=True))

    def test_follows_the_table_at_its_interval_without_gradient(self):
        table = torch.tensor([[5.0, 0], [6, 0], [0, 5], [0, 6]], requires_grad=True)
        clustering = nn.ItemClustering(2, 2, interval=2)
        assignment, centroids = clustering(table)
        assert assignment.tolist() == [0, 0, 1, 1]
        assert not centroids.requires_grad
        moved = table.flip(0)
        clustering.step(moved)
        assert clustering(moved)[0].tolist() == [0, 0, 1, 1]
        clustering.step(moved)
        assert clustering(moved)[0].tolist() == [1, 1, 0, 0]

    def test_more_clusters_than_items(self):
        assignment, centroids = nn.ItemClustering(4, 10)(torch.randn(3, 4))
        assert len(assignment.unique()) == 3
        assert centroids.isfinite().all()

    def test_its_state_loads_into_a_new_layer(self):
        table, fitted, fresh = torch.randn(30, 4), nn.ItemClustering(4, 3), nn.ItemClustering(4, 3)
        expected = fitted(table)
        fresh.load_state_dict(fitted.state_dict())
        torch.testing.assert_close(fresh(-table), expected)


def test_contrastive_loss_by_hand():
    x, centroids, category = torch.tensor([[2.0, 0], [0, 3]]), torch.eye(2), torch.tensor([0, 1])
    against_centroids = nn.CrossScaleContrastiveLoss(0.5, "centroids")(x, centroids, category)
    assert float(against_centroids) == pytest.approx(math.log(1 + math.exp(-2)))
    in_batch = nn.CrossScaleContrastiveLoss(0.5, "batch")
    assert float(in_batch(x, centroids, category)) == pytest.approx(math.log(1 + 2 * math.exp(-2)))
    assert in_batch(x, centroids, category * 0) == 0  # One category leaves no negatives.


def test_a_large_batch_is_contrasted_in_groups():
    x, centroids, category = torch.randn(8, 3), torch.eye(3), torch.arange(8) % 3
    loss = nn.CrossScaleContrastiveLoss(group_size=5)
    halves = loss(x[:4], centroids, category[:4]) + loss(x[4:], centroids, category[4:])
    torch.testing.assert_close(loss(x, centroids, category), halves / 2)


def test_softmax_loss_is_the_cross_entropy_of_its_scores():
    loss = nn.CatalogueSoftmaxLoss(13, normalize=True, product_dtype=torch.float32)
    query, table, bias, label = (
        torch.randn(5, 8),
        torch.randn(40, 8),
        torch.randn(40),
        torch.arange(5),
    )
    scores = 13 * torch.cosine_similarity(query[:, None], table, dim=-1) + bias
    torch.testing.assert_close(loss.scorer(table, bias)(query), scores)
    expected = torch.nn.functional.cross_entropy(scores, label)
    torch.testing.assert_close(loss(query, table, label, bias), expected)
