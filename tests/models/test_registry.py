import pytest
import torch

from sessiongraph.errors import InputError
from sessiongraph.models import (
    HearInt,
    Model,
    Recipe,
    Schedule,
    create_model,
    list_models,
    model_entry,
    register_model,
)
from sessiongraph.testing import check_model
from tests.helpers import DEVICES, examples_of


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", list_models())
def test_every_model_keeps_the_contract(name, device):
    check_model(name, device=device)


def test_create_and_list():
    model = create_model("hearint-s", 30, "diginetica", channels=8)
    assert isinstance(model, HearInt)
    assert (model.table.shape, len(model.short_term.layers), model.long_term) == ((30, 8), 2, None)
    assert list_models("hearint-n?") == ["hearint-nt", "hearint-nc"]


def test_settings_come_from_the_signature_then_the_recipe_then_the_caller():
    @register_model("mine", recipes={"tmall": Recipe({"width": 2}, Schedule(epochs=7))})
    def mine(num_items, width=1, rate: float = 1, on=True, limit: int | None = None, part=print):
        """My model."""

    entry = model_entry("mine")
    assert entry.description == "My model."
    assert entry.recipe().arguments == {"width": 1, "rate": 1, "on": True, "limit": None}
    recipe = entry.recipe("tmall", rate="0.5", on="False", limit="3", lr=1)
    assert recipe.arguments == {"width": 2, "rate": 0.5, "on": False, "limit": 3}
    assert recipe.schedule == Schedule(epochs=7, lr=1.0)
    assert entry.recipe("tmall", epochs="none").schedule.epochs is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chanels": 8}, "Did you mean 'channels'"),
        ({"channels": "wide"}, "channels must be a whole number, but is 'wide'"),
        ({"channels": 2.5}, "channels must be a whole number"),
        ({"channels": True}, "channels must be a whole number"),
        ({"decouple": "maybe"}, "decouple must be true or false"),
        ({"channels": 0}, "channels must be at least 1"),
        ({"dropout": "nan"}, "dropout must be from 0 to 1"),
        ({"negatives": "centroid"}, "Did you mean 'centroids'"),
        ({"short_term": False, "long_term": False}, "needs a branch"),
        ({"lr": 0.1}, "setting of the training"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        create_model("hearint", 10, **settings)


def test_a_name_is_registered_once():
    with pytest.raises(InputError, match="already registered"):
        register_model("hearint", Model)


def test_references_by_hand():
    training = examples_of([[4, 4, 4, 1, 1, 0], [2, 3, 4]]).sessions
    asked = examples_of([[3, 0, 2, 0, 1]])[3:]
    for name, expected in {"popular": [4, 1, 0, 2, 3], "recent": [0, 2, 3, 4, 1]}.items():
        model = create_model(name, 5)
        model.observe(training)
        scores = model.score(model.collate(asked))
        assert torch.argsort(scores[0], descending=True, stable=True).tolist() == expected
