"""The one look of all figures."""

import math
import os
from typing import TYPE_CHECKING, Any

from sessiongraph.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str]


def panels(
    rows: int, columns: int, width: float = 3.6, height: float = 3, **options: Any
) -> tuple["Figure", Any]:
    """A figure, which needs no screen, and its axes as a matrix."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise InputError("Plots need matplotlib. Run: pip install matplotlib") from error
    figure = Figure((columns * width, rows * height), dpi=130, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for panel in axes.flat:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def in_rows(count: int, most: int, width: float, height: float) -> tuple["Figure", Any]:
    """A figure of ``count`` panels in even rows of at most ``most``, and its axes in order."""
    rows = math.ceil(count / most)
    figure, axes = panels(rows, math.ceil(count / rows), width, height)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.flat[:count]


def literal(text: object) -> str:
    """A name or an id that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")
