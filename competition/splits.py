"""A competition's two splits, validation and test: what is known before each."""

from dataclasses import replace

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.track import Track


def history_before(competition: Competition, split: Split, track: Track | None = None) -> History:
    """If no fold can be cut, nothing is known before validation."""
    holdout = competition.holdout(track)
    if split == "test":
        return holdout.history
    if fold := holdout.fold(0):
        return fold.history
    return replace(holdout.history, events=holdout.history.events.take(slice(0)), openings=0)


def purchases_before(
    competition: Competition, split: Split, track: Track, groups: str | None = None
) -> IdLists:
    """Each buyer's distinct items or, with `groups`, the groups that those are in."""
    history = history_before(competition, split, track)
    buyers = np.flatnonzero(history.seen)
    bought = history.bought[buyers]
    if groups:
        target = competition.groups[groups]
        bought, ids = bought @ target.members(history.items), target.ids
    else:
        items = np.flatnonzero(np.bincount(bought.indices))
        bought, ids = bought[:, items], history.items.ids[items]
    return IdLists(history.users.ids[buyers], bought.indptr, bought.indices, ids)


def describe_split(competition: Competition, split: Split, track: Track) -> str:
    """Such as "2011-10-14 to 2011-11-10", or "each user's last step"."""
    holdout = competition.holdout(track)
    if split == "test":
        return holdout.test_name
    return fold.name if (fold := holdout.fold(0)) else "nothing, as the log is too short"
