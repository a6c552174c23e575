"""Fitted state whose size comes from the data."""

from collections.abc import Mapping

import torch
from torch import Tensor


def resize_buffers_on_load(module: torch.nn.Module) -> None:
    """Lets ``load_state_dict`` give the module's buffers the sizes that they were saved with."""
    module.register_load_state_dict_pre_hook(_resize)


def _resize(
    module: torch.nn.Module, state: Mapping[str, Tensor], prefix: str, *rest: object
) -> None:
    for name, buffer in module.named_buffers():
        saved = state.get(prefix + name)
        if saved is not None and saved.shape != buffer.shape:
            owner, _, attribute = name.rpartition(".")
            setattr(module.get_submodule(owner), attribute, buffer.new_empty(saved.shape))
