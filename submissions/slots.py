"""A track's rules for what a list may hold, applied to predictions that have been read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools
from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track


def known_ids(competition: Competition, track: Track) -> pd.Index:
    """Every id that the track's lists could hold."""
    if track.spec.groups:
        return competition.groups[track.spec.groups].ids
    listed, *others = competition.item_ids
    if track.allowed is not None:
        others.append(track.allowed)
    if track.candidates is not None:
        others.append(track.candidates.ids)
    if track.spec.none:
        others.append(text_index([track.spec.none]))
    return listed.append(others).unique()


@dataclass(frozen=True)
class ListRules:
    """What a row may list in one split. Each rule marks the (entries,) that break it."""

    competition: Competition
    track: Track
    split: Split

    def not_offered(self, lists: IdLists) -> Bools:
        """Items that aren't among the row's given candidates, or the one list for all rows."""
        offered = np.ones(len(lists.codes), bool)
        if self.candidates is not None:
            offered = _found_in(self.candidates, lists)
        elif self.track.allowed is not None:
            offered = among(lists.ids, self.track.allowed)[lists.codes]
        return ~offered & self.is_item(lists)

    def not_on_sale(self, lists: IdLists) -> Bools:
        return among(lists.ids, self._off_sale)[lists.codes]

    def already_owned(self, lists: IdLists) -> Bools:
        """Items that the user has, on a track without repeats."""
        if self.competition.folds(self.track).allows_repeats(self.split):
            return np.zeros(len(lists.codes), bool)
        return _found_in(self._owned, lists)

    def rare_repeats(self, lists: IdLists) -> Bools:
        """Owned items that could score all the same: repeats are rare, but not ruled out."""
        spec = self.track.spec
        if spec.repeats is None and not spec.groups:
            history = self.competition.folds(self.track).history(self.split)
            if len(history.events) > history.bought.nnz:
                barred = self.not_offered(lists) | self.not_on_sale(lists)
                return self.already_owned(lists) & ~barred
        return np.zeros(len(lists.codes), bool)

    def not_owned(self, lists: IdLists) -> Bools:
        """Items that the user doesn't have, on a track that scores only repeats."""
        if not self.track.spec.only_repeats:
            return np.zeros(len(lists.codes), bool)
        return ~_found_in(self._owned, lists) & self.is_item(lists)

    def usable(self, lists: IdLists, ids: pd.Index) -> IdLists:
        """Without the entries that break a rule, are repeated, or aren't among the known `ids`."""
        rules = self.not_offered, self.not_on_sale, self.already_owned, self.not_owned
        broken = np.any([rule(lists) for rule in rules], axis=0)
        return lists.keep(among(lists.ids, ids)[lists.codes] & ~lists.repeated & ~broken)

    def choices(self, rows: pd.Index) -> IdLists | None:
        """The only items that each row may list, or None if the whole catalogue is open."""
        if self.track.spec.only_repeats:
            return self._owned.reindex(rows)
        return None if self.candidates is None else self.candidates.reindex(rows)

    @cached_property
    def candidates(self) -> IdLists | None:
        return self.competition.folds(self.track).candidates(self.split)

    @cached_property
    def _off_sale(self) -> pd.Index:
        if self.track.spec.groups or not self.competition.spec.has_periods_of_sale:
            return text_index()
        history = self.competition.folds(self.track).history(self.split)
        return text_index() if history.on_offer is None else history.items.ids[~history.on_offer]

    @cached_property
    def _owned(self) -> IdLists:
        return self.competition.folds(self.track).owned(self.split, self.track.spec.groups)

    def is_item(self, lists: IdLists) -> Bools:
        """(entries,) all but the id that stands for an empty truth."""
        return ~lists.ids.isin([self.track.spec.none])[lists.codes]


def _found_in(table: IdLists, lists: IdLists) -> Bools:
    """(entries,) whether `table` holds each entry of `lists`, for the same request."""
    if len(lists.codes) == 0:
        return np.zeros(0, bool)
    return np.asarray(table.matrix(lists.users, lists.ids)[lists.rows, lists.codes] != 0)
