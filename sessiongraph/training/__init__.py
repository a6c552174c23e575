"""The one training loop, and a whole run around it."""

from sessiongraph.training.checkpoints import Checkpoints
from sessiongraph.training.experiment import Run, run_experiment
from sessiongraph.training.listener import Epoch, Listener
from sessiongraph.training.loop import Trainer

__all__ = ["Checkpoints", "Epoch", "Listener", "Run", "Trainer", "run_experiment"]
