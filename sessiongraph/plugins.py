"""Importing a user's own models from a file."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

from sessiongraph.errors import InputError

imported: list[Path] = []
"""The files so far, which a benchmark's processes import again."""


def import_plugin(path: Path) -> None:
    """Runs the file at an absolute path as a module, once."""
    # The whole path is the module's name, so that it can shadow no other module.
    name = f"sessiongraph_plugin_{path}".replace(".", "_")
    if name in sys.modules:
        return
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.append(str(path.parent))  # It may import the files beside it.
    try:
        # From the source, since cached bytecode misses an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {type(error).__name__}: {error}") from error
    imported.append(path)
