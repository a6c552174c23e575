"""``sessiongraph models`` and ``sessiongraph datasets``."""

import click
from rich.table import Column

from sessiongraph.cli.options import plugin_option
from sessiongraph.cli.process import TorchCommand
from sessiongraph.cli.tables import print_table


@click.command(cls=TorchCommand)
@click.argument("name", required=False)
@plugin_option
def models(name: str | None) -> None:
    """List the models, or the settings of the model NAME."""
    from sessiongraph.models import list_models, model_entry

    if name is None:
        rows = ([model, model_entry(model).description] for model in sorted(list_models()))
        print_table([Column("model", no_wrap=True), "description"], rows)
        return
    entry = model_entry(name)
    recipes = [entry.recipe(dataset).settings for dataset in [None, *entry.recipes]]
    print_table(
        ["setting", "default", *entry.recipes],
        ([key, *(str(recipe[key]).lower() for recipe in recipes)] for key in recipes[0]),
    )
    click.echo("On other data, some defaults follow its size. See metrics.json.", err=True)


@click.command(cls=TorchCommand)
def datasets() -> None:
    """List the named datasets."""
    from sessiongraph.datasets import DATASETS

    rows = ([name, f"{data.num_items:,}", data.description] for name, data in DATASETS.items())
    print_table(
        [Column("dataset", no_wrap=True), Column("items", justify="right"), "description"], rows
    )
