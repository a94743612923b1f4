"""What side tables say of a pair: the rows keyed by both, and what the user's friends took.

Whatever a table says of a user alone or an item alone is among their own columns already.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.history import History
from shortlist.competition.side_tables import SideTable, locate_users, selection
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.sparse import lookup, pair_dots, row_shares


@dataclass(frozen=True)
class _PairTable:
    users: sparse.csr_array  # (users, user keys)
    items: sparse.csr_array  # (items, item keys)
    counts: sparse.csr_array  # (user keys, item keys) of rows
    sums: dict[str, tuple[sparse.csr_array, sparse.csr_array]]  # of a number, and of its count

    @classmethod
    def of(cls, table: SideTable, history: History) -> Self:
        user, item = table.rows.user, table.rows.item

        def summed(values: Floats) -> sparse.csr_array:
            entries = values.astype(np.float32), (user.codes, item.codes)
            return sparse.csr_array(entries, (len(user.categories), len(item.categories)))

        numbers = {name: table.rows.numbers[name] for name in table.spec.numbers}
        return cls(
            table.key_matrix("user", history.users),
            table.key_matrix("item", history.items),
            summed(np.ones(len(user))),
            {n: (summed(np.nan_to_num(c)), summed(1.0 * ~np.isnan(c))) for n, c in numbers.items()},
        )

    def columns(self, pairs: Pairs) -> Columns:
        users = self.users[pairs.users]

        def at_pairs(by_keys: sparse.csr_array) -> Floats:
            return pair_dots(users @ by_keys, self.items, pairs.row, pairs.item)

        columns: Columns = {
            "rows": at_pairs(self.counts),
            "user_rows": (users @ self.counts.sum(axis=1))[pairs.row],
            "item_rows": self.items[pairs.item] @ self.counts.sum(axis=0),
        }
        for name, (sums, counts) in self.sums.items():
            known = at_pairs(counts)
            columns[f"{name}_mean"] = at_pairs(sums) / np.where(known > 0, known, np.nan)
        return columns


class SideTables(Feature):
    name = "side"
    reads_context = False
    meanings: ClassVar = {
        "side_*_user_rows": "how many rows this side table has for the user",
        "side_*_item_rows": "how many rows this side table has for the item",
        "side_*_rows": "how many rows this side table has for the user and the item",
        "side_*_mean": "the mean of this number over the side table's rows for the pair",
        "side_*_took": "the share of the user's friends in this table who took the item",
        "side_*_count": "how many friends the user has in this table",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        specs = (table.spec for table in history.side_tables.values())
        return any(spec.friend or len(spec.sides) == 2 for spec in specs)

    def learn(self, history: History) -> None:
        tables = history.side_tables.items()
        self.pair_tables = {
            n: _PairTable.of(t, history) for n, t in tables if len(t.spec.sides) == 2
        }
        self.friends = {
            name: _friends(table, history) for name, table in tables if table.spec.friend
        }
        self.bought = history.bought

    def columns(self, pairs: Pairs) -> Columns:
        columns: Columns = {}
        for name, table in self.pair_tables.items():
            columns |= {f"side_{name}_{c}": values for c, values in table.columns(pairs).items()}
        for name, friends in self.friends.items():
            own = friends[pairs.users]
            took = row_shares(own) @ self.bought
            columns[f"side_{name}_took"] = lookup(took, pairs.row, pairs.item)
            columns[f"side_{name}_count"] = np.diff(own.indptr)[pairs.row]
        return columns


def _friends(table: SideTable, history: History) -> sparse.csr_array:
    """(users, users) ones."""
    user, friend = table.rows.user, table.rows.categories[table.spec.friend or ""]
    links = np.ones(len(user), np.float32), (user.codes, friend.codes)
    by_keys = sparse.csr_array(links, (len(user.categories), len(friend.categories)))
    friends = selection(locate_users(history.users.ids, friend.categories), len(friend.categories))
    return (table.key_matrix("user", history.users) @ by_keys @ friends.T).sign().tocsr()
