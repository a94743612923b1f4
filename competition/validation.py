"""The rows of a fold that a track is scored on, chosen and weighed to be like the test's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.clocks import Steps
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.labels import Labelled
from shortlist.competition.lists import IdLists
from shortlist.competition.mix import Mix
from shortlist.competition.reading.ids import among, locate
from shortlist.competition.requests import Context, Requests
from shortlist.competition.spec import Split
from shortlist.competition.task import owned_items_are_true, task_of
from shortlist.competition.track import Track

# Validation is on the test's own users only if this many of them have a hidden event.
FEWEST_OWN_USERS = 100
# A sample with this share of the known users lists them all, and not just those who are scored.
EVERYONE = 0.8
# A score over fewer rows than this is said to be rough, and so is one that leaves out this share.
FEW_ROWS, SMALL_PART = 100, 0.05


@dataclass(frozen=True)
class Validation:
    competition: Competition
    track: Track
    fold: Fold
    chosen: Labelled  # in the order of their ids
    truth: IdLists  # of the same rows, in the track's own ids
    uncovered: float  # the share of the test's rows that none of these is like
    unmixed: IdLists  # the truth before its rows were dropped or weighed for the test's mix
    number: int  # of the fold

    @classmethod
    def of(cls, competition: Competition, track: Track, number: int = 0) -> Self | None:
        """None if the competition doesn't say what is true in that fold."""
        if (key := ("validation", track.name, number)) not in competition.facts:
            competition.facts[key] = cls._cut(competition, track, number)
        return competition.facts[key]

    @classmethod
    def required(cls, competition: Competition, track: Track, number: int = 0) -> Self:
        if (validation := cls.of(competition, track, number)) is None:
            fold = f"in fold {number}. The latest is fold 0" if number else "for validation"
            raise InputError(f"{track.name}: this data has no labels {fold}.")
        return validation

    @classmethod
    def _cut(cls, competition: Competition, track: Track, number: int) -> Self | None:
        task = task_of(competition, track)
        if (fold := competition.holdout(track).fold(number)) is None:
            return None
        fold = fold.with_repeats(task.repeats)
        if number == 0 and competition.spec.splits:
            if (truth := track.validation) is None:
                return None
            chosen = _without_labels(fold, rows := truth.users.sort_values(), rows)
            if track.requests.candidates is not None:  # which are drawn round the true items
                labels = truth.matrix(rows, fold.item_ids)[:, : len(fold.item_ids)]
                chosen = replace(chosen, labels=labels)
        else:
            chosen = _like_the_tests(competition, track, fold, Labelled.of(fold, task))
            if chosen.labels.nnz == 0:
                return None
            truth = _truth(competition, track, fold, chosen)
            chosen = chosen.take(np.flatnonzero(among(chosen.rows, truth.users)))
        mix = _mix(competition, track, fold.history, chosen.requests.users)
        unmixed = truth
        if mix.weights is not None:
            weights = mix.weights[locate(truth.users, chosen.rows)]
            truth = replace(truth, weights=weights).take(np.flatnonzero(weights))
            chosen = chosen.take(np.flatnonzero(mix.weights))
        return cls(competition, track, fold, chosen, truth, mix.uncovered, unmixed, number)

    @cached_property
    def asked(self) -> Labelled:
        """With the candidates of each row, if the track has any."""
        return self.chosen.with_candidates(self.fold, task_of(self.competition, self.track))

    @property
    def candidates(self) -> IdLists | None:
        """By row, the only items that it may list, if the track gives any."""
        if self.track.requests.candidates is None:
            return None
        assert self.asked.candidates is not None
        shown = self.asked.candidates
        if owned_items_are_true(self.competition, self.track):
            shown = shown + self.fold.history.bought[self.chosen.requests.users]
        return IdLists.from_matrix(self.chosen.rows, shown, self.fold.history.items.ids)

    @cached_property
    def fingerprint(self) -> str:
        """Of the rows, their labels, weights and candidates, whatever other items there are."""
        weights = None if self.truth.weights is None else self.truth.weights.round(6)
        return fingerprint([*map(_content, filter(None, [self.truth, self.candidates]))], weights)

    @property
    def adjusted(self) -> bool:
        """Whether more than the choice of its rows was made to be like the test."""
        history = self.fold.history
        return bool(
            self.truth.weights is not None
            or self.fold.made_newcomers
            or self.track.requests.candidates is not None
            or (history.openings and history.events.dated)
        )

    @property
    def caveats(self) -> list[str]:
        """What a reader of the score must know."""
        caveats, weights = [], self.truth.weights
        if self.uncovered >= SMALL_PART:
            caveats.append(
                f"the score leaves out {self.uncovered:.0%} of the test, as the fold has no users "
                f"{'without' if self._all_seen else 'with'} a history"
            )
        rows = len(self.truth) if weights is None else weights.sum() ** 2 / (weights**2).sum()
        if rows < FEW_ROWS:
            counted = f"{len(self.truth):,} rows"
            if round(rows) < len(self.truth):
                counted += f", weighed so that they count as {rows:.0f}"
            caveats.append(f"the score is rough, as it is over only {counted}")
        return caveats

    @property
    def _all_seen(self) -> bool:
        return bool(self.fold.history.seen[self.chosen.requests.users].all())


def validation_truth(competition: Competition, track: Track, fold: int = 0) -> IdLists | None:
    """The true lists of the track's rows in a fold, or None if the competition doesn't say."""
    validation = Validation.of(competition, track, fold)
    return None if validation is None else validation.truth


