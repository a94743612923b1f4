"""A pass: one history to predict from, the requests to answer, and the folds to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.lists import IdLists
from shortlist.competition.requests import Requests
from shortlist.competition.task import Task, task_of
from shortlist.competition.track import Track
from shortlist.competition.validation import Validation


@dataclass(frozen=True)
class Asked:
    """A track's requests in one pass. Nothing here holds a label."""

    rows: pd.Index  # (rows,) their ids
    requests: Requests
    pairs: IdLists | None = None  # of the same rows, on a track that is scored pair by pair

    def take(self, rows: Ints) -> "Asked":
        pairs = None if self.pairs is None else self.pairs.take(rows)
        return Asked(self.rows[rows], self.requests.take(rows), pairs)


@dataclass(frozen=True)
class Pass:
    """The validation pass is on fold 0, a backtest's on more, and the submission's on none."""

    competition: Competition
    holdout: Holdout
    task: Task
    fold: int | None

    @classmethod
    def of(cls, competition: Competition, track: Track, fold: int | None) -> "Pass":
        return cls(competition, competition.holdout(track), task_of(competition, track), fold)

    @property
    def name(self) -> str:
        return self.holdout.test_name if self.fold is None else self._fold.name

    @property
    def history(self) -> History:
        history = self.holdout.history if self.fold is None else self._fold.history
        return history.with_repeats(self.task.repeats)

    def earlier_folds(self) -> Iterator[Fold]:
        """The latest first. None holds an event that this pass must predict."""
        holdout = self.holdout
        for fold in holdout.folds() if self.fold is None else holdout.folds_behind(self.fold):
            if len(fold.hidden):
                yield fold.with_repeats(self.task.repeats)

    def asked(self, track: Track) -> Asked:
        """The test's requests, or those that the fold is scored on."""
        if self.fold is not None:
            validation = Validation.of(self.competition, track, self.fold)
            assert validation, "a pass is made only for a fold that has labels"
            pairs = validation.candidates if self.task.of_pairs else None
            return Asked(validation.asked.rows, validation.asked.requests, pairs)
        requests = self.owned_if_need_be(track.requests.numbered(self.history))
        lists = track.requests.candidates
        pairs = lists.reindex(track.rows) if lists and self.task.of_pairs else None
        return Asked(track.rows, requests, pairs)

    def owned_if_need_be(self, requests: Requests) -> Requests:
        """Limited to their users' own items, on a track of repeats."""
        return requests.limited_to_owned(self.history) if self.task.only_repeats else requests

    @property
    def _fold(self) -> Fold:
        fold = self.holdout.fold(self.fold or 0)
        assert fold is not None, "a pass is made only for a fold that has labels"
        return fold
