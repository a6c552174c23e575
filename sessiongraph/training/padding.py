"""Batches of one shape, for a CUDA graph.

Filler examples follow the real ones and take up the spare nodes, clicks and edges. They have no
label, so a loss leaves them out, and no other example depends on them.
"""

import copy
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.ops.dispatch import to_device

_HEADROOM = 1.15  # Over the largest batch so far, since a larger one needs a new graph.


class PaddedBatches:
    """Cuts a large batch from ``collate`` and ``attach`` into equal ones, on the device.

    Args:
        size: The real examples in a batch.
        device: Where the batches are.
    """

    def __init__(self, size: int, device: torch.device) -> None:
        self.size, self.device, self.fillers = size, device, max(size // 8, 8)
        self._room: dict[str, int] = {}
        self._memory = torch.empty(0)
        self._batch: Batch | None = None

    def each(self, whole: Batch) -> Iterator[tuple[Batch, bool]]:
        """Fills one batch with each part in turn. It also yields whether that batch is new."""
        parts = self._padded(whole)
        # The widest types come first, so that each starts at a multiple of its size.
        parts = dict(sorted(parts.items(), key=lambda pair: -pair[1].itemsize))
        packed = torch.cat([part.flatten(1).view(torch.uint8) for part in parts.values()], dim=1)
        is_new = packed.size(1) != len(self._memory)
        if is_new:
            self._memory, self._batch = torch.empty_like(packed[0]), copy.copy(whole)
            self._batch._num_graphs = self.size + self.fillers
            places = self._memory.split([part[0].nbytes for part in parts.values()])
            for (name, part), place in zip(parts.items(), places, strict=True):
                self._batch[name] = place.view(part.dtype).view(part.shape[1:])
        for row in packed:
            self._memory.copy_(row)
            yield self._batch, is_new
            is_new = False

    def _padded(self, whole: Batch) -> dict[str, Tensor]:
        """Each attribute, with a first dimension for the parts."""
        rows = whole._slice_dict["y"]
        slices, shifts = whole._slice_dict | {"batch": whole.ptr}, whole._inc_dict | {"batch": rows}
        spans = {id(rows): self._span(rows, self.size + self.fillers)}
        for name, bounds in slices.items():
            if id(bounds) not in spans:
                needed = int(bounds[:: self.size].diff().max()) + self.fillers
                if needed > self._room.get(name, 0):
                    self._room[name] = int(_HEADROOM * needed)
                spans[id(bounds)] = self._span(bounds, self._room[name])

        parts = {"y": to_device(whole.y, self.device).view(-1, self.size)}
        for name in [name for name in slices if name != "y"]:
            (first, count, room), value = spans[id(slices[name])], whole[name]
            place = torch.arange(room, device=self.device)
            along = whole.__cat_dim__(name, value) % value.dim()
            value = F.pad(to_device(value, self.device).movedim(along, -1), (0, 1))  # Never empty.
            value, spare = value[..., (first + place).clamp(max=value.size(-1) - 1)], place - count
            filler = value.new_zeros(())
            if shifts[name] is not None:  # It indexes something, whose fillers it spreads over.
                offset, real, other_room = spans[id(shifts[name])]
                value = value - offset
                filler = real + spare * (other_room - real) // (room - count)
            value = torch.where(spare < 0, value, filler)
            parts[name] = value.movedim((-2, -1), (0, along + 1)).contiguous()
        examples = torch.arange(self.size + self.fillers + 1, device=self.device)
        ptr = torch.searchsorted(parts["batch"], examples.repeat(len(parts["y"]), 1))
        return parts | {"ptr": ptr}

    def _span(self, bounds: Tensor, room: int) -> tuple[Tensor, Tensor, int]:
        """Where each part starts and how long it is, as columns, and the length to pad it to."""
        cuts = to_device(bounds[:: self.size].contiguous(), self.device).unsqueeze(1)
        return cuts[:-1], cuts.diff(dim=0), room
