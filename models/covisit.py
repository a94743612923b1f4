"""Co-visitation: what users go on to after an item.

forward(i, j) = Σ over the times that j comes d steps after i of kind(j) / d, halved with the time
                between them, ÷ (events(i)^α × events(j)^β)
link = forward + backward × the same from j to i + together × the same within one basket

It is sparse and covers the whole catalogue. The ranker also sees each direction alone, and the
pairs that are only one step apart.
"""

from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.matrix.nearest import nearest_in_rows
from shortlist.features.views import View, Views
from shortlist.models.baskets import Baskets
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.sample import SPARSE_EVENTS
from shortlist.models.scores import LinkScores, Scores

# Extra features for the ranker: a direction of the links, scored from a view of the user.
DIRECTIONS: list[tuple[str, View]] = [
    ("forward", "last"),
    ("forward", "recent"),
    ("backward", "last"),
    ("adjacent", "last"),
]


class Covisit(ItemToItem):
    name = "covisit"
    needs = ("order",)
    scored_views = ("all", "last", "previous", "liked")
    meanings: ClassVar = {
        "forward_last": "what follows the user's last item or basket",
        "forward_recent": "what follows the user's recent items",
        "backward_last": "what comes before the user's last item or basket",
        "adjacent_last": "what comes right after the user's last item or basket",
    }

    class Settings(LinkSettings):
        history_half_life: PositiveFloat = 1.5
        reach: int = Field(6, ge=1, le=50)
        """Count pairs up to this many steps apart."""
        pause: PositiveFloat = 10.0
        """The half-life of a pair's time weight, in median gaps between steps."""
        backward: NonNegativeFloat = 0.5
        """The weight of earlier items, against 1 for later ones."""
        together: NonNegativeFloat = 1.0
        """The weight of items in the same basket."""
        alpha: float = Field(0.6, ge=0, le=1)
        """Divide by the popularity of the user's item to this power."""
        beta: float = Field(0.1, ge=0, le=1)
        """Divide by the candidate's popularity to this power."""
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = SPARSE_EVENTS

    def learn(self, history: History) -> None:
        settings = self.settings
        self.forward, self.backward, self.adjacent, together = self._count(history)

        def combined(rows: slice) -> sparse.csr_array:
            others = settings.backward * self.backward[rows] + settings.together * together[rows]
            return self.forward[rows] + others

        cells = np.diff(self.forward.indptr + self.backward.indptr + together.indptr)
        self.links = nearest_in_rows(combined, cells, settings.neighbours)

    def _count(self, history: History) -> list[sparse.csr_array]:
        """The links forward, backward, to the very next step, and within a step."""
        settings = self.settings
        baskets = Baskets.of(history, settings.max_events, settings.half_life)
        baskets.damp(settings.alpha, settings.beta)
        usual = baskets.usual_pause()
        pause = None if usual is None else settings.pause * usual
        directions = range(1, settings.reach + 1), range(-settings.reach, 0), [1], [0]
        return [baskets.links(distances, settings.neighbours, pause) for distances in directions]

    def extra_scores(self, views: Views) -> dict[str, Scores]:
        links = {"forward": self.forward, "backward": self.backward, "adjacent": self.adjacent}
        return super().extra_scores(views) | {
            f"{direction}_{view}": LinkScores(views[view], links[direction])
            for direction, view in DIRECTIONS
            if view in views
        }