def users_of(
    competition: Competition, track: Track, rows: pd.Index, split: Split, fold: int = 0
) -> pd.Index:
    """The user behind each of a split's rows. One that it doesn't have is taken for a user."""
    ids, users = track.rows, track.requests.users
    if ids.equals(users) and not competition.spec.labelled_rows:
        return rows
    if split == "validation":
        chosen = Validation.required(competition, track, fold).chosen
        ids, users = chosen.rows, chosen.user_ids
    places = locate(rows, ids)
    return users[places].where(places >= 0, rows)


def allowed_items(competition: Competition, track: Track, split: Split) -> IdLists | None:
    """By row, the only items that a list may hold; None if the track gives no candidates."""
    if track.requests.candidates is None or split == "test":
        return track.requests.candidates
    return Validation.required(competition, track).candidates


def _content(lists: IdLists) -> object:
    used = lists.ids[occurring(lists.codes, len(lists.ids))].sort_values()
    marks = lists.matrix(lists.users, used)
    return lists.users, used, marks.indices.astype("i4"), marks.indptr.astype("i4")


def _like_the_tests(competition: Competition, track: Track, fold: Fold, rows: Labelled) -> Labelled:
    """Those of the `rows` with hidden events that the test would have scored."""
    spec, history, test = track.spec, fold.history, track.requests
    with_labels = np.diff(rows.labels.indptr) > 0
    by_design = spec.targets or spec.only_repeats or track.metric.of_pairs
    if not (by_design or spec.skip_empty is False):
        rows = rows.take(np.flatnonzero(with_labels))
    if competition.holdout(track).keeps_users:
        # Those who stand in for the test's new users can't be the same ones.
        own, new = among(rows.user_ids, test.users), ~history.seen[rows.requests.users]
        if own.sum() >= FEWEST_OWN_USERS:
            rows = rows.take(
                np.flatnonzero(own | (new & (competition.holdout(track).test.newcomers > 0)))
            )
    # A window or a random share may leave a test user with nothing to find.
    if spec.skip_empty is False and _may_hide_nothing(competition, history):
        others = ~among(test.ids, rows.rows)
        target = None if test.target is None else test.target[others]
        rows = _joined(rows, _without_labels(fold, test.ids[others], test.users[others], target))
    if spec.audience:
        rows = rows.take(np.flatnonzero(history.audience(spec.audience)[rows.requests.users]))
    return rows


def _may_hide_nothing(competition: Competition, history: History) -> bool:
    spec = competition.spec
    return not (spec.splits or spec.take in ("rows", "one") or isinstance(history.clock, Steps))


def _without_labels(
    fold: Fold, rows: pd.Index, users: pd.Index, target: Ints | None = None
) -> Labelled:
    labels = sparse.csr_array((len(rows), len(fold.item_ids)), dtype=np.float32)
    return Labelled(
        rows, users, Requests(fold.history.user_rows(users), Context(target=target)), labels
    )


def _joined(first: Labelled, second: Labelled) -> Labelled:
    """Of rows whose only context is their target."""
    one, other = first.requests, second.requests
    target = one.context.target
    if target is not None and other.context.target is not None:
        target = np.append(target, other.context.target)
    both = Labelled(
        first.rows.append(second.rows),
        first.user_ids.append(second.user_ids),
        Requests(np.append(one.users, other.users), Context(target=target)),
        sparse.vstack([first.labels, second.labels], format="csr"),
    )
    return both.take(both.rows.argsort())


def _truth(competition: Competition, track: Track, fold: Fold, chosen: Labelled) -> IdLists:
    spec, labels, ids = track.spec, chosen.labels, fold.item_ids
    if owned_items_are_true(competition, track):
        owned = fold.history.bought[chosen.requests.users]
        owned.resize(labels.shape)
        labels = labels + owned
    if spec.groups:
        groups = competition.groups[spec.groups]
        labels = labels @ groups.members(competition.items.reindex(ids))
        truth = IdLists.from_matrix(chosen.rows, labels, groups.ids)
        # A user whose items are in no group has nothing to find.
        return truth.take(np.flatnonzero((truth.lengths > 0) | (spec.skip_empty is False)))
    if spec.none:
        empty = sparse.csr_array((np.diff(labels.indptr) == 0)[:, None].astype(np.float32))
        labels, ids = sparse.hstack([labels, empty], format="csr"), ids.insert(len(ids), spec.none)
    return IdLists.from_matrix(chosen.rows, labels, ids)


def _mix(competition: Competition, track: Track, history: History, users: Ints) -> Mix:
    if track.spec.audience:
        return Mix()
    holdout = competition.holdout(track)
    final, test = holdout.history, track.requests
    wanted = final.user_rows(test.users)
    in_fold, in_test = _lengths(history)[users], _lengths(final)[wanted]
    known = np.count_nonzero(final.seen)
    lists_everyone = len(np.unique(wanted[in_test > 0])) >= EVERYONE * known
    may_stay_away = competition.spec.splits or _may_hide_nothing(competition, history)
    if lists_everyone and may_stay_away and track.spec.skip_empty is not False:
        # Only those who come are scored: known users as in the fold, and the new ones that the
        # sample can only know of because they come. Those who had merely signed up may not.
        new, listed = in_test == 0, final.users.listed[wanted]
        newcomers = (new & ~listed).sum() + min((new & listed).sum(), (in_fold == 0).sum())
        in_test = np.append(in_fold[in_fold > 0], np.zeros(newcomers, int))
    return Mix.of(in_fold, in_test, _lengths(history)[history.user_rows(test.users)])


def _lengths(history: History) -> Ints:
    return np.bincount(history.events.user, minlength=len(history.users))
