"""Candidate sources and groups of features, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from sessiongraph.errors import InputError, unknown_name

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Piece:
    """A function, its number of candidates or of features, and whether it reads users' pasts."""

    function: Callable[..., Any]
    width: int
    personal: bool


SOURCES: dict[str, Piece] = {}
FEATURES: dict[str, Piece] = {}


def register_source(
    name: str, count: int, *, personal: bool = False
) -> Callable[[Function], Function]:
    """Decorates a function of an :class:`Evidence` and ``count``, which returns examples x
    ``count`` items, padded with -1. ``rerank_sources`` then takes its name."""
    return _register(SOURCES, name, count, personal)


def register_feature(
    name: str, width: int, *, personal: bool = False
) -> Callable[[Function], Function]:
    """Decorates a function of an :class:`Evidence` and its examples x candidates items, which
    returns ``width`` arrays that broadcast to that shape. ``rerank_features`` takes its name."""
    return _register(FEATURES, name, width, personal)


def chosen(pieces: dict[str, Piece], kind: str, names: str) -> dict[str, Piece]:
    """The pieces in a list with commas."""
    wanted: Iterable[str] = [name.strip() for name in names.split(",") if name.strip()]
    for name in wanted:
        if name not in pieces:
            raise unknown_name(kind, name, pieces)
    return {name: pieces[name] for name in wanted}


def _register(pieces: dict[str, Piece], name: str, width: int, personal: bool) -> Any:
    def decorate(function: Function) -> Function:
        if name in pieces:
            raise InputError(f"The re-ranker already has a piece named {name!r}.")
        pieces[name] = Piece(function, width, personal)
        return function

    return decorate
