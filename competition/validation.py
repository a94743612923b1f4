"""What a track is scored on: one fold or, on small data, all the folds of a k-fold together.

Each fold's requests are chosen and weighted to be like the test's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.data import Data
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.labels import labelled_fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.reading.ids import among, locate
from shortlist.competition.shift.mix import Mix
from shortlist.competition.shift.raking import Margin, Raking
from shortlist.competition.task import Task
from shortlist.competition.track import Track

# Validation is on the test's own users only if this many of them have a hidden event.
FEWEST_OWN_USERS = 100
# A sample with this share of the known users lists them all, and not just those who are scored.
EVERYONE = 0.8
# A score gets a caveat if it has fewer requests than this, or leaves out this share of the test.
FEW_ROWS, UNCOVERED_SHARE = 100, 0.05
# Marks a table as out-of-fold. A training table has a `fold` too, but for inner folds as well.
VALIDATION_FOLD = "validation_fold"


@dataclass(frozen=True)
class ScoredFold:
    """One fold, as a track is scored on it."""

    data: Data
    track: Track
    cut: Cut  # the hidden events themselves, for diagnosis
    scored: Fold  # the requests that count, in the order of their ids
    truth: IdLists  # of the same requests, in the track's own ids, with their weights
    unweighted: IdLists  # the truth before requests were dropped or weighted to match the test
    uncovered: float  # the share of the test's requests with a history length that the fold lacks
    notes: list[str]  # how the test differs from training, and what was done about it

    @classmethod
    def of(cls, holdout: Holdout, track: Track, task: Task, cut: Cut) -> Self | None:
        """None if the data doesn't say what is true in that fold."""
        fold = labelled_fold(cut, task)
        if cut.number == 0 and holdout.has_validation_files:
            if (truth := track.validation) is None:
                return None
            ids = truth.users.sort_values()
            items = fold.label_lists() if track.spec.groups else truth
            labels = items.matrix(ids, fold.item_ids)[:, : len(fold.item_ids)]
            fold = replace(fold.of_users(ids, ids), labels=labels)
        else:
            fold = _scored_requests(fold, holdout, track)
            if fold.labels.nnz == 0:
                return None
            truth = _truth(fold, holdout.data, track)
            fold = fold.take(np.flatnonzero(among(fold.ids, truth.users)))
            truth = replace(truth, clusters=holdout.clusters(fold.ids, fold.user_ids))
        mix, unweighted = _mix(fold, holdout, track), truth
        raking = Raking.of(mix.margin, holdout.shift.margins(fold.ids, resized=cut.resized))
        notes = [*holdout.shift.notes, *cut.notes, *raking.notes]
        if raking.weights is not None:
            weights = raking.weights[locate(truth.users, fold.ids)]
            truth = replace(truth, weights=weights).take(np.flatnonzero(weights))
            fold = fold.take(np.flatnonzero(raking.weights))
        return cls(holdout.data, track, cut, fold, truth, unweighted, mix.uncovered, notes)

    @cached_property
    def fold(self) -> Fold:
        """The scored requests, with their candidates if the track gives any."""
        return self.scored.with_candidates()

    @property
    def users(self) -> pd.Index:
        """The user behind each request of `truth`."""
        return self.scored.user_ids[locate(self.truth.users, self.scored.ids)]


@dataclass(frozen=True)
class Validation:
    """The folds that are scored together. Each is predicted by models that never saw it."""

    parts: tuple[ScoredFold, ...]  # with no request in common
    number: int | None  # of the fold; None if it is out-of-fold

    @property
    def track(self) -> Track:
        return self.parts[0].track

    @property
    def name(self) -> str:
        if self.number is None:
            return f"all the training requests, out-of-fold in {len(self.parts)} parts"
        return self.parts[0].cut.name

    @cached_property
    def truth(self) -> IdLists:
        """Part by part, in the track's own ids, with the requests' weights."""
        truth = IdLists.concat([part.truth for part in self.parts])
        if (share := self.parts[0].scored.task.positive_share) and (pairs := self.candidates):
            return replace(truth, false_weight=_false_weight(pairs, truth, share))
        return truth

    @property
    def unweighted(self) -> IdLists:
        """The truth before requests were dropped or weighted to match the test."""
        return IdLists.concat([part.unweighted for part in self.parts])

    @cached_property
    def users(self) -> pd.Index:
        """The user behind each request of `truth`."""
        first, *others = (part.users for part in self.parts)
        return first.append(others)

    @property
    def fold_numbers(self) -> Ints:
        """(requests of `truth`,) the fold that hides each."""
        return np.concatenate([np.full(len(part.truth), part.cut.number) for part in self.parts])

    @property
    def candidates(self) -> IdLists | None:
        """By request, the only items that it may list, if the track gives any."""
        if self.track.candidates is None:
            return None
        given = [*filter(None, (part.fold.candidate_lists() for part in self.parts))]
        return IdLists.concat(given) if given else None

    @cached_property
    def fingerprint(self) -> str:
        """Of the requests, labels, weights and candidates. Run folders store it."""
        weights = None if self.truth.weights is None else self.truth.weights.round(6)
        parts = [*map(_content, filter(None, [self.truth, self.candidates]))]
        if self.truth.false_weight != 1:
            parts.append(round(self.truth.false_weight, 6))
        return fingerprint(parts, weights)

    @property
    def cold_started(self) -> bool:
        """Whether known users were made to stand in for new ones."""
        return any(part.cut.cold_started for part in self.parts)

    @property
    def adjusted(self) -> bool:
        """Whether imitating the test took weights, cold starts, candidates or session prefixes."""
        history = self.parts[0].scored.history
        return bool(
            self.truth.weights is not None
            or self.cold_started
            or self.track.candidates is not None
            or (history.prefix_events and history.events.dated)
        )

    @property
    def caveats(self) -> list[str]:
        """What a reader of the score must know. The first part's notes stand for all."""
        caveats, weights = [*self.parts[0].notes], self.truth.weights
        worst = max(self.parts, key=lambda part: part.uncovered)
        if (uncovered := fmean(part.uncovered for part in self.parts)) >= UNCOVERED_SHARE:
            lacking = "with" if len(worst.scored.rows_of("unseen")) else "without"
            caveats.append(
                f"the score leaves out {uncovered:.0%} of the test, as the fold has no users "
                f"{lacking} a history"
            )
        rows = len(self.truth) if weights is None else weights.sum() ** 2 / (weights**2).sum()
        if rows < FEW_ROWS:
            counted = f"{len(self.truth):,} rows"
            if round(rows) < len(self.truth):
                counted += f", weighted so that they count as {rows:.0f}"
            caveats.append(f"the score is rough, as it is over only {counted}")
        return caveats


