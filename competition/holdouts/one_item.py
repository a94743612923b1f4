"""The test's users are new, and one item of each, at random, was taken out."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.events import changes
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.parts import PARTS, InParts, part_of
from shortlist.competition.indexing import index_logs, joined


class OneItem(InParts):
    """What a test user still shows describes that user alone, as it is known to lack an item."""

    @property
    def test_name(self) -> str:
        return "one item of each test user"

    @cached_property
    def history(self) -> History:
        assert self.data.openings is not None
        history = index_logs(self.data, [self.data.log, self.data.openings], self.clock, self.test)
        return replace(history, openings=len(self.data.openings))

    def cut(self, history: History, number: int) -> Fold | None:
        events = history.events.take(slice(len(history.events) - history.openings))
        whole = replace(history, events=events, openings=0)
        asked = (part_of(history.users.ids) == number) & (np.diff(whole.bought.indptr) > 1)
        if not (theirs := asked[events.user]).any() or theirs.all():
            return None
        own = events.take(theirs)
        keys = id_hashes(history.users.ids)[own.user], id_hashes(history.items.ids)[own.item]
        order = np.lexsort((uniform(number, *keys), own.user))
        drawn = order[changes(own.user[order])]
        removed = np.zeros(len(history.users), int)
        removed[own.user[drawn]] = own.item[drawn]
        hidden = own.item == removed[own.user]
        known = joined([events.take(~theirs), own.take(~hidden)])
        name = f"one item of {asked.sum():,} users, part {number + 1} of {PARTS}"
        opened = replace(whole, events=known, openings=int(np.count_nonzero(~hidden)))
        return Fold.of(name, opened, own.take(hidden))
