"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def one_or_all(_: click.Context, __: click.Parameter, data: tuple[str, ...]) -> Any:
    """A single ``--data`` may name a dataset. Several are files."""
    return data[0] if len(data) == 1 else data or None


def _column(role: str, text: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(f"--{role}-col", metavar="COLUMN", help=text, **attributes)


reader_options = together(
    _column("session", "The session's id: a header, a number from 0, or none."),
    _column("item", "The item's id."),
    _column("user", "The user's id."),
    _column(
        "time", "The time. Repeat it for a date and a clock, or year, month, day.", multiple=True
    ),
    _column("order", "A number that orders a session's clicks."),
    _column("event", "The event's type."),
    click.option("--events", metavar="A,B", multiple=True, help="The event types that count."),
    click.option("--session-gap", metavar="TIME", help="Idle time that ends a session, as 30m."),
    click.option("--time-format", metavar="FORMAT", help="How dates are written, as %d/%m/%Y."),
    click.option("--time-unit", metavar="UNIT", help="What numeric times count: ms, s, m, d, ..."),
    click.option(
        "--drop-incomplete/--no-drop-incomplete",
        default=None,
        help="Drop and count rows that lack an id or a time, or stop at them.  [default: stop]",
    ),
    click.option("--min-user-events", type=int, help="Leave out users with fewer events."),
    click.option("--delimiter", metavar="CHAR", help="What parts a text file's cells."),
    click.option("--encoding", metavar="NAME", help="A text file's encoding.  [default: utf-8]"),
    click.option("--quotes/--no-quotes", default=None, help='Whether " encloses a cell.'),
)

learning_options = together(
    click.option("--overwrite", is_flag=True, help="Replace the run in that folder."),
    click.option("--resume", is_flag=True, help="Continue the run that was interrupted there."),
    click.option("--min-item-count", type=int, help="Do not learn items with fewer events."),
    click.option("--min-session-length", type=int, help="Do not learn shorter sessions."),
)

device_option = click.option("--device", default="cpu", show_default=True, help="cpu or cuda[:N].")
model_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
raw_ids_option = click.option(
    "--raw-ids", is_flag=True, help="Put no ' before an id that a spreadsheet takes for a formula."
)
