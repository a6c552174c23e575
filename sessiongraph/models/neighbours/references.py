"""Three models that learn no weights, as Ludewig and Jannach's session-rec computes them."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.batch import MAX_LENGTH
from sessiongraph.data.sessions import Integers, offsets
from sessiongraph.errors import check_positive, check_range, unknown_name
from sessiongraph.models.base import Model
from sessiongraph.models.neighbours.index import LONGEST, SessionIndex
from sessiongraph.models.neighbours.prefixes import Prefixes
from sessiongraph.models.neighbours.tally import Tally, as_columns
from sessiongraph.models.registry import register_model
from sessiongraph.ops.dispatch import Array

_DISTANCE = np.abs(np.arange(-LONGEST, LONGEST + 1))
_ANYWHERE = as_columns(np.ones_like(_DISTANCE))
_DAY = 86_400e9

# From a click's place counted from 1, the prefix's length, and the clicks after it.
_WEIGHTS = {
    "same": lambda place, length, back: np.ones(len(place)),
    "div": lambda place, length, back: place / length,
    "quadratic": lambda place, length, back: (place / length) ** 2,
    "log": lambda place, length, back: 1 / np.log10(back + 1.7),
    "linear": lambda place, length, back: np.maximum(1 - 0.1 * back, 0),
}
# From how far back a neighbour's latest shared click lies, counted from 1.
_DECAYS = {
    "same": lambda back: np.ones(len(back)),
    "div": lambda back: 1 / back,
    "quadratic": lambda back: 1 / back**2,
    "log": lambda back: 1 / np.log10(back + 1.7),
    "linear": lambda back: np.maximum(1 - 0.1 * back, 0),
}


class NeighbourModel(Model):
    """Scores the items that :meth:`votes` names. The others follow, by their popularity."""

    def __init__(self, num_items: int, max_length: int) -> None:
        super().__init__(num_items, max_length=max_length)
        self.index = SessionIndex(num_items)

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        self.index.fit(sessions)

    def votes(self, prefixes: Prefixes) -> tuple[Integers, Integers, Array]:
        """Examples, items and their scores."""
        raise NotImplementedError

    def collate(self, examples: Examples) -> Data:
        row, item, vote = self.votes(Prefixes.of(examples.seen, self.max_length))
        kept = (torch.from_numpy(array[vote > 0]) for array in (row, item, vote))
        return Data(**dict(zip(("row", "item", "vote"), kept, strict=True)), rows=len(examples))

    def score(self, batch: Data) -> Tensor:
        scores = (self.popularity - 1).repeat(batch.rows, 1)
        return scores.index_put_((batch.row, batch.item), batch.vote.float())


@register_model("item-knn")
class ItemKNN(NeighbourModel):
    """The items that share the most sessions with the last click (Hidasi et al., 2016).

    Args:
        num_items (int): The size of the catalogue.
        neighbours (int): How many items each item keeps.
        shrinkage (float): Added to both items' counts.
        balance (float): The power of the clicked item's count. The other's is one minus it.
    """

    def __init__(
        self,
        num_items: int,
        *,
        neighbours: int = 100,
        shrinkage: float = 20.0,
        balance: float = 0.5,
    ) -> None:
        super().__init__(num_items, max_length=1)
        check_range(1, neighbours=neighbours)
        check_range(0, shrinkage=shrinkage)
        check_range(0, 1, balance=balance)
        self.neighbours, self.shrinkage, self.balance = neighbours, shrinkage, balance

    def votes(self, prefixes: Prefixes) -> tuple[Integers, Integers, Array]:
        last, which = np.unique(prefixes.item, return_inverse=True)
        clicks = self.index.postings.clicks
        anchor, counts = self.index.occurrences(last, int(clicks.max()))
        weight = as_columns(((counts + self.shrinkage) ** -self.balance).repeat(counts))
        row, item, shared = self.index.spread(
            offsets(counts), anchor, weight, _ANYWHERE, distinct=True
        ).entries()
        similarity = (
            shared[:, 0]
            * (clicks[item] + self.shrinkage) ** (self.balance - 1)
            * (item != last[row])
        )
        tally = Tally.of(np.searchsorted(row, np.arange(len(last) + 1)), item, similarity)
        best = tally.best(self.neighbours)
        row = np.arange(len(which)).repeat(self.neighbours)
        return row, best[which].ravel(), tally.at(best)[0, which].ravel()


@register_model("v-sknn")
class VSKNN(NeighbourModel):
    """Votes of the sessions that share the latest clicks (Ludewig and Jannach, 2018).

    Its linear weights stop at zero, where the authors' code drops a long prefix's newest clicks.

    Args:
        num_items (int): The size of the catalogue.
        neighbours (int): How many sessions vote.
        sample (int): They are chosen among this many, the newest that share an item.
        weighting (str): Of the prefix's clicks: same, div, quadratic, log or linear.
        decay (str): Of a neighbour by how far back its latest shared click lies, with those names.
        idf_weight (float): How much rare items are favoured.
        max_length (int): How many of its latest clicks an example sees.
    """

    def __init__(
        self,
        num_items: int,
        *,
        neighbours: int = 100,
        sample: int = 1000,
        weighting: str = "div",
        decay: str = "div",
        idf_weight: float = 0.0,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, max_length)
        check_range(1, neighbours=neighbours, sample=sample)
        check_range(0, idf_weight=idf_weight)
        for kind, name in {"weighting": weighting, "decay": decay}.items():
            if name not in _WEIGHTS:
                raise unknown_name(kind, name, _WEIGHTS)
        self.neighbours, self.sample, self.idf_weight = neighbours, sample, idf_weight
        self.weighting, self.decay = weighting, decay

    def votes(self, prefixes: Prefixes) -> tuple[Integers, Integers, Array]:
        asked, postings = prefixes.distinct, self.index.postings
        length = prefixes.lengths[asked.row]
        weight = _WEIGHTS[self.weighting](length - asked.back, length, asked.back)
        near = self.index.neighbours(
            asked,
            weight,
            np.ones(len(postings.sizes)),
            count=self.neighbours,
            sample=self.sample,
            sample_overall=True,
        )
        weight = as_columns(near.similarity * _DECAYS[self.decay](asked.back[near.match] + 1))
        row, item, vote = self.index.spread(
            near.ptr, near.anchor, weight, _ANYWHERE, distinct=True
        ).entries()
        rarity = np.log(len(postings.sizes) / postings.clicks[item])
        return row, item, vote[:, 0] * (1 + self.idf_weight * rarity)


@register_model("stan")
class STAN(NeighbourModel):
    """Votes of similar sessions, by recency and by place in the session (Garg et al., 2019).

    Args:
        num_items (int): The size of the catalogue.
        neighbours (int): How many sessions vote.
        sample (int): They are chosen among this many, the newest that share an item.
        prefix_decay (float): The clicks over which the prefix's weights fall by the factor e.
        age_decay (float): The same in days for a neighbour's age, where there are times.
        place_decay (float): The same in clicks, from a neighbour's last shared one.
        max_length (int): How many of its latest clicks an example sees.
    """

    factor: Tensor

    def __init__(
        self,
        num_items: int,
        *,
        neighbours: int = 100,
        sample: int = 5000,
        prefix_decay: float = 1.02,
        age_decay: float = 5.0,
        place_decay: float = 2.05,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(num_items, max_length)
        check_range(1, neighbours=neighbours, sample=sample)
        check_positive(prefix_decay=prefix_decay, age_decay=age_decay, place_decay=place_decay)
        self.neighbours, self.sample = neighbours, sample
        self.prefix_decay, self.age_decay, self.place_decay = prefix_decay, age_decay, place_decay
        self.register_buffer("factor", torch.zeros(0, dtype=torch.float64))

    def observe(self, sessions: Sessions) -> None:
        super().observe(sessions)
        factor = self.index.postings.sizes**-0.5
        if sessions.time is not None:
            days = (sessions.time.max() - sessions.time[self.index.postings.ptr[1:] - 1]) / _DAY
            factor *= np.exp(-np.minimum(days / self.age_decay, 600))  # Short of float64's zero.
        self.factor = torch.from_numpy(factor).to(self.factor)

    def votes(self, prefixes: Prefixes) -> tuple[Integers, Integers, Array]:
        asked, factor = prefixes.distinct, self.factor.cpu().numpy()
        weight = np.exp(-asked.back / self.prefix_decay)
        near = self.index.neighbours(
            asked, weight, factor, count=self.neighbours, sample=self.sample, sample_overall=True
        )
        weight, profile = (
            as_columns(near.similarity),
            as_columns(np.exp(-_DISTANCE / self.place_decay)),
        )
        row, item, vote = self.index.spread(
            near.ptr, near.last_shared, weight, profile, distinct=True
        ).entries()
        return row, item, vote[:, 0]
