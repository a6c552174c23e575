"""When an op leaves its definition for a kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]

_kernels_allowed = ContextVar("kernels_allowed", default=True)


@contextmanager
def definitions_only() -> Iterator[None]:
    """Runs every op through its plain torch definition, as it runs on a GPU."""
    token = _kernels_allowed.set(False)
    try:
        yield
    finally:
        _kernels_allowed.reset(token)


def fits_cpu_kernel(*tensors: Tensor | None) -> bool:
    """Kernels take float32 on the CPU. Tracing and autocast need ops that torch can see into."""
    for tensor in tensors:
        if tensor is not None and not (tensor.is_cpu and tensor.dtype == torch.float32):
            return False
    tracing = torch.compiler.is_compiling()
    return not tracing and _kernels_allowed.get() and not torch.is_autocast_enabled("cpu")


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
