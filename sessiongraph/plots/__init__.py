"""The figures of ``sessiongraph plot``. Each function returns a matplotlib ``Figure``."""

from typing import Any

from sessiongraph.plots.results import accuracy_by_time, curves, sweep

__all__ = ["accuracy_by_time", "categories", "contexts", "curves", "embeddings", "sweep"]


def __getattr__(name: str) -> Any:
    if name in __all__:  # Imported late, so that plots of results need no torch.
        from sessiongraph.plots import vectors

        return getattr(vectors, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
