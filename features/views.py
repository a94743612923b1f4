"""Views: variants of a user's history, each a weighted set of items.

A generator scores the candidates from several views, and each gives the ranker a feature.
"""

from collections.abc import Collection
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.features.matrix.groupwise import means

View: TypeAlias = Literal["all", "recent", "last", "previous", "liked"]
Views: TypeAlias = dict[View, sparse.csr_array]

MEANINGS: dict[View, str] = {
    "all": "all the user's items alike",
    "recent": "the user's recent items",
    "last": "the user's last item or basket",
    "previous": "the item or basket before the last",
    "liked": "the items that the user rated above their own mean",
}

# Views hold at most this many of a user's latest events, which bounds the time for each user.
MAX_EVENTS = 200
# The `recent` view's decay per step, and its length in steps.
RECENT_DECAY, RECENT_STEPS = 0.65, 8


def views_of(history: History, users: Ints, wanted: Collection[View] = get_args(View)) -> Views:
    """(users, items) for each `wanted` view that the history can give."""
    rows, own, steps_ago = history.sequences.block(
        users, MAX_EVENTS if history.ordered else PROFILE_EVENTS
    )
    items = history.events.item[own]

    def view(weights: Floats | Bools) -> sparse.csr_array:
        used = np.flatnonzero(weights)
        entries = weights[used].astype(np.float32), (rows[used], items[used])
        return sparse.csr_array(entries, shape=(len(users), len(history.items)))

    weights: dict[View, Floats | Bools] = {}
    if history.ordered:
        weights["all"] = np.ones(len(own))
        weights["recent"] = (
            RECENT_DECAY**steps_ago * (steps_ago < RECENT_STEPS) * history.kind_weights_of(own)
        )
        weights["last"], weights["previous"] = steps_ago == 0, steps_ago == 1
    if history.events.rating is not None:
        rating = history.events.rating[own]
        weights["liked"] = rating >= means(rows, rating, len(users))[rows]
    views = {name: view(weights[name]) for name in weights if name in wanted}
    return {name: matrix.sign() if name == "all" else matrix for name, matrix in views.items()}
