"""The processes that torchrun has started for one run. Outside :func:`joined` there is just one.

Every process goes through the same steps. They split each batch and each evaluation, and the first
one, the leader, alone touches the run's folder.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor

Result = TypeVar("Result")

rank, size = 0, 1


@contextmanager
def joined(device: str = "cpu") -> Iterator[str]:
    """Makes the processes under torchrun train together, and yields this one's device.

    Each gets its own GPU for ``"cuda"``. Without torchrun it changes nothing.
    """
    global rank, size
    if not dist.is_available() or not dist.is_torchelastic_launched():
        yield device
        return
    device = f"cuda:{os.environ['LOCAL_RANK']}" if device == "cuda" else device
    on_gpu = device in [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if on_gpu:
        torch.cuda.set_device(device)
    dist.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")
    rank, size = dist.get_rank(), dist.get_world_size()
    try:
        yield device
    finally:
        rank, size = 0, 1
        dist.destroy_process_group()


def share(rows: NDArray[Any]) -> NDArray[Any]:
    """This process's part of the rows."""
    return rows[len(rows) * rank // size : len(rows) * (rank + 1) // size]


def gathered[Result](value: Result) -> list[Result]:
    """Each process's value, the leader's first."""
    values = [value] * size
    if size > 1:
        dist.all_gather_object(values, value)
    return values


def reunited(part: NDArray[Any]) -> NDArray[Any]:
    """The results for all rows, from those for each :func:`share`."""
    return np.concatenate(gathered(part))


def by_leader[Result](function: Callable[[], Result]) -> Result:
    """Runs a function in the leader alone. Every process gets its result, or its error."""
    if size == 1:
        return function()
    outcome: list[Any] = [None, None]
    if rank == 0:
        try:
            outcome[0] = function()
        except Exception as error:
            outcome[1] = error
    dist.broadcast_object_list(outcome)
    if outcome[1] is not None:
        raise outcome[1]
    return outcome[0]


def agree_on(model: torch.nn.Module) -> None:
    """Gives every process the leader's weights, clusters and counts."""
    if size > 1:
        model.load_state_dict(by_leader(lambda: _on_cpu(model.state_dict())))


def mean_of_sparse(grad: Tensor) -> Tensor:
    """The mean of the processes' gradients for some rows of a table. NCCL cannot reduce these."""
    counts = gathered(grad._nnz())

    def from_all(part: Tensor) -> Tensor:
        padded = part.new_zeros(max(counts), *part.shape[1:])
        padded[: len(part)] = part
        parts = [torch.empty_like(padded) for _ in counts]
        dist.all_gather(parts, padded)
        return torch.cat([each[:count] for each, count in zip(parts, counts, strict=True)])

    rows, values = from_all(grad._indices().T).T, from_all(grad._values()) / size
    return torch.sparse_coo_tensor(rows, values, grad.shape, check_invariants=False)


def _on_cpu(state: dict[str, Any]) -> dict[str, Any]:
    return {name: x.cpu() if isinstance(x, Tensor) else x for name, x in state.items()}
