"""The share of a user's stated interests that name one of the item's categories.

An item with several values in a category gets their mean.
"""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.sparse import pair_dots, row_shares


class Interests(Feature):
    name = "interests"
    reads_context = False
    meanings: ClassVar = {
        "interest_in_*": "the share of the user's stated interests that name this value of the item"
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return history.roles.interests is not None

    def learn(self, history: History) -> None:
        self.stated = history.users.categories[str(history.roles.interests)]
        # An interest may be a path, as `art_sketch` names both `art` and `sketch`.
        parts = pd.Series(
            [sorted({path, *path.split("_")}) for path in self.stated.values]
        ).explode()
        self.matches = {}
        for name, category in history.items.categories.items():
            value = category.values.get_indexer(parts)
            if (named := value >= 0).any():
                links = np.ones(named.sum(), np.float32), (parts.index[named], value[named])
                names = sparse.csr_array(links, (len(self.stated.values), len(category.values)))
                self.matches[name] = names, row_shares(category.members)

    def columns(self, pairs: Pairs) -> Columns:
        stated = row_shares(self.stated.members[pairs.users])
        return {
            f"interest_in_{name}": pair_dots(stated @ names, members, pairs.row, pairs.item)
            for name, (names, members) in self.matches.items()
        }
