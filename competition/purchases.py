"""Who had bought what before a split, by text id, for those who judge or mend prediction files."""

import numpy as np
from pandas.api.types import union_categoricals
from scipy import sparse

from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.splits import known_logs


def purchases_before(competition: Competition, split: Split, groups: str | None = None) -> IdLists:
    """Each buyer's distinct items or, with `groups`, the groups that those are in."""
    logs = known_logs(competition, split)
    user = union_categoricals([log.user for log in logs]).remove_unused_categories()
    item = union_categoricals([log.item for log in logs]).remove_unused_categories()
    users, ids = user.categories, item.categories
    pairs = np.ones(len(user), bool), (user.codes, item.codes)
    bought = sparse.csr_array(pairs, shape=(len(users), len(ids)))
    if groups:
        target = competition.groups[groups]
        bought, ids = bought @ target.members(competition.items.reindex(ids)), target.ids
    return IdLists(users, bought.indptr, bought.indices, ids)
