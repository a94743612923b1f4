"""RP3beta over the log and a side table together: what users with like rows or items have.

An item counts as a user's whether the log or the table says so, and a value of an item category
is one more item to walk from. So a user with no event is served from their rows alone.
"""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.side_tables import SideTable
from shortlist.features.matrix.sparse import scale_columns
from shortlist.models.rp3beta import walk
from shortlist.models.sample import latest_purchases
from shortlist.models.side_source import SideSettings, SideSource


class SideWalk(SideSource):
    name = "side-walk"

    class Settings(SideSettings):
        neighbours: PositiveInt = 100
        alpha: float = Field(0.7, ge=0, le=2)
        """As `rp3beta`'s."""
        beta: float = Field(0.3, ge=0, le=1)
        """As `rp3beta`'s."""
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = 1_000_000
        """Train on this many of the latest events, and as many rows of each table."""

    def learn(self, history: History) -> None:
        self.items_of_keys = {
            name: table.key_matrix("item", history.items).T.tocsr()
            for name, table in history.side_tables.items()
            if self.reads(table.spec) and not table.spec.item_category
        }
        super().learn(history)

    def links_of(self, table: SideTable, history: History) -> sparse.csr_array:
        settings, rows = self.settings, self.rows[table.name]
        users, moments = np.arange(len(history.users)), _learned_until(history)
        # The users who were active last come first, until there are enough rows.
        order = np.argsort(-_latest_events(history), kind="stable")
        left_out = order[np.cumsum(rows.sizes(order, moments[order])) > settings.max_events]
        moments[left_out] = -np.inf
        purchases = latest_purchases(history, settings.half_life, settings.max_events)
        both = self._joined(table.name, purchases, rows.before(users, moments))
        links = walk(both, settings.alpha, settings.beta, settings.neighbours)
        return scale_columns(links[:, : len(history.items)], history.sold.astype(np.float32))

    def profiles(self, name: str, users: Ints, moments: Floats) -> sparse.csr_array:
        settings = self.settings
        purchases = self.history.profiles(users, settings.history_half_life, settings.history_rows)
        return self._joined(name, purchases, super().profiles(name, users, moments))

    def _joined(
        self, name: str, purchases: sparse.csr_array, rows: sparse.csr_array
    ) -> sparse.csr_array:
        """(users, items), and then the table's keys if those are no items. No weight is over 1."""
        if name in self.items_of_keys:
            return (purchases + rows @ self.items_of_keys[name]).minimum(1)
        return sparse.hstack([purchases, rows], format="csr").minimum(1)


def _latest_events(history: History) -> Ints:
    """(users,) the position of each one's latest event, or -1."""
    latest = np.full(len(history.users), -1)
    np.maximum.at(latest, history.events.user, np.arange(len(history.events)))
    return latest


def _learned_until(history: History) -> Floats:
    """(users,) the moment before which their rows may teach anything about other users."""
    if history.has_timed_requests:
        # Rows after a user's last event could hold the answer to their own next request.
        return np.append(history.events.time, np.finfo(np.float32).min)[_latest_events(history)]
    end = history.window.start if history.has_calendar else np.inf
    return np.full(len(history.users), end, float)
