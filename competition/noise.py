"""Feature selection for a wide table: its columns that say nothing of what is chosen.

Each column is tested against each of a few outcomes, such as the chosen item, by Pearson's
chi-squared test. Those that are within chance are noise, unless they are beyond it together. So a
table of many faint signals, as an embedding is, keeps them all. Two columns that matter only
through their interaction are kept too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.codes import is_whole
from shortlist.competition.entities import Entities
from shortlist.competition.table import Events, concat

T = TypeVar("T")
Binned: TypeAlias = list[tuple[str, Ints]]  # by column, each way to put its rows in bins

# A table with at most this many columns keeps them all.
WIDE = 50
# Columns are judged on at most this many rows.
MAX_ROWS = 50_000
# A number is cut into this many quantile bins.
BINS = 5
# At most so many values have a bin of their own, each with at least so many rows.
MAX_VALUES, FEWEST_IN_BIN = 200, 10
# So many of the items' categories, and of their numbers, are outcomes.
ITEM_COLUMNS = 4
# The z-score that is beyond chance: p = 0.0005.
LEAST_Z = 3.3
# The same for a pair of columns, of which there are far more. Pairs are judged on as many rows as
# make this many products.
LEAST_PAIR_Z, MAX_PRODUCTS = 6, 200_000_000


@dataclass(frozen=True)
class Noise:
    """The names of such columns. The built-in models and features skip them."""

    events: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()

    @classmethod
    def of(cls, users: Entities, items: Entities, events: Events, negatives: Events | None) -> Self:
        wide_events, wide_users = (
            len({*table.numbers, *table.categories}) > WIDE for table in (events, users)
        )
        if not (wide_events or wide_users) or len(events) == 0:
            return cls()
        some = _sample(len(events))
        trials = [(events.take(some), [own[some] for own in _outcomes(events, items)])]
        if negatives:
            some = _sample(len(events) + len(negatives))
            trials.append((concat([events, negatives]).take(some), [1 * (some < len(events))]))
        of_events = (_in_events(rows, outcomes) for rows, outcomes in trials)
        of_users = (_in_users(users, rows.user, outcomes) for rows, outcomes in trials)
        return cls(
            frozenset.intersection(*of_events) if wide_events else frozenset(),
            frozenset.intersection(*of_users) if wide_users else frozenset(),
        )


def without(columns: Mapping[str, T], noise: frozenset[str]) -> dict[str, T]:
    return {name: column for name, column in columns.items() if name not in noise}


def _sample(rows: int) -> Ints:
    return np.arange(0, rows, -(-rows // MAX_ROWS))


def _outcomes(events: Events, items: Entities) -> Iterator[Ints]:
    """(events,) the item and, as in a large catalogue each is too rare to test, its kind."""
    yield events.item
    yield pd.DataFrame({"user": events.user, "item": events.item}).duplicated().to_numpy(int)
    for _, codes in islice(_single_valued(items), ITEM_COLUMNS):
        yield codes[events.item]
    for numbers in np.bincount(events.item), *islice(items.numbers.values(), ITEM_COLUMNS):
        yield _quantile_bins(numbers[events.item].astype(float))


def _single_valued(table: Entities) -> Iterator[tuple[str, Ints]]:
    """The categories with at most one value for each row, as codes. A missing one is -1."""
    for name, category in table.categories.items():
        starts = category.members.indptr
        if (sizes := np.diff(starts)).max(initial=0) <= 1:
            yield name, np.where(sizes, np.append(category.members.indices, 0)[starts[:-1]], -1)


def _in_events(rows: Events, outcomes: list[Ints]) -> frozenset[str]:
    """A candidate's number may matter only beside the others of its list."""
    binned = [*_binned(rows.numbers, rows.categories)]
    if rows.request is not None and not pd.Index(rows.request).is_unique:
        numbers = pd.DataFrame(rows.numbers, range(len(rows)))
        gaps = numbers - numbers.groupby(rows.request).transform("mean")
        binned += [(name, _quantile_bins(gaps[name].to_numpy())) for name in rows.numbers]
    return _within_chance(binned, outcomes, np.arange(len(rows)))


def _in_users(users: Entities, rows: Ints, outcomes: list[Ints]) -> frozenset[str]:
    numbers = {name: column[rows] for name, column in users.numbers.items()}
    categories = {name: codes[rows] for name, codes in _single_valued(users)}
    return _within_chance([*_binned(numbers, categories)], outcomes, rows)