def _content(lists: IdLists) -> object:
    """The lists in a form to fingerprint, which doesn't depend on how items are numbered."""
    used = lists.ids[occurring(lists.codes, len(lists.ids))].sort_values()
    marks = lists.matrix(lists.users, used)
    pairs = lists.users, used, marks.indices.astype("i4"), marks.indptr.astype("i4")
    return pairs if lists.grades is None else (*pairs, marks.data.astype("f4"))


def _scored_requests(fold: Fold, holdout: Holdout, track: Track) -> Fold:
    """The fold with only the requests that the test would have scored."""
    spec = track.spec
    if spec.min_candidates:
        fold = fold.take(np.flatnonzero(fold.has_candidates(spec.min_candidates)))
    empty_by_design = spec.targets or spec.only_repeats or fold.task.scores_empty_truths
    if not (empty_by_design or spec.skip_empty is False):
        fold = fold.take(np.flatnonzero(np.diff(fold.labels.indptr)))
    if holdout.keeps_users and (own := among(fold.user_ids, track.users)).sum() >= FEWEST_OWN_USERS:
        # The fold's new users stand in for the test's, who can't be the same ones.
        new = ~fold.history.seen[fold.requests.users] & (holdout.test.new_users > 0)
        fold = fold.take(np.flatnonzero(own | new))
    if fold.has_inactive_users:
        fold = fold.with_candidates()  # which decide what counts as a label
    elif spec.skip_empty is False and holdout.has_empty_truths and fold.task.output != PAIRS:
        fold = fold.with_empty_requests(track.rows, track.users, track.target)
    return fold.take(fold.rows_of(spec.audience)) if spec.audience else fold


def _truth(fold: Fold, data: Data, track: Track) -> IdLists:
    """The labels in the ids that the track lists."""
    spec, labels, ids = track.spec, fold.labels, fold.item_ids
    if fold.task.owned_are_true:
        owned = fold.history.bought[fold.requests.users]
        owned.resize(labels.shape)
        labels = labels.maximum(owned)
    if spec.groups:
        groups = data.groups[spec.groups]
        labels = labels @ groups.members(data.items.reindex(ids))
        truth = IdLists.from_matrix(fold.ids, labels, groups.ids)
        # A user whose items are in no group has nothing to find.
        return truth.take(np.flatnonzero((truth.lengths > 0) | (spec.skip_empty is False)))
    if spec.none:
        empty = sparse.csr_array((np.diff(labels.indptr) == 0)[:, None].astype(np.float32))
        labels, ids = sparse.hstack([labels, empty], format="csr"), ids.insert(len(ids), spec.none)
    return IdLists.from_labels(fold.ids, labels, ids)


def _false_weight(pairs: IdLists, truth: IdLists, share: float) -> float:
    """The weight of a false pair at which the true ones have this share of all the weight."""
    weights = np.ones(len(truth)) if truth.weights is None else truth.weights
    true, asked = weights @ truth.lengths, weights @ pairs.reindex(truth.users).lengths
    return float(true / (asked - true) * (1 - share) / share) if 0 < true < asked else 1.0


def _mix(fold: Fold, holdout: Holdout, track: Track) -> Mix:
    """The fold's bands of history lengths, and the test's share of each."""
    if track.spec.audience or len(fold) == 0:
        return Mix(Margin.none(len(fold)))
    history, final = fold.history, holdout.history
    wanted = final.user_rows(track.users)
    in_fold, in_test = (
        _history_lengths(history)[fold.requests.users],
        _history_lengths(final)[wanted],
    )
    known = np.count_nonzero(final.seen)
    lists_everyone = len(np.unique(wanted[in_test > 0])) >= EVERYONE * known
    scores_everyone = track.spec.skip_empty is False or fold.task.counts_inactive_users
    if lists_everyone and holdout.has_inactive_users and not scores_everyone:
        # Only active users are scored: known ones as in the fold, and the new ones that the sample
        # can only know of because they are active. Those who had merely signed up may not be.
        new, listed = in_test == 0, final.users.listed[wanted]
        new_users = (new & ~listed).sum() + min((new & listed).sum(), (in_fold == 0).sum())
        in_test = np.append(in_fold[in_fold > 0], np.zeros(new_users, int))
    return Mix.of(in_fold, in_test, _history_lengths(history)[history.user_rows(track.users)])


def _history_lengths(history: History) -> Ints:
    return np.bincount(history.events.user, minlength=len(history.users))
