"""Session-based next-item recommendation on PyTorch Geometric."""

from typing import TYPE_CHECKING, Any

from sessiongraph.errors import InputError

if TYPE_CHECKING:
    from sessiongraph.recommender import Recommender

__all__ = ["InputError", "Recommender"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    if name == "Recommender":  # Imported late, so that `sessiongraph --help` needs no torch.
        from sessiongraph.recommender import Recommender

        return Recommender
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
