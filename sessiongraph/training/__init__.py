"""The one training loop, and a whole run around it."""

from sessiongraph.training.experiment import Run, run_experiment
from sessiongraph.training.loop import Epoch, Listener, Trainer

__all__ = ["Epoch", "Listener", "Run", "Trainer", "run_experiment"]
