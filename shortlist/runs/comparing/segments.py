"""Split the folds' labels into segments, to show where a score comes from."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_datetime64_any_dtype

from shortlist.competition.arrays import Bools, Ints, occurring
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric, NoScore
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.reading.ids import among, locate
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.validation import ScoredFold, Validation
from shortlist.features.matrix.sparse import lookup
from shortlist.outputs.registry import output_for, output_of
from shortlist.runs.comparing.columns import Column
from shortlist.runs.comparing.luck import FEWEST_USERS
from shortlist.store.record import ModelScore

# Where each band of history lengths starts.
BANDS = 0, 1, 2, 5, 20, 100, np.inf
NEW_ITEMS = "new items"
# At most this many values get a segment each. A numeric column with more is cut into quartiles.
MOST_VALUES = 8
OTHER, UNKNOWN = "(other)", "(unknown)"

# By name, a segment's truth in each fold, which may be empty in some.
Segments = dict[str, list[IdLists]]


def segments(folds: Sequence[Validation], metric: Metric, by: Sequence[Column] = ()) -> Segments:
    """Segments by the columns in `by`, or else by target, history length and kind of item."""
    track = folds[0].track
    # Dropping some of a user's true items would turn right answers into wrong ones under F1,
    # and under the metrics that go through every candidate.
    items_part = metric.at_k and not (track.spec.groups or output_for(metric).cuts_lists)
    if not items_part and (refused := [column.name for column in by if column.of_items]):
        reason = "lists groups" if track.spec.groups else f"is scored by {metric}"
        raise InputError(
            f"{refused[0]!r} describes items, but {track.name} {reason}, and so can't be scored "
            "on a part of them. Choose a column of the users or requests, or another track."
        )
    if by:
        cuts = [_by_column(column, folds) for column in by]
    else:
        usual = [column for column in USUAL if items_part or not column.of_items]
        cuts = [_parts(one, folds, [*map(one.values, folds)]) for one in usual]
        # A cut that leaves one part would only repeat the whole.
        cuts = [cut for cut in cuts if len(cut) > 1]
    return {name: parts for cut in cuts for name, parts in cut.items()}


def score_segments(lists: IdLists, fold: Validation, by: Sequence[Column] = ()) -> pd.DataFrame:
    """A row for each segment: its number of users, and their score with its interval."""
    metric, rows = fold.track.metric, []
    parts = {name: part for name, (part,) in segments([fold], metric, by).items()}
    for name, found in score_parts(lists, parts, metric).items():
        score = ModelScore.of(found.per_user, found.clusters)
        rows.append((name, len(found.users), score.value, score.low, score.high))
    columns = ["segment", "users", "score", "low", "high"]
    return pd.DataFrame(rows, columns=columns).set_index("segment")


def score_parts(lists: IdLists, parts: Mapping[str, IdLists], metric: Metric) -> dict[str, Score]:
    """Each part's score. A part with none, such as one of a single class under AUC, is left out."""
    scores = {}
    for name, part in parts.items():
        with suppress(NoScore):
            scores[name] = output_for(metric).score(lists, part)
    return scores


def _parts(column: Column, folds: Sequence[Validation], named: list[pd.Series]) -> Segments:
    """Build segments from `named`: for each fold, an ordered categorical of names by position."""

    def part(fold: Validation, positions: Ints) -> IdLists:
        truth, track = fold.truth, fold.track
        if column.of_items:
            truth = truth.keep(occurring(positions, len(truth.codes)))
            return _keep_rows(truth, truth.lengths > 0)
        skips = bool(track.spec.skip_empty) and not output_of(track).scores_every_pair
        return _keep_rows(truth, occurring(positions, len(truth)) & (truth.lengths >= skips))

    parts = {
        name: [
            part(f, own.index[own == name].to_numpy()) for f, own in zip(folds, named, strict=True)
        ]
        for name in named[0].cat.categories
    }
    return {name: own for name, own in parts.items() if any(own)}


