"""Examples as PyG objects."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data

from sessiongraph.data.examples import Examples
from sessiongraph.data.sessions import Integers
from sessiongraph.jit import kernel

MAX_LENGTH = 50
"""How many of its latest clicks an example sees by default."""


class SessionData(Data):
    r"""A session prefix, or a batch of them, with one node for each distinct item of a prefix.

    With :math:`N` nodes, :math:`C` clicks and :math:`B` examples:

    Attributes:
        x: :math:`(N,)` the item of each node, in order of first click.
        click_index: :math:`(C,)` the node of each click, oldest click first.
        click_batch: :math:`(C,)` the example of each click.
        click_position: :math:`(C,)` how far each click lies before the last one, which has 0.
        last_index: :math:`(B,)` the node of each last click.
        y: :math:`(B,)` the next item.

    A batch also has PyG's ``batch`` and ``ptr``, over the nodes. Edges come from a transform.
    """

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        return 1 if key == "click_batch" else super().__inc__(key, value, *args, **kwargs)


_EMPTY_BATCH = Batch(_base_cls=SessionData)  # A copy is far quicker to make than a new one.


def collate(examples: Examples, max_length: int = MAX_LENGTH) -> Batch:
    """Builds the batch of all these examples at once, each cut to its latest ``max_length`` clicks.

    The result equals what PyG's ``DataLoader`` makes of the examples one by one.
    """
    seen = examples.seen
    arrays = _gather(seen.sessions.item, np.maximum(seen.start, seen.stop - max_length), seen.stop)
    x, node_batch, ptr, click_index, click_batch, position, click_ptr, last_index = map(
        torch.from_numpy, arrays
    )
    rows = torch.arange(len(examples) + 1)

    batch = copy.copy(_EMPTY_BATCH)
    batch.batch, batch.ptr = node_batch, ptr
    batch._num_graphs, batch._slice_dict, batch._inc_dict = len(examples), {}, {}
    attach(batch, ptr, x=x)
    attach(batch, click_ptr, shift=ptr, click_index=click_index)
    attach(batch, click_ptr, shift=rows, click_batch=click_batch)
    attach(batch, click_ptr, click_position=position)
    attach(batch, rows, shift=ptr, last_index=last_index)
    attach(batch, rows, y=torch.from_numpy(examples.label))
    return batch


def attach(batch: Batch, slices: Tensor, shift: Tensor | None = None, **values: Tensor) -> None:
    """Sets attributes on a batch so that ``batch[i]`` and ``to_data_list`` can take them apart.

    Args:
        batch: The batch to change.
        slices: Where each example's part of the values starts.
        shift: What was added to each example's values, if they are indices.
        values: The attributes.
    """
    for name, value in values.items():
        batch[name] = value
    # New dictionaries, because a transform's shallow copy shares the old ones.
    batch._slice_dict = batch._slice_dict | dict.fromkeys(values, slices)
    batch._inc_dict = batch._inc_dict | dict.fromkeys(values, shift)


@kernel
def _gather(item: Integers, start: Integers, stop: Integers) -> tuple[Integers, ...]:
    size, clicks = len(start), (stop - start).sum()
    if size and ((stop - start).min() < 1 or start.min() < 0 or stop.max() > len(item)):
        raise ValueError("Every example needs at least one click, inside its sessions.")
    x, node_batch = np.empty(clicks, np.int64), np.empty(clicks, np.int64)
    click_index, click_batch = np.empty(clicks, np.int64), np.empty(clicks, np.int64)
    position, last_index = np.empty(clicks, np.int64), np.empty(size, np.int64)
    ptr, click_ptr = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)

    nodes = click = 0
    for row in range(size):
        for offset in range(start[row], stop[row]):
            node = ptr[row]
            while node < nodes and x[node] != item[offset]:
                node += 1
            if node == nodes:
                x[node], node_batch[node] = item[offset], row
                nodes += 1
            click_index[click], click_batch[click] = node, row
            position[click] = stop[row] - 1 - offset
            click += 1
        last_index[row] = click_index[click - 1]
        ptr[row + 1], click_ptr[row + 1] = nodes, click
    x, node_batch = x[:nodes], node_batch[:nodes]
    return x, node_batch, ptr, click_index, click_batch, position, click_ptr, last_index
