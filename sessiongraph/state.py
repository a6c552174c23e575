"""Saving and loading a module's fitted state."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import Tensor


def tensor_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """The content of a safetensors file. Tensors may be on any device, and may share memory."""
    options: dict[str, Any] = {"copy": True, "memory_format": torch.contiguous_format}
    copies = {name: tensor.to("cpu", **options) for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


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
