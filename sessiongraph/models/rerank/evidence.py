"""What sources and features work from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from sessiongraph.data import Examples, Histories
from sessiongraph.data.sessions import offsets
from sessiongraph.errors import InputError
from sessiongraph.models.base import Model
from sessiongraph.models.neighbours import Neighbours, Prefixes, SessionIndex, Tally
from sessiongraph.models.neighbours.index import LONGEST
from sessiongraph.models.neighbours.tally import as_columns
from sessiongraph.ops.dispatch import Array

_LONGEST_PREFIX = 50
_LONGEST_HISTORY = 500
_SEARCHED_CLICKS = 20
_NEIGHBOURS = 200
_SESSIONS_PER_ITEM = 500
_CLICK_DECAY = 0.8

_OFFSET = np.arange(-LONGEST, LONGEST + 1)
_NEARBY = 0.6 ** np.abs(_OFFSET).clip(max=40)
_VOTE_PROFILE = as_columns(1, 1, 1, 1, _NEARBY * (_OFFSET > 0), _NEARBY * (_OFFSET < 0))

_STEP = np.arange(-5, 6)
_CLOSENESS = 1 / np.abs(_STEP).clip(min=1)
_STEP_PROFILE = as_columns(
    _CLOSENESS * (_STEP > 0), _CLOSENESS * (_STEP < 0), _STEP == 1, _STEP == -1
)


@dataclass(frozen=True)
class Knowledge:
    """The base model and the training sessions. It is valid until either changes."""

    base: Model
    index: SessionIndex

    @cached_property
    def size_factor(self) -> Array:
        return self.index.postings.sizes**-0.5

    @cached_property
    def item_facts(self) -> Array:
        """Facts x items: counts overall and lately, age, and how often an item is repeated."""
        own = self.index.postings
        total, num_items = len(own.item), len(own.clicks)
        lately = (own.item[int((1 - share) * total) :] for share in (0.1, 0.02, 0.004))
        counts = [own.clicks, *(np.bincount(item, minlength=num_items) for item in lately)]
        ends = own.item_ptr[:-1], own.item_ptr[1:] - 1
        ages = (1 - own.by_item.take(end, mode="clip") / total for end in ends)
        again = own.item[1:][(np.diff(own.item) == 0) & (np.diff(own.session) == 0)]
        repeats = own.clicks - own.holders, np.bincount(again, minlength=num_items)
        facts = [*map(np.log1p, counts), *(np.log(age + 1e-3) for age in ages)]
        return as_columns(*facts, *(count / (own.clicks + 3) for count in repeats)).T.copy()

    @cached_property
    def item_vectors(self) -> Tensor:
        """The base model's, at unit length. They are zeros if it has none."""
        try:
            return F.normalize(self.base.item_vectors().detach(), dim=1)
        except InputError:
            return torch.zeros(self.base.num_items, 1, device=self.base.device)


@dataclass(frozen=True)
class Evidence:
    """A batch of examples, and whatever several pieces need of it, worked out once.

    Attributes:
        examples: Their labels, and the clicks after them, are not to be read.
        scores: The base model's, for every item.
        knowledge: What is known of the training sessions.
    """

    examples: Examples
    scores: Tensor
    knowledge: Knowledge

    @cached_property
    def clicks(self) -> Prefixes:
        """Each example's latest clicks. Before a session's first, they are the previous one's."""
        return Prefixes.of(self.examples.continued().seen, _LONGEST_PREFIX)

    @cached_property
    def histories(self) -> Histories:
        return self.examples.histories

    @cached_property
    def past(self) -> Prefixes:
        """Each user's latest clicks, across sessions."""
        return Prefixes.of(self.histories, _LONGEST_HISTORY)

    @cached_property
    def votes(self) -> Tally:
        """The neighbours' votes: plain, for close ones, for new ones, for those that share the last
        click, and for the items after and before the shared click."""
        index, asked = self.knowledge.index, self._searched
        near = self.neighbours
        age = 1 - near.anchor / len(index.postings.item)
        fresh, last = (
            near.similarity / (1 + 50 * age),
            near.similarity * (asked.back[near.match] == 0),
        )
        close = near.similarity**3
        weight = as_columns(near.similarity, close, fresh, last, near.similarity, near.similarity)
        return index.spread(near.ptr, near.anchor, weight, _VOTE_PROFILE, distinct=True)

    @cached_property
    def neighbours(self) -> Neighbours:
        """The sessions that share the most with each example. Late and rare items count more."""
        index, asked = self.knowledge.index, self._searched
        rarity = np.log1p(len(index.postings.sizes) / (1 + index.postings.holders[asked.item]))
        weight, factor = _CLICK_DECAY**asked.back * rarity, self.knowledge.size_factor
        return index.neighbours(asked, weight, factor, count=_NEIGHBOURS, sample=_SESSIONS_PER_ITEM)

    @cached_property
    def after_last(self) -> Tally:
        """Of the last item's clicks: the share with each item soon after, soon before, right after
        and right before."""
        return self._around(self.clicks.select(self.clicks.back == 0), 1, most=1000)

    @cached_property
    def after_recent(self) -> Tally:
        """The same for the last ten clicks, decayed, and over the root of their items' counts."""
        asked = self.clicks.distinct.select(self.clicks.distinct.back < 10)
        clicks = self.knowledge.index.postings.clicks[asked.item]
        return self._around(asked, _CLICK_DECAY**asked.back * np.sqrt(clicks), most=100)

    def _around(self, asked: Prefixes, weight: Array | int, most: int) -> Tally:
        """Shares each asked item's weight among its latest clicks, and then their surroundings."""
        index = self.knowledge.index
        anchor, counts = index.occurrences(asked.item, most)
        shares = as_columns(*[(weight / counts.clip(min=1)).repeat(counts)] * 4)
        ptr = offsets(counts)[asked.ptr]
        return index.spread(ptr, anchor, shares, _STEP_PROFILE, distinct=False)

    @cached_property
    def _searched(self) -> Prefixes:
        return self.clicks.distinct.select(self.clicks.distinct.back < _SEARCHED_CLICKS)
