"""``--plugin``, which imports a user's own models."""

import importlib.util
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path

import click


def _import_plugins(_: click.Context, __: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in paths:
        # The whole path is the module's name, so that it can shadow no other module.
        name = f"sessiongraph_plugin_{path}".replace(".", "_")
        if name in sys.modules:
            continue
        loader = SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_loader(name, loader)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        sys.path.append(str(path.parent))  # It may import the files beside it.
        try:
            loader.exec_module(sys.modules[name])
        except Exception as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
            place = f"{path}{lines[-1] if lines else ''}"
            raise click.BadParameter(f"{place}: {type(error).__name__}: {error}") from error


plugin_option = click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_import_plugins,
    help="A Python file that registers your own models.",
)
