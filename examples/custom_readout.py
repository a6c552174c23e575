"""Puts a new readout into HearInt, from outside the package.

python examples/custom_readout.py
sessiongraph train --plugin examples/custom_readout.py --model hearint-mean
"""

from functools import partial

import torch
from torch_geometric.utils import scatter

from sessiongraph.models import HEARINT_RECIPES, HearInt, register_model, size_hearint
from sessiongraph.testing import check_model


class MeanReadout(torch.nn.Module):
    """Projects the mean of the clicks that are not masked."""

    def __init__(self, channels):
        super().__init__()
        self.lin = torch.nn.Linear(channels, channels)

    def forward(self, x, batch, pos, mask, batch_size):
        if mask is not None:
            x, batch = x[mask], batch[mask]
        return self.lin(scatter(x, batch, dim_size=batch_size, reduce="mean"))


register_model(
    "hearint-mean",
    partial(HearInt, readout=MeanReadout),
    description="HearInt with a mean readout",
    recipes=HEARINT_RECIPES,
    sized_recipe=size_hearint,
)

if __name__ == "__main__":
    check_model("hearint-mean")
    print("hearint-mean keeps the model contract.")
