"""Training steps as replays of one CUDA graph.

A small step is hundreds of kernels that each run for less time than Python takes to launch them. A
graph launches them all at once, but needs inputs of one shape in one place.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from sessiongraph.data.sessions import Integers
from sessiongraph.models import Stage
from sessiongraph.training.padding import PaddedBatches

_EXAMPLES_AT_ONCE = 16_000


def replayed(
    stage: Stage,
    batches: Sequence[Integers],
    step: Callable[[Any, int], None],
    device: torch.device,
) -> Iterator[int]:
    """Calls ``step`` for batches of one size, and yields that size after each.

    The graph lasts for this call, since it holds the learning rate.
    """
    size, graph = len(batches[0]), None
    padded, together = PaddedBatches(size, device), -(-_EXAMPLES_AT_ONCE // size)
    for start in range(0, len(batches), together):
        rows = np.concatenate(batches[start : start + together])
        for batch, is_new in padded.each(stage.batch(rows)):
            if graph is None or is_new:
                graph = _take_and_record(functools.partial(step, batch, size), device)
            else:
                stage.before_replay()
                graph.replay()
            yield size
    del graph
    torch.cuda.empty_cache()  # A graph's memory is lent to nothing else, even after its end.


def _take_and_record(step: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    """Takes the step, which also does all that is done on first use, and then records it."""
    graph, side, main = torch.cuda.CUDAGraph(), _stream(device), torch.cuda.current_stream(device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        step()
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            step()
        finally:
            graph.capture_end()
    main.wait_stream(side)
    return graph


@functools.cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """Torch keeps memory for each stream that it has used, so one serves all recordings."""
    return torch.cuda.Stream(device)
