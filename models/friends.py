"""What the user's friends took, from the side tables of friends.

score(user, item) = the mean over their friends of recency(the friend took the item)
"""

from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.side_spec import SideTableSpec
from shortlist.competition.side_tables import SideTable, locate_users, selection
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.sample import SPARSE_EVENTS, latest_purchases
from shortlist.models.side_source import SideSettings, SideSource


class Friends(SideSource):
    name = "friends"
    needs = ("friends",)
    fusion_weight = 0.5
    worth_caching = False

    class Settings(SideSettings):
        friend_items: PositiveInt = 200
        """How many of each friend's latest items count."""
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = SPARSE_EVENTS

    @staticmethod
    def reads(spec: SideTableSpec) -> bool:
        return bool(spec.friend)

    def links_of(self, table: SideTable, history: History) -> sparse.csr_array:
        settings, friends = self.settings, table.rows.categories[table.spec.friend or ""].categories
        users = selection(locate_users(history.users.ids, friends), len(friends)).T.tocsr()
        purchases = latest_purchases(history, settings.half_life, settings.max_events)
        return top_per_row((users @ purchases).minimum(1), settings.friend_items)

    def profiles(self, name: str, users: Ints, moments: Floats) -> sparse.csr_array:
        return row_shares(super().profiles(name, users, moments))