def _keep_rows(truth: IdLists, rows: Bools) -> IdLists:
    return truth.take(np.flatnonzero(rows))


def _by_column(column: Column, folds: Sequence[Validation]) -> Segments:
    """Segments by one column, whose bins are chosen on all the folds together."""
    values = [column.values(fold) for fold in folds]
    pooled = pd.concat(values)
    is_ordered = is_any_real_numeric_dtype(pooled) or is_datetime64_any_dtype(pooled)
    names = _ranges(pooled) if is_ordered else _commonest(pooled)
    order = [*dict.fromkeys([*names.values(), UNKNOWN])]

    def named(fold: Validation, own: pd.Series) -> pd.Series:
        size = len(fold.truth.codes) if column.of_items else len(fold.truth)
        lacking = pd.Series(UNKNOWN, pd.RangeIndex(size).difference(own.index), object)
        both = pd.concat([own.map(names).astype(object), lacking])
        return both.astype(pd.CategoricalDtype(order))

    parts = _parts(column, folds, list(map(named, folds, values)))
    return {f"{column.name}: {name}": own for name, own in parts.items()}


def _commonest(values: pd.Series) -> dict[Any, str]:
    """Each value's segment, the largest first."""
    counts = values.value_counts(sort=False).items()
    return {
        value: str(value) if place < MOST_VALUES and count >= FEWEST_USERS else OTHER
        for place, (value, count) in enumerate(sorted(counts, key=lambda c: (-c[1], str(c[0]))))
    }


def _ranges(values: pd.Series) -> dict[Any, str]:
    """Each number's or date's segment, the lowest first."""
    counts = values.value_counts().sort_index()
    bands = np.arange(len(counts))
    if len(counts) > MOST_VALUES:
        bands = (4 * (counts.cumsum() - counts) // counts.sum()).to_numpy()
    names: dict[Any, str] = {}
    for _, band in counts.groupby(bands):
        ends = dict.fromkeys(_shown(value) for value in band.index[[0, -1]])
        names |= dict.fromkeys(band.index, " to ".join(ends))
    return names


def _shown(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return f"{value:.0f}" if float(value).is_integer() else f"{value:g}"


# The usual cuts.


def _named(codes: Ints | Bools, names: Sequence[str]) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(codes.astype(int), names))


def _target(fold: ScoredFold) -> pd.Series:
    kinds = [*fold.track.spec.targets]
    return _named(split_row_ids(fold.truth.users, kinds)[1] if kinds else np.zeros(0, int), kinds)


def _history(fold: ScoredFold) -> pd.Series:
    history = fold.fold.history
    lengths = np.diff(history.bought.indptr)[history.user_rows(fold.users)]
    return _named(np.digitize(lengths, BANDS) - 1, [_band_name(*band) for band in pairwise(BANDS)])


def _band_name(low: float, high: float) -> str:
    if high == np.inf:
        return f"history of {low} or more"
    if high == low + 1:
        return f"history of {low}" if low else "no history"
    return f"history of {low} to {high - 1}"


def _novelty(fold: ScoredFold) -> pd.Series:
    history, truth = fold.fold.history, fold.truth
    known = history.items.ids[occurring(history.events.item, len(history.items))]
    return _named(~among(truth.ids, known)[truth.codes], ["known items", NEW_ITEMS])


def _repeats(fold: ScoredFold) -> pd.Series:
    history, truth = fold.fold.history, fold.truth
    items = locate(truth.ids, history.items.ids)[truth.codes]
    users = history.user_rows(fold.users)[truth.rows]
    had = (lookup(history.bought, users, items.clip(0)) > 0) & (items >= 0)
    return _named(~had, ["repeats", "not repeats"])


USUAL = (
    Column("target", False, _target),
    Column("history", False, _history),
    Column("novelty", True, _novelty),
    Column("repeats", True, _repeats),
)
