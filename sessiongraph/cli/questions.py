"""The options that say which sessions a command answers for."""

import re
from typing import Any

import click

from sessiongraph.cli.options import one_or_all, together
from sessiongraph.cli.process import TorchCommand


class ItemsCommand(TorchCommand):
    """Reads ``--items A B`` as ``--items=A --items=B``, since click has no option of any length."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled, listing = [], False
        for argument in args:
            if re.match(r"--|-[kh]\d*$", argument):
                listing = argument == "--items"
                spelled += [] if listing else [argument]
            else:
                spelled.append(f"--items={argument}" if listing else argument)
        return super().parse_args(ctx, spelled)


question_options = together(
    click.option(
        "--data", metavar="PATH", multiple=True, callback=one_or_all, help="Sessions, as a log."
    ),
    click.option(
        "--items", metavar="ID...", multiple=True, help="One session's clicks, oldest first."
    ),
    click.option(
        "--user", metavar="ID", multiple=True, help="A user, alone or as the one of --items."
    ),
    click.option(
        "--at", metavar="TIME", help="When it is asked. After a gap a new session begins."
    ),
)


def question(data: Any, items: tuple[str, ...], user: tuple[str, ...]) -> dict[str, Any]:
    """The keywords ``data`` and ``users`` for a ``Recommender``."""
    if bool(data) == bool(items or user):
        raise click.UsageError("Give one of --data, --items and --user, or the last two together.")
    return {"data": [items] if items else data, "users": user or None}
