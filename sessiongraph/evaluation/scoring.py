"""A model's scores for any number of examples, a batch at a time."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples
from sessiongraph.data.sessions import Flags, Integers
from sessiongraph.models import Model
from sessiongraph.ops import LARGE_CATALOGUE, Products

_CHUNKED_BATCH = 1024


class Scoring:
    """Puts a model in evaluation mode and scores with it. It is valid until the model changes.

    Attributes:
        known: Which items training saw. Pass examples through ``restrict_to(known)`` first.
    """

    def __init__(self, model: Model, batch_size: int | None = None) -> None:
        self.model = model.eval()
        self.known: Flags = model.known_items
        with torch.no_grad():
            chunked = model.chunked_scorer() if model.num_items > LARGE_CATALOGUE else None
            self._score = chunked or model.scorer()
        self.batch_size = batch_size or (_CHUNKED_BATCH if chunked else model.scoring_batch_size)

    def batches(
        self, examples: Examples
    ) -> Iterator[tuple[Integers, Tensor | Products, Batch | None]]:
        """Yields row numbers, scores and the batch. Rows that make no batch get popularity."""
        can_score = self.model.can_score(examples)
        scored = np.flatnonzero(can_score)
        if self.model.personal:  # One user's examples share much of their work.
            scored = scored[np.argsort(examples.histories.stop[scored], kind="stable")]
        for rows in self.cut(scored):
            with torch.inference_mode():
                batch = self.collate(examples[rows])
                scores = self._score(batch)
            yield rows, scores, batch
        for rows in self.cut(np.flatnonzero(~can_score), self.model.scoring_batch_size):
            yield rows, self.model.item_count.repeat(len(rows), 1), None

    def collate(self, examples: Examples) -> Batch:
        """The model's batch, on its device."""
        batch, device = self.model.collate(examples), self.model.device
        return batch if device.type == "cpu" else batch.to(device)

    def cut(self, rows: Integers, size: int | None = None) -> Iterator[Integers]:
        """The row numbers of each batch."""
        size = size or self.batch_size
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
