"""The comparison models' names and recipes. Validation stops all of them."""

from dataclasses import replace
from typing import Any

from sessiongraph.data import Examples
from sessiongraph.models.baselines.atten_mixer import AttenMixer
from sessiongraph.models.baselines.cotrec import COTREC
from sessiongraph.models.baselines.csrm import CSRM
from sessiongraph.models.baselines.dhcn import DHCN
from sessiongraph.models.baselines.gce_gnn import GCEGNN
from sessiongraph.models.baselines.gru4rec import GRU4Rec
from sessiongraph.models.baselines.hide import HIDE
from sessiongraph.models.baselines.narm import NARM
from sessiongraph.models.baselines.sr_gnn import SRGNN
from sessiongraph.models.baselines.stamp import STAMP
from sessiongraph.models.baselines.tagnn import TAGNN
from sessiongraph.models.recipe import Recipe, Schedule
from sessiongraph.models.registry import register_model
from sessiongraph.models.sizing import sized_schedule

_STEPPED = Schedule(lr_decay=0.1, decay_every=3, weight_decay=1e-5)  # SR-GNN's, which most took on.
_CONSTANT = Schedule(lr_decay=1)
_STAMP = replace(_CONSTANT, batch_size=512, lr=0.003, max_epochs=10)
# ISCON's paper runs up to 200 epochs at 0.001. This is our shorter stand-in, the same for all four.
_FOR_USERS = Schedule(batch_size=512, lr=0.004, lr_decay=0.85, weight_decay=1e-5)


def _sized(train: Examples) -> Recipe:
    """Most of them start slowly, so HearInt's quickly falling rate would stop them short."""
    schedule = sized_schedule(train).schedule
    return Recipe(schedule=replace(schedule, lr_decay=0.9, patience=max(schedule.patience, 2)))


def _shops(schedule: Schedule, **arguments: dict[str, Any]) -> dict[str, Recipe]:
    names = "tmall", "retailrocket", "diginetica"
    return {name: Recipe(arguments.get(name, {}), schedule) for name in names}


_USER_LOGS = dict.fromkeys(("reddit", "foursquare"), Recipe(schedule=_FOR_USERS))

_ZOO: dict[str, tuple[Any, str, dict[str, Recipe]]] = {
    "gru4rec": (GRU4Rec, "GRU4Rec's architecture, trained on prefixes like the others", _USER_LOGS),
    "narm": (NARM, "NARM: a GRU with attention", _shops(replace(_CONSTANT, batch_size=512))),
    "stamp": (STAMP, "STAMP: attention from the last click and the mean", _shops(_STAMP)),
    "sr-gnn": (SRGNN, "SR-GNN: a gated step over the session's transitions", _shops(_STEPPED)),
    "tagnn": (
        TAGNN,
        "TAGNN: SR-GNN with attention from each candidate",
        _shops(_STEPPED) | _USER_LOGS,
    ),
    "gce-gnn": (
        GCEGNN,
        "GCE-GNN: attention in the session's graph and in that of all sessions",
        _shops(_STEPPED, tmall={"hop_dropout": 0.6, "local_dropout": 0.5}, diginetica={"hops": 2}),
    ),
    "dhcn": (
        DHCN,
        "S²-DHCN: items averaged over a hypergraph of all prefixes",
        _shops(_CONSTANT, tmall={"num_layers": 1, "ssl_weight": 0.02, "click_input": "tanh"}),
    ),
    "cotrec": (
        COTREC,
        "COTREC: an item graph and a session graph that teach each other",
        _shops(
            _CONSTANT,
            tmall={"ssl_weight": 0.01, "click_input": "plain"},
            retailrocket={"ssl_weight": 0.01},
            diginetica={"ssl_weight": 0.001, "perturbation": 0.5},
        )
        | _USER_LOGS,
    ),
    "hide": (
        HIDE,
        "HIDE: a hypergraph for each session, and a slice for each intent",
        _shops(_STEPPED),
    ),
    "atten-mixer": (
        AttenMixer,
        "Atten-Mixer: attention from the last one to seven clicks, mixed",
        _shops(replace(_STEPPED, max_epochs=10)),
    ),
    "csrm": (CSRM, "CSRM: NARM with a memory of the latest sessions", _USER_LOGS),
}

for _name, (_builder, _description, _recipes) in _ZOO.items():
    register_model(_name, _builder, description=_description, recipes=_recipes, sized_recipe=_sized)
