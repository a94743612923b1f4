"""The user's own rows in the side tables of pairs: what they tagged, viewed or wished for.

score(user, item) = Σ over the user's rows about the item of recency(row)

A row about a category is shared among the category's best sellers, by their sales.
"""

from scipy import sparse

from shortlist.competition.history import History
from shortlist.competition.side_tables import SideTable
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.sparse import row_shares, scale_columns
from shortlist.models.side_source import SideSource

# A row about a category reaches this many of its items.
BEST_SELLERS = 100


class SideRows(SideSource):
    name = "side-rows"
    # As high as `repurchase`'s, as these too are the user's own items.
    fusion_weight = 3.0
    worth_caching = False

    def links_of(self, table: SideTable, history: History) -> sparse.csr_array:
        members = table.key_matrix("item", history.items).T.tocsr()
        demand = (history.recent_sales + 1) * (history.available | table.announces_items)
        return row_shares(top_per_row(scale_columns(members, demand), BEST_SELLERS))
