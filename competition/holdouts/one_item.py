"""The test's users are new, and one item of each, at random, was taken out."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from shortlist.competition.arrays import changes
from shortlist.competition.clocks import NoOrder
from shortlist.competition.data import Data
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import N_FOLDS, id_hashes, part_of, uniform
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.profile import TestProfile
from shortlist.competition.indexing import index_logs
from shortlist.competition.spec import Spec
from shortlist.competition.table import TEST_EVENTS, concat
from shortlist.competition.track import Track


class OneItem(Holdout):
    """A test user's remaining items are a private prefix: they are known to be incomplete."""

    keys = ("test",)
    clock = NoOrder()
    max_folds = N_FOLDS
    is_k_fold = True
    keeps_users = False
    trains_on_requests = True
    has_empty_truths = False

    @classmethod
    def check(cls, spec: Spec) -> None:
        spec.require_test_file("the items that the test's users still show")
        spec.require_seen_users()

    @classmethod
    def profile(cls, data: Data, track: Track) -> TestProfile:
        """A user's other items are the context of their request."""
        test = TestProfile.of(data, track)
        return replace(test, roles=replace(test.roles, has_context=True))

    @property
    def test_name(self) -> str:
        return "one item of each test user"

    @cached_property
    def history(self) -> History:
        prefixes = self.data.tables[TEST_EVENTS]
        return index_logs(self.data, [self.data.log], self.clock, self.test, prefixes)

    def cut(self, history: History, number: int) -> Cut | None:
        whole = history.without_prefixes()
        events = whole.events
        asked = (part_of(history.users.ids) == number) & (np.diff(whole.bought.indptr) > 1)
        if not (of_asked := asked[events.user]).any() or of_asked.all():
            return None
        own = events.take(of_asked)
        keys = id_hashes(history.users.ids)[own.user], id_hashes(history.items.ids)[own.item]
        order = np.lexsort((uniform(number, *keys), own.user))
        drawn = order[changes(own.user[order])]
        removed = np.zeros(len(history.users), int)
        removed[own.user[drawn]] = own.item[drawn]
        hidden = own.item == removed[own.user]
        known = concat([events.take(~of_asked), own.take(~hidden)])
        name = f"one item of {asked.sum():,} users, part {number + 1} of {N_FOLDS}"
        partial = replace(whole, events=known, prefix_events=int(np.count_nonzero(~hidden)))
        return Cut.of(name, partial, own.take(hidden))
