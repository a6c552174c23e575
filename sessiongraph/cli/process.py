"""Starting and ending a command's process quickly.

Torch and PyG make half a million objects when they are imported. Searching those for garbage, and
taking them apart at the end, would be four tenths of a short command's time.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import click

from sessiongraph import plugins


@cache
def import_libraries() -> None:
    """Imports the heavy part of the package, while the garbage collector rests."""
    gc.disable()
    try:
        import_module("sessiongraph.recommender")
    finally:
        gc.freeze()
        gc.unfreeze()  # All is now in the oldest generation, which is seldom searched.
        gc.enable()


class TorchCommand(click.Command):
    """A command that needs torch. It is imported after the options are read, so help is instant."""

    def invoke(self, ctx: click.Context) -> Any:
        import_libraries()
        return super().invoke(ctx)


def run_to_exit(command: Callable[[], object]) -> None:
    """Runs a click command as the whole process. Threads and exit handlers finish as usual."""
    succeeded = False

    @atexit.register  # The first to be registered is the last to run.
    def skip_teardown() -> None:
        if succeeded and not plugins.imported:  # A plugin may have left a file open.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    try:
        command()
    except SystemExit as end:
        succeeded = not end.code
        raise
