"""The interface of every candidate generator."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args

from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.clocks import Steps
from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.competition.requests import Requests
from shortlist.features.device import AUTO
from shortlist.features.store import Store
from shortlist.features.views import View, Views
from shortlist.models.scores import Scores
from shortlist.models.shape import Shape

Need = Literal[
    "text",
    "descriptions",
    "profiles",
    "repeats",
    "order",
    "context",
    "queries",
    "pairs",
    "friends",
    "times",
    "steps",
]


class Generator(ABC):
    """Learns from a history, then scores items for blocks of users.

    A subclass sets `name`, may nest a `Settings` class, and writes `learn` and `scores`.
    A user's scores never depend on who else is in the block, and one seed gives one result.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[Options]] = Options
    needs: ClassVar[tuple[Need, ...]] = ()
    serves_new_users: ClassVar[bool] = False
    # Whether it learns from the test's rows too, as it reads them only up to each request's time.
    point_in_time: ClassVar[bool] = False
    # Whether it is fitted on the groups themselves for a group track, rather than rolled up.
    fits_groups: ClassVar[bool] = False
    # The weight of its list in the pool's reciprocal rank fusion. Co-visitation and RP3beta have 1.
    # The built-in generators' values are not tuned.
    fusion_weight: ClassVar[float] = 1.0
    # The views of a user's history that `scores_from` also scores. Each gives a feature variant.
    scored_views: ClassVar[tuple[View, ...]] = ()
    # A description of each of its `extra_scores` that isn't a view.
    meanings: ClassVar[dict[str, str]] = {}
    # False if fitting is faster than reading the cache, as when the costly part is in `store`.
    worth_caching: ClassVar[bool] = True
    # Whether `start_from` gets its fit on the next older fold, where that can't leak.
    starts_warm: ClassVar[bool] = False
    # The settings from `defaults_for` that `trial.sizes` may tune.
    tunable: ClassVar[tuple[str, ...]] = ()
    # Imported before any fit, as two threads that import one package can deadlock.
    libraries: ClassVar[tuple[str, ...]] = ()
    # The modules of the neural extra that it imports.
    neural_modules: ClassVar[tuple[str, ...]] = ()

    history: History
    reads_context: bool = False
    device: str = AUTO  # for PyTorch, as `hardware.device` names it

    def __init__(self, settings: Any = None, *, seed: int = 0, store: Store | None = None) -> None:
        self.settings: Any = settings or self.Settings()
        self.seed = seed
        self.store = store or Store()

    @abstractmethod
    def learn(self, history: History) -> None:
        """Fit on `history`, which may hold no events.

        It lacks the test sessions' prefixes. `self.history` has them by the time of `scores`.
        """

    @abstractmethod
    def scores(self, users: Ints) -> Scores:
        """Scores of available items for a block of users; none for a user it can't serve."""

    def start_from(self, older: Self) -> None:
        """Called before `fit`, if `starts_warm`. User and item numbers differ between folds."""
        raise NotImplementedError

    def answer(self, requests: Requests) -> Scores:
        """Scores for a block of requests. One that overrides this sets `reads_context`."""
        return self.scores(requests.users)

    def scores_from(self, profiles: sparse.csr_array) -> Scores:
        """Scores for (rows, items) weighted histories. Needed only with `scored_views`."""
        raise NotImplementedError

    def extra_scores(self, views: Views) -> dict[str, Scores]:
        """Further scores by name, which the ranker gets as features."""
        return {view: self.scores_from(views[view]) for view in self.scored_views if view in views}

    @classmethod
    def views_read(cls) -> tuple[View, ...]:
        """The views that it needs: all of them, if it overrides `extra_scores`."""
        return cls.scored_views if cls.extra_scores is Generator.extra_scores else get_args(View)

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        """Values for the settings that may be left unset, given the log's statistics."""
        return {}

    @classmethod
    def unset(cls, settings: Any, history: History) -> dict[str, float]:
        """The values that this history gives to the unset settings."""
        left = {key for key, value in settings if value is None}
        sizes = cls.defaults_for(Shape.of(history.learnable)) if left else {}
        return {key: value for key, value in sizes.items() if key in left}

    @classmethod
    def lacks(cls, history: History) -> str | None:
        """What this generator needs and the data doesn't have, in words."""
        profiles = history.users.categories.values()
        text = any((column != "").any() for column in history.items.text.values())
        sides = [table.spec for table in history.side_tables.values()]
        present = {
            "text": (text, "item text"),
            "descriptions": (text or bool(history.items.categories), "item text or categories"),
            "profiles": (any(category.members.nnz for category in profiles), "user profiles"),
            "repeats": (history.repeats, "repeats = true"),
            "order": (history.ordered, "events in an order"),
            "context": (history.roles.has_context, "requests with a context"),
            "queries": (history.has_queries, "text for the requests or the users"),
            "times": (history.has_timed_requests, "requests that have a time"),
            "steps": (isinstance(history.clock, Steps), "a next step to predict"),
            "pairs": (any(len(spec.sides) == 2 for spec in sides), "a side table of pairs"),
            "friends": (any(spec.friend for spec in sides), "a side table of friends"),
        }
        return next((present[need][1] for need in cls.needs if not present[need][0]), None)

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        """The files and folders outside the competition that it reads under `settings`."""
        return []

    @classmethod
    def require(cls, settings: Any) -> None:
        """Refuse, before any work, if a library or a file that it needs is missing."""
        require_extra("neural", *cls.neural_modules, by=cls.name)
        for library in cls.libraries:
            import_module(library)
        for path in cls.files(settings):
            if not path.exists():
                raise InputError(f"{path}: not found. Correct the path in {cls.name}'s settings.")

    def fit(self, history: History) -> Self:
        self.require(self.settings)
        self.settings = self.settings.model_copy(update=self.unset(self.settings, history))
        self.history = history if self.point_in_time else history.learnable
        self.learn(self.history)
        self.history = history
        return self

    def propose(self, users: Ints, n: int) -> Ints:
        """(users, n) the best items first, padded with -1; owned ones only if they can repeat."""
        return (
            self.scores(users)
            .among(self.history.on_offer)
            .best(n, self.history.barred(users))
            .items
        )
