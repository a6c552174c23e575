"""A generated shop log, which needs no download."""

import numpy as np

from sessiongraph.data import Examples, Sessions
from sessiongraph.data.keys import id_keys
from sessiongraph.data.sessions import Integers, offsets
from sessiongraph.datasets.base import SessionDataset

_SECOND = 10**9
_OPENING = np.datetime64("2026-01-01", "ns").astype(np.int64)
_DAYS = 60
_SHELF = 50  # Items in one category.
_LONGEST = 20
# What a visitor does next: return to an item, follow a link, browse the shelf, or wander off.
_HABITS = (0.15, 0.4, 0.37, 0.08)


class Demo(SessionDataset):
    r"""A seeded, generated shop log with users, sessions and times. See :func:`generate_shop`.

    It has 12,000 sessions of 1,500 users over 3,000 items, and the latest tenth is the test part.
    Figures on it show that a model learns, and nothing about real data. The arguments are those of
    :class:`SessionDataset`.
    """

    name = "demo"
    description = "A generated shop log with users and times; needs no download"
    num_items = 3_000

    def load(self) -> Examples:
        sessions = generate_shop(num_sessions=12_000, num_items=self.num_items, num_users=1_500)
        is_test = np.arange(len(sessions)) >= 0.9 * len(sessions)
        return Examples.from_sessions(sessions.select(is_test == (self.split == "test")))


def generate_shop(num_sessions: int, num_items: int, num_users: int, seed: int = 0) -> Sessions:
    """Sessions in a shop where each user has three favourite shelves, and each item three links."""
    # NumPy keeps this generator's numbers the same in every version, unlike its newer one's.
    random = np.random.RandomState(seed)
    shelf = min(_SHELF, num_items)
    num_shelves = -(-num_items // shelf)

    def pick_from(shelves: Integers) -> Integers:
        place = (shelf * random.rand(*shelves.shape) ** 2).astype(np.int64)  # The front sells best.
        return (shelves * shelf + place) % num_items

    links = pick_from(np.arange(num_items).repeat(3).reshape(-1, 3) // shelf)
    favourites = random.randint(num_shelves, size=(num_users, 3))
    user = random.randint(num_users, size=num_sessions).astype(np.int64)
    lengths = np.minimum(1 + random.geometric(0.25, num_sessions), _LONGEST)
    ptr = offsets(lengths)

    item = np.empty(ptr[-1], np.int64)
    item[ptr[:-1]] = pick_from(favourites[user, random.randint(3, size=num_sessions)])
    for step in range(1, _LONGEST):
        first = ptr[:-1][lengths > step]
        size, last = len(first), item[first + step - 1]
        choices = (
            item[first + random.randint(step, size=size)],
            links[last, random.randint(3, size=size)],
            pick_from(last // shelf),
            pick_from(random.randint(num_shelves, size=size)),
        )
        item[first + step] = np.choose(random.choice(len(_HABITS), size, p=_HABITS), choices)

    start = np.sort(random.randint(_DAYS * 86_400, size=num_sessions))
    clock = np.cumsum(random.randint(5, 120, size=len(item)))
    seconds = clock + np.repeat(start - clock[ptr[:-1]], lengths)
    return Sessions(item, ptr, id_keys(range(num_users))[user], _OPENING + seconds * _SECOND)
