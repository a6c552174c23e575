"""When an op leaves its definition for a kernel."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]

FAST_GPU = os.environ.get("SESSIONGRAPH_FAST_GPU") != "0"
"""Whether a GPU uses the Triton kernels and CUDA graphs."""

_HAS_TRITON = find_spec("triton") is not None
_TRITON_TYPES = torch.float32, torch.bfloat16, torch.float16


class _Switch(threading.local):
    """Unlike a context variable, it can be read under ``torch.compile``."""

    def __init__(self) -> None:
        self.on = True


_kernels = _Switch()


@contextmanager
def definitions_only() -> Iterator[None]:
    """Runs every op through its plain torch definition."""
    before, _kernels.on = _kernels.on, False
    try:
        yield
    finally:
        _kernels.on = before


def fits_cpu_kernel(*tensors: Tensor | None) -> bool:
    """Kernels take float32 on the CPU. Tracing and autocast need ops that torch can see into."""
    for tensor in tensors:
        if tensor is not None and not (tensor.is_cpu and tensor.dtype == torch.float32):
            return False
    tracing = torch.compiler.is_compiling()
    return not tracing and _kernels.on and not torch.is_autocast_enabled("cpu")


def fits_triton_kernel(first: Tensor, *others: Tensor | None) -> bool:
    """They take CUDA tensors of up to 32 bits, on cards that have bfloat16 (sm_80 and newer)."""
    if not (FAST_GPU and first.is_cuda and _HAS_TRITON and _kernels.on):
        return False
    fitting = (x is None or (x.is_cuda and x.dtype in _TRITON_TYPES) for x in (first, *others))
    return all(fitting) and torch.cuda.get_device_capability(first.device)[0] >= 8


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """``tensor.to(device)``, without waiting for the work that a GPU has in its queue."""
    if tensor.is_cpu and device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def run_kernel(function: type[torch.autograd.Function], *arguments: Any) -> Tensor:
    """``function.apply``, without autograd's fixed cost where no gradient is recorded."""
    if torch.is_grad_enabled():
        return function.apply(*arguments)
    return function.forward(SimpleNamespace(save_for_backward=lambda *_: None), *arguments)


def as_array(tensor: Tensor) -> Array:
    """A CPU tensor, contiguous, for a kernel. NumPy has no bfloat16, so that comes as its bits."""
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.uint16)
    return tensor.contiguous().numpy(force=True)
