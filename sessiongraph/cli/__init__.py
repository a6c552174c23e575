"""The command line. Commands import torch only when they run, so that help is instant."""

import warnings
from typing import Any

import click

import sessiongraph
from sessiongraph.cli.benchmark import benchmark
from sessiongraph.cli.contexts import contexts
from sessiongraph.cli.evaluate import evaluate
from sessiongraph.cli.listings import datasets, models
from sessiongraph.cli.options import plugin_option
from sessiongraph.cli.plot import plot
from sessiongraph.cli.recommend import recommend
from sessiongraph.cli.train import train, update
from sessiongraph.errors import InputError


class _Mistake(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Turns what the user can fix into one message, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        # PyG sets this off when it is imported. Nothing here uses TorchScript.
        warnings.filterwarnings("ignore", "`torch.jit.script`")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except (InputError, FloatingPointError, OSError) as error:
            raise _Mistake(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[train, update, recommend, evaluate, contexts, benchmark, plot, models, datasets],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(sessiongraph.__version__)
@plugin_option
def main() -> None:
    """Session-based next-item recommendation on PyTorch Geometric."""
