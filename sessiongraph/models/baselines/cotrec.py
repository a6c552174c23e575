"""COTREC."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Batch

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.errors import check_range
from sessiongraph.models.base import Stage
from sessiongraph.models.baselines.propagated import PropagatedModel, rows_summing_to_one
from sessiongraph.models.recipe import Schedule
from sessiongraph.nn.common import Dense
from sessiongraph.ops import catalogue_cross_entropy, catalogue_scores, take_rows, with_length

_PICKS, _LOWEST_RANK, _TEMPERATURE, _TINY = 10, 5000, 0.2, 1e-8


class COTREC(PropagatedModel):
    r"""`"Self-Supervised Graph Co-Training for Session-based Recommendation"` (Xia et al., CIKM
    2021): an item view and a session view each learn from the other's best items.

    It follows the authors' code, where the session view is constant and the divergence reads only
    the label's probability. That code gives an example the picks of other examples, and runs only
    if the batch size equals the width. Here each has its own. The perturbations start anew in each
    epoch, and the extra losses are scaled as if every batch had 100 examples.

    Args:
        num_items (int): The size of the catalogue.
        channels (int): Width of item and session vectors.
        num_layers (int): Layers in both views.
        ssl_weight (float): The paper's :math:`\beta`.
        divergence_weight (float): The paper's :math:`\alpha`.
        perturbation (float): The length :math:`\epsilon` of each item's adversarial shift.
        click_input (str): See :class:`~sessiongraph.nn.SoftAttentionReadout`.
        max_length (int): How many of its latest clicks an example sees.
    """

    shifts: Tensor
    session_weights: Tensor
    replayable = True

    def __init__(
        self,
        num_items: int,
        channels: int = 100,
        *,
        num_layers: int = 2,
        ssl_weight: float = 0.005,
        divergence_weight: float = 0.005,
        perturbation: float = 0.2,
        click_input: str = "positions",
        max_length: int = MAX_LENGTH,
    ) -> None:
        options = {"scale": 10, "normalize": True, "max_length": max_length}
        super().__init__(num_items, channels, num_layers, click_input, **options)
        check_range(0, ssl_weight=ssl_weight, divergence_weight=divergence_weight)
        check_range(0, perturbation=perturbation)
        self.ssl_weight, self.divergence_weight = ssl_weight, divergence_weight
        self.perturbation = perturbation
        self.lins = torch.nn.ModuleList(
            Dense(channels, channels, bias=False) for _ in range(num_layers)
        )
        weights = torch.empty(num_layers, channels, channels).uniform_(-1, 1) / math.sqrt(channels)
        self.register_buffer("session_weights", weights)
        self.register_buffer("shifts", torch.zeros(2, num_items, channels), persistent=False)

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        inside = np.diff(sessions.click_session) == 0
        before, after = sessions.item[:-1][inside], sessions.item[1:][inside]
        pairs = tuple(np.concatenate([ends, np.unique(before)]) for ends in (after, before))
        into = sparse.csr_array((np.ones(len(pairs[0])), pairs), shape=(self.num_items,) * 2)
        self.graph.fit(rows_summing_to_one(into).T)

    def stages(
        self, train: Examples, validation: Examples | None, schedule: Schedule
    ) -> Iterator[Stage]:
        for stage in super().stages(train, validation, schedule):
            yield replace(stage, after_epoch=self.shifts.zero_)

    def item_states(self) -> Tensor:
        total = x = self.table[...]
        for lin in self.lins:
            total = total + with_length(x := self.graph(lin(x)))
        return total / (self.num_layers + 1)

    def session_loss(self, session: Tensor, table: Tensor, batch: Batch) -> Tensor:
        items, label = with_length(table), batch.y
        views = with_length(session, self.softmax.scale), self._session_view(batch)
        plain = [catalogue_cross_entropy(view, items, label) for view in views]

        last = batch.x[batch.last_index[: len(label)]].unsqueeze(1)
        picks = self._picks(views[1], self.table), self._picks(views[0], items)
        ssl, other_ssl = (
            _contrast(view, x, torch.cat([last, picked], dim=1))
            for view, x, picked in zip(views, (items, self.table), picks, strict=True)
        )
        for view, shift in zip(views, self.shifts, strict=True):
            self._update_shift(shift, view.detach(), items.detach(), label)
        divergence, other_divergence = (
            _divergence(loss, catalogue_cross_entropy(view, items + shift, label))
            for view, loss, shift in zip(views, plain, reversed(self.shifts.unbind()), strict=True)
        )
        extra = self.ssl_weight * (ssl + other_ssl)
        extra = extra + self.divergence_weight * (divergence + other_divergence)
        return plain[0].mean() + self.summed(extra)

    def _session_view(self, batch: Batch) -> Tensor:
        overlap, x = self.session_graph(batch)
        layers = [x] + [with_length(x := overlap @ x @ weight) for weight in self.session_weights]
        return torch.stack(layers).mean(0)

    @torch.no_grad()
    def _picks(self, view: Tensor, items: Tensor) -> Tensor:
        """Each example's best items, then as many from random lower ranks."""
        count, lowest = min(_PICKS, len(items) // 2), min(_LOWEST_RANK, len(items))
        ranked = catalogue_scores(view, items).topk(lowest).indices
        lower = torch.randint(count, lowest, (count,), device=items.device)
        return torch.cat([ranked[:, :count], ranked[:, lower]], dim=1)

    @torch.enable_grad()
    def _update_shift(self, shift: Tensor, view: Tensor, items: Tensor, label: Tensor) -> None:
        shifted = (items + shift).requires_grad_()
        [slope] = torch.autograd.grad(catalogue_cross_entropy(view, shifted, label).mean(), shifted)
        shift.copy_(with_length(slope, self.perturbation))


def _contrast(session: Tensor, table: Tensor, items: Tensor) -> Tensor:
    """``items`` has each example's last click, its positives, and as many negatives."""
    x = take_rows(table, items.flatten()).view(*items.shape, -1)
    x = F.normalize(x + session.unsqueeze(1), dim=2)
    logits = (x[:, :1] * x[:, 1:]).sum(2) / _TEMPERATURE
    return logits.logsumexp(1) - logits[:, : logits.size(1) // 2].logsumexp(1)


def _divergence(loss: Tensor, shifted_loss: Tensor) -> Tensor:
    chance, shifted = (-loss).exp(), (-shifted_loss).exp()
    return chance * ((chance + _TINY).log() - (shifted + _TINY).log())
