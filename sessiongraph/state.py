"""Saving and loading a module's fitted state."""

import errno
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from sessiongraph.files import replacing


def tensor_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    """The content of a safetensors file. Tensors may be on any device, and may share memory."""
    return safetensors.torch.save(_apart(tensors))


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """Writes such a file atomically, without holding a second copy of it in memory."""
    with replacing(path) as partial:
        try:
            safetensors.torch.save_file(_apart(tensors), partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from error


def _apart(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Safetensors refuses tensors that share memory."""
    users = Counter(tensor.untyped_storage().data_ptr() for tensor in tensors.values())
    return {
        name: tensor.to("cpu", copy=users[tensor.untyped_storage().data_ptr()] > 1).contiguous()
        for name, tensor in tensors.items()
    }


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
