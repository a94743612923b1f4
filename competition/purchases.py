"""Who had bought what before a split, by text id, for those who judge or mend prediction files."""

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.splits import history_before


def purchases_before(competition: Competition, split: Split, groups: str | None = None) -> IdLists:
    """Each buyer's distinct items or, with `groups`, the groups that those are in."""
    history = history_before(competition, split)
    buyers = np.flatnonzero(history.seen)
    bought = history.bought[buyers]
    if groups:
        target = competition.groups[groups]
        bought, ids = bought @ target.members(history.items), target.ids
    else:
        items = np.flatnonzero(np.bincount(bought.indices))
        bought, ids = bought[:, items], history.items.ids[items]
    return IdLists(history.users.ids[buyers], bought.indptr, bought.indices, ids)
