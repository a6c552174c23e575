"""Adam for a table of which a step touches few rows."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from sessiongraph.ops import sum_rows

_MOMENTS = "exp_avg", "exp_avg_sq"


class LazyAdam(torch.optim.Adam):
    """``torch.optim.Adam``, which also takes the sparse gradient of an embedding table.

    Only the rows in such a gradient move, decay and update their moments. Unlike ``SparseAdam`` it
    has weight decay, serves the dense parameters too, and never makes a GPU wait.
    """

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None and table.grad.is_sparse:
                    self._update_rows(table, table.grad, group)
                    table.grad = None
        return super().step(closure)

    @torch.no_grad()
    def _update_rows(self, table: Tensor, grad: Tensor, group: dict[str, Any]) -> None:
        state = self.state[table]
        if not state:
            state |= {name: torch.zeros_like(table) for name in _MOMENTS}
            state["step"] = torch.zeros((), device=table.device)
        # Every copy of a row gets the sum of all their gradients, and so the same new values.
        rows = grad._indices()[0]
        first = torch.searchsorted(rows.sort().values, rows)
        summed = sum_rows(grad._values(), first, len(rows)).index_select(0, first)
        wholes = table, *(state[name] for name in _MOMENTS)
        weights, *moments = parts = [[whole.index_select(0, rows)] for whole in wholes]
        adam(
            weights,
            [summed],
            moments[0],
            moments[1],
            [],
            [state["step"]],
            fused=True,
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            **{name: group[name] for name in ("lr", "weight_decay", "eps", "maximize")},
        )
        for whole, [part] in zip(wholes, parts, strict=True):
            whole.index_copy_(0, rows, part)
