"""The optimiser steps of a stage, in one process or in several."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Data

from sessiongraph import team
from sessiongraph.data.sessions import Integers
from sessiongraph.models import Stage
from sessiongraph.ops import dispatch
from sessiongraph.ops.dispatch import to_device
from sessiongraph.training.replay import replayed

# A step empties the processor's caches, so batches are built several times faster in a row.
_BUILT_TOGETHER = 32


class Steps:
    """Takes one step for each batch.

    Attributes:
        total_loss: The sum over the epoch's examples so far. It stays on the device.
    """

    def __init__(
        self, stage: Stage, optimizer: torch.optim.Optimizer, device: torch.device
    ) -> None:
        self.stage, self.optimizer, self.device = stage, optimizer, device
        self.total_loss = torch.zeros((), dtype=torch.float64, device=device)
        self._loss: Callable[[Any], Tensor] = stage.loss
        if team.size > 1:
            self._loss = DistributedDataParallel(_DenseLoss(stage), find_unused_parameters=True)

    def epoch(self, batches: Sequence[Integers]) -> Iterator[int]:
        """Trains on the examples with these numbers, and yields the size of each batch."""
        self.total_loss.zero_()
        size = self.stage.schedule.batch_size
        full = sum(len(rows) == size for rows in batches) if self._may_replay() else 0
        if full:
            yield from replayed(self.stage, batches[:full], self._step, self.device)
        for start in range(full, len(batches), _BUILT_TOGETHER):
            for step in [self._built(rows) for rows in batches[start : start + _BUILT_TOGETHER]]:
                self._step(*step)
                yield step[1]

    def _may_replay(self) -> bool:
        if not (dispatch.FAST_GPU and self.device.type == "cuda" and self.stage.replayable):
            return False
        fused = all(group.get("fused") for group in self.optimizer.param_groups)
        return fused and team.size == 1 and not torch.are_deterministic_algorithms_enabled()

    def _built(self, rows: Integers) -> tuple[Any, int, float]:
        """This process's part of a batch, the whole's size, and the part's weight in the mean."""
        own = team.share(rows)
        batch = self.stage.batch(own if len(own) else rows[:1])
        if isinstance(batch, Data) and self.device.type == "cuda":
            batch = batch.apply(self._sent)
        else:
            batch = batch.to(self.device)
        return batch, len(rows), len(own) * team.size / len(rows)

    def _sent(self, value: Any) -> Any:
        return to_device(value, self.device) if isinstance(value, Tensor) else value.to(self.device)

    def _step(self, batch: Any, size: int, weight: float = 1) -> None:
        loss = self._loss(batch) if weight == 1 else weight * self._loss(batch)
        loss.backward()
        for table in self.stage.sparse if team.size > 1 else ():
            assert table.grad is not None
            table.grad = team.mean_of_sparse(table.grad)
        for group in self.optimizer.param_groups if self._may_replay() else ():
            # Torch insists on this in a recording, and warns of it anywhere else.
            group["capturable"] = torch.cuda.is_current_stream_capturing()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.total_loss.add_(loss.detach(), alpha=size)


class _DenseLoss(torch.nn.Module):
    """A stage as ``DistributedDataParallel`` needs it: a ``forward``, and what it is to average."""

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        sparse = set(stage.sparse)
        self.dense = torch.nn.ParameterList(
            p for p in stage.parameters if p.numel() and p not in sparse
        )
        self.forward = lambda batch: stage.loss(batch)
