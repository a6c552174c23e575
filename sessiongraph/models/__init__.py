"""The zoo: models by name, their recipes, and the contract that they keep."""

from sessiongraph.models import auto  # noqa: F401
from sessiongraph.models.base import Model, Stage
from sessiongraph.models.baselines import (
    COTREC,
    CSRM,
    DHCN,
    GCEGNN,
    HIDE,
    NARM,
    SRGNN,
    STAMP,
    TAGNN,
    AttenMixer,
    GRU4Rec,
)
from sessiongraph.models.embedding import EmbeddingModel
from sessiongraph.models.hearint import HEARINT_RECIPES, HearInt, size_hearint
from sessiongraph.models.iscon import ISCON, ISCON_RECIPES
from sessiongraph.models.neighbours.references import STAN, VSKNN, ItemKNN
from sessiongraph.models.recipe import Recipe, Reranking, Schedule
from sessiongraph.models.references import Popular, Recent, UserPopular
from sessiongraph.models.registry import create_model, list_models, model_entry, register_model
from sessiongraph.models.rerank import Reranked

__all__ = [
    "COTREC",
    "CSRM",
    "DHCN",
    "GCEGNN",
    "HEARINT_RECIPES",
    "HIDE",
    "ISCON",
    "ISCON_RECIPES",
    "NARM",
    "SRGNN",
    "STAMP",
    "STAN",
    "TAGNN",
    "VSKNN",
    "AttenMixer",
    "EmbeddingModel",
    "GRU4Rec",
    "HearInt",
    "ItemKNN",
    "Model",
    "Popular",
    "Recent",
    "Recipe",
    "Reranked",
    "Reranking",
    "Schedule",
    "Stage",
    "UserPopular",
    "create_model",
    "list_models",
    "model_entry",
    "register_model",
    "size_hearint",
]
