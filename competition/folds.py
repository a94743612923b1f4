"""One track's folds: the test, those to validate on, and those to train on.

Holdout → Cut (hidden events) → Fold (requests and labels) → Validation (the folds that are scored)
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold, no_labels
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import N_FOLDS
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.labels import labelled_fold
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate, locate_cells
from shortlist.competition.requests import Requests
from shortlist.competition.spec import Split
from shortlist.competition.task import Task, groups_repeat, task_of
from shortlist.competition.text import text_of
from shortlist.competition.track import Track
from shortlist.competition.validation import ScoredFold, Validation

MAX_FOLDS = 100  # that a user may ask for


class Folds:
    """Fold 0 is the validation fold, higher numbers are earlier, and None is the test.

    Where the holdout `is_out_of_fold`, folds 0 to 4 are all validation folds.
    """

    def __init__(self, holdout: Holdout, track: Track) -> None:
        self.holdout, self.track = holdout, track
        self._training: dict[Cut, Fold] = {}
        self._scored: dict[Cut, ScoredFold | None] = {}
        self._validations: dict[int | None, Validation | None] = {}

    @cached_property
    def tasks(self) -> list[Task]:
        """One for each validation fold."""
        count = N_FOLDS if self.holdout.is_out_of_fold else 1
        return [task_of(self.holdout, self.track, number) for number in range(count)]

    @property
    def task(self) -> Task:
        """The test's, which is that of fold 0."""
        return self.tasks[0]

    def _task_for(self, number: int | None) -> Task:
        return self.tasks[number or 0] if self.holdout.is_out_of_fold else self.task

    @cached_property
    def repeats(self) -> bool:
        """Whether a list may hold the items, or groups, that its user already has."""
        if self.track.spec.groups:
            return groups_repeat(self.holdout, self.track)
        return self.task.repeats

    def allows_repeats(self, split: Split) -> bool:
        """Whether any of a split's lists may. Out-of-fold, each fold has its own rule."""
        return self.repeats or (split == "validation" and any(t.repeats for t in self.tasks))

    @property
    def max_folds(self) -> int:
        """How many training folds the rankers learn from, unless a setting says."""
        return self.holdout.max_folds

    def to_predict(self, number: int | None) -> Fold:
        """That fold's scored requests without their labels, or the test if `number` is None."""
        if number is not None:
            return self.require_validation(number).parts[0].fold.without_labels()
        track, history = self.track, self.holdout.history.coded.with_repeats(self.task.repeats)
        items, given = history.items.ids, track.candidates
        return Fold(
            self.holdout.test_name,
            None,
            self.task,
            history,
            ids=track.rows,
            user_ids=track.users,
            requests=_test_requests(track, history),
            labels=no_labels(len(track.rows), items),
            item_ids=items,
            candidates=None if given is None else given.matrix(track.rows, items),
        ).with_candidates()

    def training_folds(self, before: int | None) -> Iterator[Fold]:
        """The folds to train on when predicting fold `before`, or the test if that is None.

        The latest comes first. No fold holds a label of the fold that is predicted.
        """
        for cut in self.holdout.cuts() if before is None else self.holdout.training_cuts(before):
            if len(cut.hidden):
                if cut not in self._training:
                    fold = labelled_fold(cut, self._task_for(before))
                    self._training[cut] = fold.for_training()
                yield self._training[cut]

    def scored(self, cut: Cut, before: int | None = None) -> ScoredFold | None:
        """One of the holdout's cuts as it is scored, or None if it has no labels.

        It has its own fold's rules, or those of the fold `before` which it is trained on.
        """
        if cut not in self._scored:
            task = self._task_for(cut.number if before is None else before)
            self._scored[cut] = ScoredFold.of(self.holdout, self.track, task, cut)
        return self._scored[cut]

    def validation(self, number: int | None = None) -> Validation | None:
        """What a run is scored on, or else that fold alone. None if there are no labels."""
        if number is None and not self.holdout.is_out_of_fold:
            number = 0
        if number not in self._validations:
            numbers = range(N_FOLDS) if number is None else [number]
            cuts = filter(None, map(self.holdout.nth_cut, numbers))
            parts = tuple(filter(None, map(self.scored, cuts)))
            self._validations[number] = Validation(parts, number) if parts else None
        return self._validations[number]

    def require_validation(self, number: int | None = None) -> Validation:
        if (validation := self.validation(number)) is None:
            fold = f"in fold {number}. The latest is fold 0" if number else "for validation"
            raise InputError(f"{self.track.name}: this data has no labels {fold}.")
        return validation

    def truth(self, number: int | None = None) -> IdLists | None:
        """The true lists of the requests that a run, or else that fold, is scored on."""
        validation = self.validation(number)
        return None if validation is None else validation.truth

    def fold_of(self, rows: pd.Index) -> Ints:
        """(rows,) the validation fold that hides each request, or 0 if none does."""
        if (validation := self.validation()) is None:
            return np.zeros(len(rows), int)
        return np.append(validation.fold_numbers, 0)[locate(rows, validation.truth.users)]

    @property
    def tuning_caveats(self) -> list[str]:
        """What a reader must know of a choice that was made on folds 1 and up."""
        if not self.holdout.is_out_of_fold:
            return []
        return [
            "validation is out-of-fold over all the requests, so these folds are part of it, and "
            "what is chosen on them validates a little too high. Fold 0 played no part: for a "
            "check on it alone, compare two runs of `backtest --folds 1`"
        ]

    # What the files of either split are checked against.

    def name(self, split: Split) -> str:
        """Such as "2011-10-14 to 2011-11-10", or "each user's last step"."""
        if split == "test":
            return self.holdout.test_name
        if self.holdout.is_out_of_fold and (validation := self.validation()):
            return validation.name
        return cut.name if (cut := self.holdout.nth_cut(0)) else "nothing, as the log is too short"

    def history(self, split: Split) -> History:
        """For validation, that of fold 0."""
        return self.holdout.history_before(split)

    def owned(self, split: Split, groups: str | None = None) -> IdLists:
        """By request, its user's distinct items so far or, with `groups`, the groups of those."""

        def of(history: History, rows: pd.Index, users: pd.Index) -> IdLists:
            bought = history.bought[history.user_rows(users)]
            if groups:
                target = self.holdout.data.groups[groups]
                bought, ids = bought @ target.members(history.items), target.ids
            else:
                items = np.flatnonzero(np.bincount(bought.indices))
                bought, ids = bought[:, items], history.items.ids[items]
            return IdLists(rows, bought.indptr, bought.indices, ids)

        if split == "test":
            return of(self.holdout.history, self.track.rows, self.track.users)
        parts = self.require_validation().parts
        return IdLists.concat([of(one.cut.history, one.truth.users, one.users) for one in parts])

    def candidates(self, split: Split) -> IdLists | None:
        """By request, the only items that it may list; None if the track gives no candidates."""
        if self.track.candidates is None or split == "test":
            return self.track.candidates
        return self.require_validation().candidates

    def users_of(self, rows: pd.Index, split: Split) -> pd.Index:
        """The user behind each of a split's requests. An id that it lacks is taken for a user."""
        ids, users = self.track.rows, self.track.users
        if ids.equals(users) and self.holdout.data.log.request is None:
            return rows
        if split == "validation":
            validation = self.require_validation()
            ids, users = validation.truth.users, validation.users
        places = locate(rows, ids)
        return users[places].where(places >= 0, rows)


def _test_requests(track: Track, history: History) -> Requests:
    requests = Requests(history.user_rows(track.users), target=track.target)
    if (context := track.context) is None:
        return requests

    roles = history.roles
    categories = {
        name: locate_cells(context.categories[name], history.event_values[name])
        for name in roles.request_categories
    }
    return replace(
        requests,
        numbers={name: context.numbers[name] for name in roles.request_numbers},
        categories=categories,
        new_values={
            name: text_of(context.categories[name]).where(own < 0, "")
            for name, own in categories.items()
            if (own < 0).any()
        },
        text={name: text_of(context.categories[name]) for name in roles.request_text},
        time=context.time if roles.request_time else None,
        id=None if history.test_impressions is None else locate(track.rows, history.request_ids),
    )
