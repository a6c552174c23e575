from contextlib import nullcontext

import pytest
import torch

from sessiongraph.data import Sessions
from sessiongraph.models import list_models, model_entry
from sessiongraph.ops import definitions_only
from tests.helpers import DEVICES, as_pairs, examples_of
from tests.models import dense_hearint as dense

TRAINING = torch.randint(12, (25, 5), generator=torch.Generator().manual_seed(1)).tolist()
# Repeats, a return, a single click, items with no counts, and a prefix above the length limit.
ASKED = [[3, 1, 3, 3, 7, 1, 0], [5, 5, 5], [2, 9], [12, 13, 4, 12, 8], [*range(11), 2, 6]]
CASES = [(name, {}) for name in list_models("hearint*")] + [
    ("hearint", {"num_layers": 3}),
    ("hearint", {"negatives": "centroids"}),
    ("hearint", {"negatives": "batch"}),
    ("hearint", {"attention_positions": False, "mask_threshold": 0.3}),
]


def prepared(name, overrides, device="cpu"):
    small = {"channels": 10, "num_clusters": 4, "max_length": 8, "dropout": 0.0}
    recipe = model_entry(name).recipe(**small, mask_probability=0.6, **overrides)
    model = model_entry(name).build(14, recipe)
    model.softmax.product_dtype = torch.float32
    for parameter in model.parameters():
        parameter.data *= 3  # Or else every attention is nearly uniform, right or wrong.
    model.observe(Sessions.from_lists(TRAINING))
    parameters = {n: p.detach().double().requires_grad_() for n, p in model.named_parameters()}
    examples = examples_of(ASKED)
    prefixes = [prefix[-8:] for prefix, _ in as_pairs(examples)]
    return (
        model.to(device),
        recipe.settings,
        parameters,
        model.collate(examples).to(device),
        prefixes,
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "overrides"), CASES)
def test_scores_equal_the_dense_equations(name, overrides, device):
    model, settings, p, batch, prefixes = prepared(name, overrides, device)
    r = dense.session_vectors(p, prefixes, dense.count_pairs(TRAINING), settings)
    scores = model.eval().score(batch).cpu()
    torch.testing.assert_close(scores, dense.scores(p, r).float(), rtol=0, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("path", [nullcontext, definitions_only])
@pytest.mark.parametrize(("name", "overrides"), CASES)
def test_loss_and_gradients_equal_the_dense_equations(name, overrides, path, device):
    model, settings, p, batch, prefixes = prepared(name, overrides, device)
    torch.manual_seed(5)
    with path():
        loss = model.loss(batch)
        loss.backward()

    category, centroids = (tensor.cpu() for tensor in model.clustering(model.table))
    centroids, masks = centroids.double(), None
    if settings["decouple"]:
        torch.manual_seed(5)
        draws = torch.rand(2, len(batch.click_index), device=device).cpu()
        thresholds = settings["mask_threshold"], settings["mask_probability"]
        masks = [
            dense.decouple(prefix, category, centroids, own_draws, *thresholds)
            for prefix, own_draws in zip(
                prefixes, draws.split([*map(len, prefixes)], 1), strict=True
            )
        ]
        assert not any(all(map(all, side)) for side in zip(*masks, strict=True))
    r = dense.session_vectors(p, prefixes, dense.count_pairs(TRAINING), settings, masks)
    expected = dense.loss(p, r, batch.y.cpu(), category, centroids, settings)
    expected.backward()

    torch.testing.assert_close(loss.cpu(), expected.float())
    for key, parameter in model.named_parameters():
        torch.testing.assert_close(parameter.grad.cpu(), p[key].grad.float(), rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize("optimizer", [torch.optim.SGD, torch.optim.Adam, torch.optim.Adagrad])
def test_learns_in_a_plain_loop_with_any_optimiser(optimizer):
    model, _, _, batch, _ = prepared("hearint-nt", {})
    optimizer, losses = optimizer(model.parameters(), lr=0.03), []
    for _ in range(30):
        optimizer.zero_grad()
        losses.append(model.loss(batch))
        losses[-1].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0]


def test_a_training_step_keeps_every_tensor_on_the_models_device():
    """The meta device stands in for a GPU: it too refuses to mix with CPU tensors."""
    model, _, _, batch, _ = prepared("hearint", {}, "meta")
    model.loss(batch).backward()
    assert model.table.grad.is_meta
    assert model.eval().score(batch).shape == (batch.num_graphs, 14)


def test_recipes_are_the_papers():
    names = ["num_layers", "mask_probability", "channels", "batch_size", "lr", "lr_decay"]
    names += ["num_clusters"]
    for dataset, own in {
        "tmall": [1, 0.4],
        "retailrocket": [2, 0.1],
        "diginetica": [2, 0.1],
    }.items():
        settings = model_entry("hearint").recipe(dataset).settings
        assert [settings[name] for name in names] == [*own, 100, 100, 0.001, 0.6, 100]
