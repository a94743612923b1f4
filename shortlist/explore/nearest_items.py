"""The items most like a given one."""

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.explore.choices import Measure
from shortlist.explore.interactions import Interactions
from shortlist.explore.similarity import PairSums, measures_for


def nearest_items(
    data: Interactions, item: int, measure: Measure, *, min_users: int, n: int
) -> pd.DataFrame:
    """Up to `n` items that share a user with `item` and have a defined similarity, best first.

    Of equals, the one with more users in common comes first, and then the lower id.
    """
    if measure not in (usable := measures_for(data)):
        raise InputError(
            f"{measure} correlates ratings, and these events have none. "
            f"Use --measure {' or '.join(usable)}, or name a rating column in [events]."
        )
    others = np.arange(len(data.items))
    sums = PairSums.of(data, np.full(len(others), item), others)
    table = pd.DataFrame(
        {
            "item": data.items.ids,
            "similarity": sums.similarity(measure),
            "users": data.buyers,
            "shared": sums.shared(measure),
        }
    )
    listed = (others != item) & (table["shared"] > 0) & (table["users"] >= min_users)
    ranked = table[listed].dropna().sort_values(["similarity", "shared"], ascending=False)
    nearest = ranked.head(n)
    nearest.insert(1, "title", data.items.captions(nearest["item"].tolist()))
    return nearest