def _binned(
    numbers: Mapping[str, Floats], categories: Mapping[str, Ints]
) -> Iterator[tuple[str, Ints]]:
    """A whole number may be a code, so it is also binned by value.

    A category of mostly rare values can't be judged, and is left out.
    """
    for name, column in numbers.items():
        yield name, _quantile_bins(column)
        if is_whole(column):
            yield name, _value_bins(pd.factorize(column)[0])
    for name, codes in categories.items():
        counts = np.bincount(codes + np.int64(1))
        if counts[counts >= FEWEST_IN_BIN].sum() > len(codes) / 2:
            yield name, _value_bins(codes)


def _quantile_bins(numbers: Floats) -> Ints:
    """A value that fills a quantile, as the zeros of a sparse column do, has a bin to itself."""
    ascending, known = np.sort(numbers), ~np.isnan(numbers)
    edges = ascending[np.arange(1, BINS) * np.count_nonzero(known) // BINS, None]
    return _value_bins(np.vstack([known, numbers >= edges, numbers > edges]).sum(0, np.int8))


def _value_bins(codes: Ints) -> Ints:
    """From codes of -1 and up, bins that are numbered from 0 with no gap. Rare codes share one."""
    counts = np.bincount(codes := codes + np.int64(1))
    is_rare = counts < FEWEST_IN_BIN
    is_rare[np.argsort(-counts, kind="stable")[MAX_VALUES:]] = True
    return np.where(is_rare, (~is_rare).sum(), np.cumsum(~is_rare) - 1)[codes]


def _within_chance(binned: Binned, outcomes: list[Ints], owners: Ints) -> frozenset[str]:
    """The columns that are noise for every outcome. One owner's rows share their values."""
    names = np.array([name for name, _ in binned], object)
    noise = {*names}
    some = slice(None, None, len(owners) * len(names) ** 2 // MAX_PRODUCTS + 1)
    upper = np.array([bins[some] >= bins.mean() for _, bins in binned]).T
    for outcome in filter(np.any, map(_value_bins, outcomes)):
        effect = _design_effect(outcome, owners)
        z = np.array([_z_score(bins, outcome, effect) for _, bins in binned])
        weak = z[z <= LEAST_Z].clip(-LEAST_Z)
        if weak.sum() > LEAST_Z * np.sqrt(len(weak)):
            return frozenset()
        noise -= {*names[z > LEAST_Z]}
        if noise:
            noise -= {*names[_interacting(upper, outcome[some], effect)]}
    return frozenset(noise)


def _interacting(upper: Bools, outcome: Ints, design_effect: float) -> Bools:
    """(columns,) whether its correlation with any other differs by outcome, by Cochran's Q.

    `upper` is (rows, columns), and tells each column's higher bins from its lower ones.
    """
    sizes, width = np.bincount(outcome), upper.shape[1]
    if len(common := np.flatnonzero(sizes >= FEWEST_IN_BIN)) < 2:
        return np.zeros(width, bool)
    sums, squares = np.zeros((2, width, width), np.float32)
    for value in common:
        rows = upper[outcome == value].astype(np.float32)  # Its sums are exact in any order.
        shares = rows.mean(axis=0)
        scales = 1 / np.sqrt(shares * (1 - shares) + 1e-3)
        r = (rows.T @ rows / len(rows) - np.outer(shares, shares)) * np.outer(scales, scales)
        sums += (len(rows) - 1) * r
        squares += (len(rows) - 1) * r**2
    np.fill_diagonal(q := squares - sums**2 / (sizes[common] - 1).sum(), 0)
    return _as_normal(q.max(axis=0) / design_effect, len(common) - 1) > LEAST_PAIR_Z


def _design_effect(outcome: Ints, owners: Ints) -> float:
    """How much the statistic is inflated as one owner's outcomes are alike (Rao and Scott)."""
    shares = np.bincount(outcome) / len(outcome)
    cells, counts = np.unique(owners.astype(np.int64) * len(shares) + outcome, return_counts=True)
    spread = (counts**2 / shares[cells % len(shares)]).sum() - (np.bincount(owners) ** 2).sum()
    return max(float(spread) / len(outcome) / (len(shares) - 1), 0.1)


def _z_score(bins: Ints, outcome: Ints, design_effect: float) -> float:
    """Pearson's statistic as a standard normal one."""
    shape = bins.max() + 1, outcome.max() + 1
    counts = np.bincount(bins * shape[1] + outcome, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(bins)
    if (freedom := (shape[0] - 1) * (shape[1] - 1)) == 0:
        return 0.0
    return float(_as_normal(((counts - expected) ** 2 / expected).sum() / design_effect, freedom))


def _as_normal(chi_squared: Floats, freedom: int) -> Floats:
    """By Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(chi_squared / freedom) - 1 + variance) / np.sqrt(variance)
