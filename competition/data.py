"""The organisers' data as read from its files: ids are still text, and nothing is cut yet."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.entities import Entities, Groups
from shortlist.competition.spec import Spec


@dataclass(frozen=True)
class Log:
    """Events in file order, one entry each. Every Categorical has sorted text categories."""

    user: pd.Categorical
    item: pd.Categorical
    time: Floats | None = None  # days since 1970 on the competition's own calendar
    rating: Floats | None = None
    numbers: dict[str, Floats] = field(default_factory=dict)
    categories: dict[str, pd.Categorical] = field(default_factory=dict)
    order: Floats | None = None  # orders a user's events; equal numbers are one basket
    kind: pd.Categorical | None = None  # such as click or order
    request: pd.Categorical | None = None  # of labelled rows, the one that the event answers

    def __len__(self) -> int:
        return len(self.user)

    def take(self, events: Bools | Ints) -> "Log":
        def some(column: Any) -> Any:
            return None if column is None else column[events]

        return Log(
            self.user[events].remove_unused_categories(),
            self.item[events].remove_unused_categories(),
            some(self.time),
            some(self.rating),
            {name: column[events] for name, column in self.numbers.items()},
            {name: column[events] for name, column in self.categories.items()},
            some(self.order),
            some(self.kind),
            some(self.request),
        )


@dataclass(frozen=True)
class Data:
    """All that a holdout needs to make histories and folds."""

    spec: Spec
    log: Log  # the whole log or, with given splits, the train split
    validation_log: Log | None  # with given splits, the purchases in the validation files
    users: Entities  # the declared table alone; empty without one
    items: Entities
    groups: dict[str, Groups]
    openings: Log | None = field(default=None, kw_only=True)  # the test file's known events
    ignored: Log | None = field(default=None, kw_only=True)  # what was shown and not taken
    pending: Log | None = field(default=None, kw_only=True)  # what the test's rows are shown

    @property
    def logs(self) -> list[Log]:
        logs = self.log, self.validation_log, self.openings, self.ignored, self.pending
        return list(filter(None, logs))
