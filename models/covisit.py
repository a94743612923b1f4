"""Co-visitation: what users go on to after an item.

forward(i, j) = Σ over the times that j comes d steps after i of kind(j) / d, halved with the time
                between them, ÷ (events(i)^α × events(j)^β)
link = forward + backward × the same from j to i + together × the same within one basket

It is sparse and covers the whole catalogue. The ranker also sees each direction alone, and the
pairs that are only one step apart.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.events import changes
from shortlist.competition.history import History
from shortlist.features.best import heaviest
from shortlist.features.matrices import scale_columns, scale_rows
from shortlist.features.nearest import nearest_in_product
from shortlist.features.views import View, Views
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.sample import SPARSE_EVENTS
from shortlist.models.scores import Scores, SparseScores

# A basket's pairs grow as its square, so only the latest steps with this many pairs are used.
MAX_PAIRS = 100_000_000
# A basket of more items than this says next to nothing of any two of them.
MAX_BASKET = 500
# However long the pause between two steps, they keep this much of their weight.
LEAST_CLOSENESS = 0.25
# The links that the ranker sees on their own, and from which view of the user.
DIRECTIONS: list[tuple[str, View]] = [
    ("forward", "last"),
    ("forward", "recent"),
    ("backward", "last"),
    ("adjacent", "last"),
]


@dataclass(frozen=True)
class Baskets:
    """The crowd's steps, each user's together and the oldest first."""

    items: sparse.csr_array  # (steps, items) 1 / √size for each item of the step
    weights: sparse.csr_array  # the same, times the kind's weight and the freshness
    user: Ints  # (steps,)
    time: Floats  # (steps,)

    @classmethod
    def of(cls, history: History, half_life: float, max_events: int) -> Self:
        sequences, events = history.sequences, history.events
        recent = sequences.event >= len(events) - max_events
        own, steps_ago = sequences.event[recent], sequences.steps_ago[recent]
        step = np.cumsum(changes(events.user[own]) | changes(steps_ago), dtype=np.int32) - 1
        sizes = np.bincount(step)[step]
        usable = history.crowd[events.user[own]] & (sizes <= MAX_BASKET)
        pairs_since = np.zeros(len(events), np.int32)
        pairs_since[own] = sizes * usable
        usable &= (np.cumsum(pairs_since[::-1], dtype=np.int64)[::-1] <= MAX_PAIRS)[own]
        own, begins = own[usable], changes(step[usable])
        cells = np.cumsum(begins, dtype=np.int32) - 1, events.item[own]

        def matrix(values: Floats) -> sparse.csr_array:
            shape = np.count_nonzero(begins), len(history.items)
            return sparse.csr_array((values.astype(np.float32), cells), shape=shape)

        damped = sizes[usable] ** -0.5
        weights = damped * history.emphasis(own) * history.freshness(half_life, own)
        return cls(
            matrix(damped), matrix(weights), events.user[own[begins]], events.time[own[begins]]
        )

    def following(self, reach: int, pause: float | None) -> sparse.csr_array:
        """(steps, steps) how closely each of a user's next `reach` steps follows one."""
        steps = len(self.user)
        weights = np.zeros((reach + 1, steps), np.float32)
        for distance in range(1, min(reach + 1, steps)):
            closeness = (self.user[distance:] == self.user[:-distance]) / distance
            if pause is not None:
                halved = np.exp2((self.time[:-distance] - self.time[distance:]).clip(max=0) / pause)
                closeness *= LEAST_CLOSENESS + (1 - LEAST_CLOSENESS) * halved
            weights[distance, distance:] = closeness
        return sparse.dia_array((weights, np.arange(reach + 1)), shape=(steps, steps)).tocsr()

    def usual_pause(self) -> float | None:
        """In days, the median from one of a user's steps to the next; None without times."""
        pauses = np.diff(self.time)[self.user[1:] == self.user[:-1]]
        return float(np.median(pauses[pauses > 0])) if (pauses > 0).any() else None


class Covisit(ItemToItem):
    name = "covisit"
    needs = ("order",)
    viewed = ("all", "last", "previous", "liked")
    meanings: ClassVar = {
        "forward_last": "what follows the user's last item or basket",
        "forward_recent": "what follows the user's recent items",
        "backward_last": "what comes before the user's last item or basket",
        "adjacent_last": "what comes right after the user's last item or basket",
    }

    class Settings(LinkSettings):
        history_half_life: PositiveFloat = 1.5
        reach: int = Field(6, ge=1, le=50)  # steps
        pause: PositiveFloat = 10.0  # this many usual pauses between two steps halve their weight
        backward: NonNegativeFloat = 0.5
        together: NonNegativeFloat = 1.0
        alpha: float = Field(0.6, ge=0, le=1)
        beta: float = Field(0.1, ge=0, le=1)
        half_life: PositiveFloat = 8.0  # in windows
        max_events: PositiveInt = SPARSE_EVENTS

    def learn(self, history: History) -> None:
        settings, n = self.settings, self.settings.neighbours
        baskets = Baskets.of(history, settings.half_life, settings.max_events)
        counts = np.bincount(baskets.items.indices, minlength=len(history.items)).clip(1)
        sources = scale_rows(baskets.items.T.tocsr(), counts**-settings.alpha)
        targets = scale_columns(baskets.weights, counts**-settings.beta)
        usual = baskets.usual_pause()
        pause = None if usual is None else settings.pause * usual

        following = baskets.following(settings.reach, pause)
        self.forward = nearest_in_product(sources, following, targets, n=n)
        self.backward = nearest_in_product(sources, following.T.tocsr(), targets, n=n)
        self.adjacent = nearest_in_product(sources, baskets.following(1, pause), targets, n=n)
        together = nearest_in_product(sources, targets, n=n)
        links = self.forward + settings.backward * self.backward + settings.together * together
        self.links = heaviest(links, n)

    def aspects(self, views: Views) -> dict[str, Scores]:
        links = {"forward": self.forward, "backward": self.backward, "adjacent": self.adjacent}
        return super().aspects(views) | {
            f"{direction}_{view}": SparseScores(views[view] @ links[direction])
            for direction, view in DIRECTIONS
            if view in views
        }
