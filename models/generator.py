"""The interface of every candidate generator."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.features.store import Store
from shortlist.models.scores import Scores

Need = Literal["text", "profiles", "repeats"]

# Dense models score at most this many items by default, so a block's scores stay small.
MAX_ITEMS = 4000


class Generator(ABC):
    """Learns from a history, then scores items for blocks of users.

    A subclass sets `name`, may nest a `Settings` class, and writes `learn` and `scores`.
    A user's scores never depend on who else is in the block, and one seed gives one result.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[Options]] = Options
    needs: ClassVar[tuple[Need, ...]] = ()
    serves_new_users: ClassVar[bool] = False
    serves_new_items: ClassVar[bool] = False
    # Whether it is fitted on the groups themselves for a group track, rather than rolled up.
    fits_groups: ClassVar[bool] = False
    # The modules of the neural extra that it imports.
    neural_modules: ClassVar[tuple[str, ...]] = ()

    history: History

    def __init__(self, settings: Any = None, *, seed: int = 0, store: Store | None = None) -> None:
        self.settings: Any = settings or self.Settings()
        self.seed = seed
        self.store = store or Store()

    @abstractmethod
    def learn(self, history: History) -> None:
        """Fit on `history`, which may hold no events."""

    @abstractmethod
    def scores(self, users: Ints) -> Scores:
        """Scores of available items for a block of users; none for a user it can't serve."""

    @classmethod
    def lacks(cls, history: History) -> str | None:
        """What this generator needs and the data doesn't have, in words."""
        profiles = history.users.categories.values()
        present = {
            "text": any((column != "").any() for column in history.items.text.values()),
            "profiles": any(category.members.nnz for category in profiles),
            "repeats": history.repeats,
        }
        words = {"text": "item text", "profiles": "user profiles", "repeats": "repeats = true"}
        return next((words[need] for need in cls.needs if not present[need]), None)

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        """The files and folders outside the competition that it reads under `settings`."""
        return []

    @classmethod
    def require(cls, settings: Any) -> None:
        """Refuse, before any work, if a library or a file that it needs is missing."""
        require_extra("neural", *cls.neural_modules, by=cls.name)
        for path in cls.files(settings):
            if not path.exists():
                raise InputError(f"{path}: not found. Correct the path in {cls.name}'s settings.")

    def fit(self, history: History) -> Self:
        self.require(self.settings)
        self.history = history
        self.learn(history)
        return self

    def propose(self, users: Ints, n: int) -> Ints:
        """(users, n) the best items first, padded with -1; owned ones only if they can repeat."""
        return self.scores(users).top(n, self.history.barred(users))

    def score(self, users: Ints, items: Ints) -> Floats:
        """(pairs,) the score of `items[p]` for `users[p]`, or NaN where it has no opinion."""
        block, rows = np.unique(users, return_inverse=True)
        return self.scores(block).at(rows, items)
