"""Reading a builder's settings from its signature, and checking values against their types."""

import inspect
import numbers
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sessiongraph.errors import InputError
from sessiongraph.models.recipe import Setting

_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    type(None): "none",
}
_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class SettingSpec:
    """A setting's name, its default, and the types that it may have."""

    name: str
    default: Setting
    types: tuple[type, ...]

    def convert(self, value: object) -> Setting:
        """The value in the setting's type. Text, as the command line gives it, is parsed."""
        for kind in self.types:
            try:
                return _as_type(value, kind)
            except ValueError:
                continue
        allowed = " or ".join(_DESCRIPTIONS[kind] for kind in self.types)
        raise InputError(f"The setting {self.name} must be {allowed}, but is {value!r}.")


def settings_of(builder: Callable[..., Any]) -> dict[str, SettingSpec]:
    """The parameters that have a default and a plain type: a number, a flag or text."""
    specs = {}
    for name, parameter in inspect.signature(builder).parameters.items():
        annotation, default = parameter.annotation, parameter.default
        types = typing.get_args(annotation) or (annotation,)
        if not all(kind in tuple(_DESCRIPTIONS) for kind in types):
            types = (type(default),) if default is not None else ()
        if types and isinstance(default, Setting):
            specs[name] = SettingSpec(name, default, types)
    return specs


def _as_type(value: Any, kind: type) -> Any:
    if isinstance(value, str):
        if kind in (int, float, str):
            return kind(value)
        value = _WORDS.get(value.lower(), value)
    if type(value) is kind:
        return value
    number = {int: numbers.Integral, float: numbers.Real}.get(kind)
    if number and isinstance(value, number) and not isinstance(value, bool):
        return kind(value)
    raise ValueError(value)
