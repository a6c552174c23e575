"""Logs of users' histories, under the ISCON paper's protocol. See ``docs/datasets.md``."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from sessiongraph.data import Examples
from sessiongraph.data.log import Log, LogOptions, read_log
from sessiongraph.data.sessions import Flags
from sessiongraph.data.split import split_users
from sessiongraph.datasets.base import SessionDataset
from sessiongraph.datasets.download import GITHUB, RemoteFile

_ISCON = f"{GITHUB}/srijankr/iscon/4758dbac3340d55ab2a578f664bb4680455f3a4d/data"
_BUBBLES = (
    f"{GITHUB}/vivek2000anand/recsys-filterbubbles/6efb52529fdfe59e8265c50389d61fe529320529/data"
)
_LBSN = f"{GITHUB}/rahmanidashti/LBSNDatasets/b55cccad6ad49684705cabeed81472ce03ddb2df"


class UserLogDataset(SessionDataset):
    """One file of users, items and times, in which each user's latest tenth is the test part.

    Users with fewer than 10 events are dropped. Every event but a user's first is an example, and
    sees the user's latest items. So the sessions of the test part hold the earlier events too.
    """

    file: ClassVar[RemoteFile]
    time_unit: ClassVar[str] = "s"
    session_gap: ClassVar[float] = 3600
    by_user = True

    @property
    def raw_file_names(self) -> str:
        return self.file.name

    def download(self) -> None:
        self.file.download(self.name, Path(self.raw_paths[0]))

    def load(self) -> Examples:
        return self.as_log.examples(self.as_log.clicks, by_user=True)

    @property
    def validation(self) -> Flags:
        _, test, validation = self._whole
        return validation[~test]

    @cached_property
    def as_log(self) -> Log:
        log, test, _ = self._whole
        return (
            replace(log, labelled=log.by_event(test)) if self.split == "test" else log.select(~test)
        )

    @cached_property
    def _whole(self) -> tuple[Log, Flags, Flags]:
        """All the events, and which of their clicks are for the test and for validation."""
        path = Path(self.raw_paths[0])
        self.file.read(path)
        sessions = LogOptions(session_gap=self.session_gap, time_unit=self.time_unit)
        layout = {"user_col": "0", "item_col": "1", "time_col": ("2",), "min_user_events": 10}
        log = read_log(path, sessions.over(LogOptions.parse(layout)))
        test, validation = split_users(log.clicks.sessions)
        log = log.with_items_of(log.clicks.select(~test))
        return replace(log, options=sessions, notes=[]), test, validation


class Reddit(UserLogDataset):
    r"""Posts to subreddits, as published with ISCON (Oh et al., 2022).

    It has 4,675 users, 952 items, and 89,388 training, 9,535 validation and 9,621 test examples.
    The training part holds the first two. The arguments are those of :class:`SessionDataset`.
    """

    name = "reddit"
    description = "Users' posts to subreddits, from the ISCON paper"
    num_items = 952
    file = RemoteFile(
        f"{_ISCON}/reddit.tsv", "0f33a2821d11218a8a0fb5e370a769caf516e1a780baa8e69eaf5440f241e88b"
    )


class Foursquare(UserLogDataset):
    r"""Check-ins in Singapore (Yuan et al., 2013), as the ISCON paper uses them.

    The file counts minutes, so the paper's idle gap of 3,600 is 60 hours. It has 2,106 users, and
    154,947 training, 17,209 validation and 18,340 test examples. The arguments are those of
    :class:`SessionDataset`.
    """

    name = "foursquare"
    description = "Check-ins in Singapore, from the ISCON paper"
    num_items = 5_596
    time_unit = "m"
    session_gap = 60 * 3600
    file = RemoteFile(
        f"{_BUBBLES}/foursquare.tsv",
        "d81515f14120f5cc2c50292857dee7eadd9f6ebc1e270aeab6947ac4d9ff0e66",
    )


class LastFMSmall(UserLogDataset):
    r"""Songs played on Last.fm. It is real, but not the ISCON paper's sample, which is larger.

    The arguments are those of :class:`SessionDataset`.
    """

    name = "lastfm-small"
    description = "Songs played on Last.fm; not the ISCON paper's sample"
    num_items = 789
    file = RemoteFile(
        f"{_BUBBLES}/lastfm.tsv", "0b15b33a5bc2dec51afab7786d9485991a794bebcb095633b1a396147a68bcd1"
    )


class GowallaSmall(UserLogDataset):
    r"""Check-ins on Gowalla. It is real, but not the ISCON paper's sample, which is larger.

    The arguments are those of :class:`SessionDataset`.
    """

    name = "gowalla-small"
    description = "Check-ins on Gowalla; not the ISCON paper's sample"
    num_items = 24_209
    file = RemoteFile(
        f"{_LBSN}/Gowalla/Gowalla_3/Gowalla_checkins.txt",
        "24fd30e965b5f155bf5c291c34382dfc533c8e29c07a373fc21fbc05a989455e",
    )
