"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sessiongraph.cli.process import import_libraries
from sessiongraph.errors import InputError
from sessiongraph.plugins import import_plugin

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


def settings_option(text: str) -> Callable[[Command], Command]:
    """``--set KEY=VALUE``, as the dictionary ``settings``."""
    attributes: dict[str, Any] = {"metavar": "KEY=VALUE", "multiple": True, "help": text}
    return click.option("--set", "settings", callback=_parse_settings, **attributes)


def _parse_settings(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> Any:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in --set lr=0.002.")
    return dict(pair.split("=", 1) for pair in pairs)


def _import_plugins(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> None:
    try:
        for path in paths:
            import_libraries()
            import_plugin(path)
    except InputError as error:
        raise click.BadParameter(str(error)) from error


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

plugin_option = click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_import_plugins,
    help="A Python file that registers your own models.",
)
device_option = click.option("--device", default="cpu", show_default=True, help="cpu or cuda[:N].")
model_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
raw_ids_option = click.option(
    "--raw-ids", is_flag=True, help="Put no ' before an id that a spreadsheet takes for a formula."
)
