"""The base of the item-to-item generators, which learn a sparse matrix of similarities (links).

score(user, j) = Σ over the user's items i of weight(user, i) × link(i, j)
"""

from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import PROFILE_EVENTS
from shortlist.competition.options import Options
from shortlist.models.generator import Generator
from shortlist.models.scores import LinkScores, Scores


class LinkSettings(Options):
    neighbours: PositiveInt = 100
    """Similar items kept for each item, or users for each user."""
    history_half_life: PositiveFloat = 4.0
    """In scoring, the user's event this many windows or steps ago counts half."""
    history_events: PositiveInt = 200
    """How many of the user's latest events are scored from, if they have an order."""


class ItemToItem(Generator):
    """A subclass sets `links` in `learn`."""

    links: sparse.csr_array  # (items, items)

    def scores(self, users: Ints) -> Scores:
        limit = self.settings.history_events if self.history.ordered else PROFILE_EVENTS
        profiles = self.history.profiles(users, self.settings.history_half_life, limit)
        return self.scores_from(profiles)

    def scores_from(self, profiles: sparse.csr_array) -> Scores:
        return LinkScores(profiles, self.links)
