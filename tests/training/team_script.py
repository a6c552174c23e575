"""Trains the zoo under torchrun, and prints what each process ended with."""

import hashlib
import json

from sessiongraph import team
from sessiongraph.data import Examples, Split
from sessiongraph.datasets.demo import generate_shop
from sessiongraph.models import list_models, model_entry
from sessiongraph.state import tensor_bytes
from sessiongraph.training import run_experiment

# The last batch has one example, so two of the processes have none.
split = Split("", Examples.from_sessions(generate_shop(60, 40, 10))[:129], None)
options = {"epochs": 2, "batch_size": 64, "channels": 8}


def loss():
    return run_experiment("sr-gnn", split, **options, lr=0.05).metrics["epochs"][-1]["loss"]


def state(name, **settings):
    model = run_experiment(name, split, **options, **settings).model
    return team.gathered(hashlib.sha256(tensor_bytes(model.state_dict())).hexdigest())


lone_loss, team.agree_on = loss(), lambda model: None  # They must agree without its help.
with team.joined():
    names = [name for name in list_models() if "channels" in model_entry(name).recipe().arguments]
    states = {name: state(name) for name in names}
    states["sampled"] = state("hearint", softmax_samples=5, cluster_interval=2)
    found = {"states": states, "lone_loss": lone_loss, "shared_loss": loss()}
    team.by_leader(lambda: print(json.dumps(found)))
