"""``sessiongraph benchmark``."""

from pathlib import Path
from typing import Any

import click

from sessiongraph.cli.options import device_option, plugin_option, reader_options, settings_option
from sessiongraph.cli.process import TorchCommand

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    """Parts them at commas, but for the one in a file's name."""
    parts = ([text] if Path(text).is_file() else text.split(",") for text in lists)
    return [name.strip() for names in parts for name in names if name.strip()]


def _numbers(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> list[int]:
    return [click.INT(name, option, context) for name in _names(context, option, lists)]


def _listing(*names: str, text: str) -> Any:
    return click.option(*names, metavar="A,B", multiple=True, callback=_names, help=text)


@click.command(cls=TorchCommand)
@click.argument("suite")
@_listing("--models", text="Only these models, which may be your own.")
@_listing("--data", text="Only these datasets or logs.")
@_listing("--add-models", text="Further models.")
@_listing("--add-data", text="Further datasets or logs.")
@click.option("--seeds", metavar="0,1", multiple=True, callback=_numbers, help="Other seeds.")
@settings_option("A setting for every model that has it, as channels=64.")
@click.option("--against", metavar="ROW", help="Give all rows a paired test against this one.")
@click.option("--split", metavar="time|user", help="How a log is split.  [default: as the suite]")
@click.option("--quick", is_flag=True, help="Try the suite on the demo, in about a minute.")
@click.option("--run/--no-run", default=True, help="Whether to run what has no record yet.")
@click.option("--rerun", is_flag=True, help="Also run what has a record.")
@click.option("--jobs", default=1, show_default=True, help="How many cells run at once.")
@click.option("--max-minutes", type=float, help="Cut a longer training short, and mark its cell.")
@click.option(
    "--out", type=_FOLDER, default="runs/benchmark", show_default=True, help="For tables."
)
@click.option("--records", type=_FOLDER, help="For the cells' records.  [default: cells in --out]")
@device_option
@plugin_option
@reader_options
def benchmark(suite: str, **options: Any) -> None:
    """Run a SUITE, and print its table. Repeat the command to resume it.

    \b
    hearint            HearInt beside eight other models (its Table 2)
    hearint-ablation   HearInt without each of its parts (Table 3)
    hearint-clusters   HearInt by its number of categories (Figure 5)
    iscon              ISCON beside four others and its ablation (Tables 2, 3)
    iscon-sensitivity  ISCON by its four main settings (Figure 4)
    records            auto and plain counting, beside the best in print
    speed              Every feature, through Python and the command line
    """
    from sessiongraph.benchmark import run_suite
    from sessiongraph.cli.tables import print_table
    from sessiongraph.console import plain_console

    report = run_suite(suite, **options)
    for table in report.tables:
        plain_console().print(table.caption, soft_wrap=True)
        print_table(table.rows[0], table.rows[1:])
    if report.failures:
        raise click.ClickException("\n".join(map(str, report.failures)))
