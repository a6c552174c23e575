"""``sessiongraph plot``."""

from pathlib import Path
from typing import Any

import click

from sessiongraph.cli.options import one_or_all, plugin_option, reader_options

# The function of each kind, and which options it takes.
_KINDS = {
    "curves": ("curves", []),
    "embeddings": ("embeddings", []),
    "categories": ("categories", ["data"]),
    "contexts": ("contexts", []),
    "sweep": ("sweep", ["metric"]),
    "time": ("accuracy_by_time", ["metric"]),
}


@click.command()
@click.argument("kind", metavar="KIND", type=click.Choice(list(_KINDS)))
@click.argument(
    "folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .svg or .pdf file.  [default: KIND.png in the first DIR]",
)
@click.option("--metric", help="For sweep and time, as mrr@20.")
@click.option(
    "--data", metavar="NAME_OR_PATH", multiple=True, callback=one_or_all, help="For categories."
)
@plugin_option
@reader_options
def plot(kind: str, folders: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Draw a figure, and print the name of its file.

    \b
    From the folders of trained models:
    curves      The loss and the validation figure in each epoch
    embeddings  The items in two dimensions, and how evenly they are spread
    categories  How many recommendations share the next item's category
    contexts    ISCON's contexts, with their typical items
    \b
    From the --out folder of benchmark:
    sweep       Accuracy by a setting
    time        Accuracy by training time
    """
    from sessiongraph import plots
    from sessiongraph.files import open_atomically

    function, taken = _KINDS[kind]
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if stray := given.keys() - taken - (options.keys() - {"metric"} if "data" in taken else set()):
        raise click.UsageError(f"{kind} takes no --{min(stray).replace('_', '-')}.")
    if kind == "contexts" and len(folders) > 1:
        raise click.UsageError("contexts takes one DIR.")
    out = out or folders[0] / f"{kind}.png"
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--out must end in .png, .svg or .pdf.")
    figure = getattr(plots, function)(*folders, **given)
    with open_atomically(out) as file:
        figure.savefig(file, format=out.suffix[1:].lower())
    click.echo(out)
