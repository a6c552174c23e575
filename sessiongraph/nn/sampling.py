"""The items of a sampled softmax."""

import torch
from torch import Tensor

_POWER = 0.5
_LEFT_OUT = -1e30


class ItemSampler:
    r"""Picks the items that a batch's softmax is taken over: its labels, and shared random ones.

    Items are drawn by the root of their counts. Adding the ``correction``, minus the logarithm of
    each item's chance to be picked, makes the sampled softmax estimate the whole one. An item that
    is picked twice counts once.

    Args:
        counts (torch.Tensor): :math:`(N,)`, how often training has each item.
        num_samples (int, optional): The number :math:`S` of draws. (default: :obj:`4096`)

    Shapes:
        - **input:** ``label`` :math:`(B,)`
        - **output:** ``items`` :math:`(B + S,)`, each label's place among them :math:`(B,)`, and
          their ``correction`` :math:`(B + S,)`
    """

    def __init__(self, counts: Tensor, num_samples: int = 4096) -> None:
        self.num_samples = num_samples
        counts = counts.cpu().double().clamp(min=1)
        self.as_label, self.as_draw = (x / x.sum() for x in (counts, counts**_POWER))
        self.odds = self.as_draw.cumsum(0)

    def __call__(self, label: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        if self.odds.device != label.device:
            tables = self.as_label, self.as_draw, self.odds
            self.as_label, self.as_draw, self.odds = (x.to(label.device) for x in tables)
        draws = torch.rand(self.num_samples, dtype=torch.double, device=label.device)
        items = torch.cat([label, torch.searchsorted(self.odds[:-1], draws)]).sort().values
        log_missed = len(label) * (-self.as_label[items]).log1p()
        log_missed += self.num_samples * (-self.as_draw[items]).log1p()
        correction = -(-log_missed.expm1()).log().float()
        correction[1:].masked_fill_(items[1:] == items[:-1], _LEFT_OUT)
        return items, torch.searchsorted(items, label), correction
