"""A pass: one history to predict from, and the folds before it to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Fold, Holdout
from shortlist.competition.labels import fold_requests
from shortlist.competition.splits import task_of
from shortlist.competition.task import Requests, Task
from shortlist.competition.track import Track


@dataclass(frozen=True)
class Pass:
    """The validation pass is on fold 0, a backtest's on more, and the submission's on none."""

    holdout: Holdout
    task: Task
    fold: int | None

    @classmethod
    def of(cls, competition: Competition, track: Track, fold: int | None) -> "Pass":
        return cls(competition.holdout(track), task_of(competition, track), fold)

    @property
    def name(self) -> str:
        return self.holdout.test_name if self.fold is None else self._fold.name

    @property
    def history(self) -> History:
        history = self.holdout.history if self.fold is None else self._fold.history
        return history.with_repeats(self.task.repeats)

    def earlier_folds(self) -> Iterator[Fold]:
        """The latest first. None holds an event that this pass must predict."""
        for fold in self.holdout.folds(0 if self.fold is None else self.fold + 1):
            if len(fold.hidden):
                yield fold.with_repeats(self.task.repeats)

    def requests(self, track: Track, rows: pd.Index) -> Requests:
        if self.fold is not None:
            return fold_requests(self._fold.with_repeats(self.task.repeats), self.task, rows)
        positions = track.users.get_indexer(rows) if track.context else None
        context = {name: column[positions] for name, column in track.context.items()}
        owners = None if track.owners is None else track.users_of(rows, "test")
        return Requests.of(self.history, self.task, rows, track.candidates, context, owners)

    @property
    def _fold(self) -> Fold:
        fold = self.holdout.fold(self.fold or 0)
        assert fold is not None, "a pass is made only for a fold that has labels"
        return fold
