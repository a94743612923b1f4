"""Leak detection: whether a column fits the whole log's totals more closely than chance allows.

A total is a count or a sum for each value of a key, such as an item's sales. Its hidden part is a
random draw. An honest column may know the history exactly, and each value's true rate too, but not
that draw. So however it is fitted to the totals,

    residual sum of squares ≥ sampling variance of the hidden part

up to chance. A count, a mean or a target encoding over the whole log leaves next to no residual.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtr

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.competition.table import Events
from shortlist.features.feature import Pairs

# A column leaks if its residual is under this share of the sampling variance,
MAX_RESIDUAL = 0.25
# and chance would give so small a one this seldom.
MAX_P_VALUE = 1e-6
# A fit is made on a sample of this many of a key's values.
MAX_VALUES = 3000
# A variance below this share of the squares is rounding, as numbers are held in float32.
ROUNDING = 1e-5


@dataclass(frozen=True)
class Key:
    """What a column may be grouped by: the user, the item or a column of the context."""

    role: Literal["user", "item", "category", "number"]
    name: str = ""


USER, ITEM = Key("user"), Key("item")


@dataclass(frozen=True)
class Total:
    """One statistic of the whole log. Each array is (values,)."""

    whole: Floats
    hidden: Floats  # the part of `whole` that the fold's history lacks
    variance: Floats  # of `hidden`, estimated
    rows: Floats | None = None  # for a sum, how many rows it is over

    @classmethod
    def of_counts(cls, whole: Floats, known: Floats) -> "Total":
        """Counts are Poisson, unless the history alone predicts them better than that."""
        hidden, weights = (whole - known).clip(0), 1 / (whole + 1)
        residuals, _ = _linear_fit([np.ones(len(known)), known], hidden, weights)
        dispersion = min(1, weights @ residuals**2 / max(weights @ hidden, 1e-9))
        return cls(whole, hidden, dispersion * hidden)

    @classmethod
    def of_sums(cls, whole: Floats, known: Floats) -> "Total":
        """From (3, values) numbers of rows, sums and sums of squares."""
        rows, sums, squares = whole - known
        spread = squares - sums**2 / rows.clip(1)
        varies = (rows > 1) & (spread > ROUNDING * whole[2])
        return cls(whole[1], sums, varies * spread * rows / (rows - 1).clip(1), whole[0])

    def is_fitted_by(self, column: Floats) -> bool:
        usable = np.isfinite(column) & (True if self.rows is None else self.rows > 0)
        at = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:MAX_VALUES]
        if not self.variance[at].any() or np.ptp(column[at]) == 0:
            return False
        whole, rows = self.whole[at], None if self.rows is None else self.rows[at]
        weights = 1 / (1 + (whole if rows is None else rows))
        # Whole numbers can match exactly by chance, so a residual counts as a rounding at least.
        rounding = (self.variance[at] > 0) * (whole % 1 == 0).all() / 12
        return any(
            _beats_chance(weights * residuals**2, weights, self.variance[at], rounding, leverages)
            for residuals, leverages in _fits(column[at], whole, self.hidden[at], rows, weights)
        )


class WholeLog:
    """The totals of the whole log, for the candidates of one fold."""

    def __init__(self, pairs: Pairs, history: History, whole: History) -> None:
        self.pairs, self.history, self.whole = pairs, history, whole
        self._groups: dict[tuple[Key, ...], tuple[Ints, pd.Index]] = {}
        self._totals: dict[tuple[Key, ...], list[Total]] = {}

    def fitted_by(self, column: Floats) -> Key | None:
        """The key of a total that the (pairs,) column fits too well, if there is one.

        Of a key that is paired with the item, it is that key.
        """
        alone = [(key,) for key in self._codes]
        with_item = [(key, ITEM) for key in self._codes if key != ITEM]
        for choices in alone, with_item:
            found = {keys: v for keys in choices if (v := self._by(keys, column)) is not None}
            for keys, values in found.items():
                if any(total.is_fitted_by(values) for total in self._totals_by(keys)):
                    return keys[0]
            if found:
                break
        return None

    @cached_property
    def _codes(self) -> dict[Key, Ints]:
        """By key, (pairs,) its values as the fold's history numbers them, or -1."""
        pairs, requests = self.pairs, self.pairs.requests
        known = np.where(pairs.users == len(self.history.users) - 1, -1, pairs.users)
        context = {Key("category", name): codes for name, codes in requests.categories.items()}
        for name, numbers in requests.numbers.items():
            context[Key("number", name)] = self._numbers(name).get_indexer(numbers)
        return {ITEM: pairs.item} | {k: c[pairs.row] for k, c in ({USER: known} | context).items()}

    def _numbers(self, name: str) -> pd.Index:
        return pd.Index(self.pairs.requests.numbers[name]).dropna().unique()

    def _codes_in(self, history: History, table: Events, key: Key) -> Ints:
        """(rows,) the same numbers, for a table of either history."""
        if key.role == "number":
            return self._numbers(key.name).get_indexer(table.numbers[key.name])
        if key.role == "category":
            codes = table.categories[key.name]
            own, ours = (one.event_values[key.name] for one in (history, self.history))
        else:
            codes = getattr(table, key.role)
            own, ours = (getattr(one, f"{key.role}s").ids for one in (history, self.history))
        return codes if own is ours else np.append(locate(own, ours), -1)[codes]

    def _joined(self, codes: list[Ints]) -> Ints:
        """One number for a key, or for a key and the item. It is negative if either is unknown."""
        if len(codes) == 1:
            return codes[0]
        return np.where(codes[1] < 0, -1, codes[0] * np.int64(len(self.history.items)) + codes[1])

    def _groups_by(self, keys: tuple[Key, ...]) -> tuple[Ints, pd.Index]:
        """(pairs,) positions among the candidates' distinct values of the keys, and those."""
        if keys not in self._groups:
            joined = self._joined([self._codes[key] for key in keys])
            groups = np.full(len(joined), -1)
            groups[joined >= 0], values = pd.factorize(joined[joined >= 0])
            self._groups[keys] = groups, pd.Index(values)
        return self._groups[keys]

    def _by(self, keys: tuple[Key, ...], column: Floats) -> Floats | None:
        """(values,) the column, if it depends on these keys alone."""
        groups, values = self._groups_by(keys)
        by_value = np.zeros(len(values) + 1)
        by_value[groups] = column
        same = (by_value[groups] == column) | (np.isnan(by_value)[groups] & np.isnan(column))
        return by_value[:-1] if len(values) and (same | (groups < 0)).all() else None

    def _totals_by(self, keys: tuple[Key, ...]) -> list[Total]:
        if keys not in self._totals:
            whole, known = (self._sums(one, keys) for one in (self.whole, self.history))
            self._totals[keys] = [
                (Total.of_counts if sums.ndim == 1 else Total.of_sums)(sums, known[name])
                for name, sums in whole.items()
                if name in known
            ]
        return self._totals[keys]

    def _sums(self, history: History, keys: tuple[Key, ...]) -> dict[object, Floats]:
        """By statistic, (values,) counts, or (3, values) rows, sums and sums of squares."""
        values = self._groups_by(keys)[1]

        def grouped(table: Events) -> tuple[Events, Ints]:
            if keys[0] == USER:  # Few of the log's users are among the candidates'.
                table = table.take(np.isin(self._codes_in(history, table, USER), self.pairs.users))
            codes = self._joined([self._codes_in(history, table, key) for key in keys])
            return table, values.get_indexer(codes)

        def total(groups: Ints, weights: Floats | None = None) -> Floats:
            return np.bincount(groups + 1, weights, len(values) + 1)[1:].astype(float)

        events, groups = grouped(history.learnable.events)
        counts, sums = total(groups), dict[object, Floats]()
        if history.negatives is None:
            sums["events"] = counts
        else:  # What is shown is no secret, so only the share that was taken can leak.
            sums["taken"] = np.array(
                [counts + total(grouped(history.negatives)[1]), counts, counts]
            )
        if keys == (ITEM,) and history.negatives is None:
            rows = locate(self.history.items.ids[values], history.items.ids)
            sums["users"] = np.append(history.buyers, 0)[rows].astype(float)
        if len(keys) == 2:  # The item's share of the other key's events.
            codes, own = self._codes_in(history, events, keys[0]), values // len(self.history.items)
            among = np.bincount(codes + 1, minlength=own.max() + 2)[own + 1]
            sums["share"] = np.array([among, counts, counts])
        numbers: dict[object, Floats] = {("number", n): c for n, c in events.numbers.items()}
        if events.rating is not None:
            numbers["rating"] = events.rating
        if events.kind is not None:
            numbers |= {("kind", name): events.kind == n for n, name in enumerate(history.kinds)}
        for name, column in numbers.items():
            given, cells = np.where(np.isfinite(column), groups, -1), column.astype(float)
            sums[name] = np.array([total(given), total(given, cells), total(given, cells**2)])
        return sums


def _fits(
    column: Floats, whole: Floats, hidden: Floats, rows: Floats | None, weights: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """The residuals and leverages of each way in which the column may come from the total."""
    # Any function of it, such as a rank: equal values of the column have equal totals.
    level = np.unique(column, return_inverse=True)[1]
    mass = np.bincount(level, weights)[level]
    yield whole - np.bincount(level, weights * whole)[level] / mass, weights / mass
    ones = np.ones(len(column))
    yield _linear_fit([ones, column], whole, weights)
    yield _linear_fit([ones, column], hidden, weights)
    if rows is None:
        yield _linear_fit([ones, np.exp(column - column.max())], whole, weights)  # its logarithm
    else:
        yield _linear_fit([rows, column * rows], whole, weights)  # its mean
        yield _linear_fit([ones, column, rows, column * rows], whole, weights)  # a smoothed mean


def _linear_fit(terms: list[Floats], target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weighted least squares: each value's residual and leverage."""
    roots = np.sqrt(weights)
    basis = np.linalg.qr(np.transpose(terms) * roots[:, None])[0]
    return target - basis @ (basis.T @ (target * roots)) / roots, (basis**2).sum(axis=1)


def _beats_chance(
    squares: Floats, weights: Floats, variance: Floats, rounding: Floats, leverages: Floats
) -> bool:
    """A chi-squared test of the weighted residual `squares`, with Satterthwaite's degrees."""
    free = (1 - leverages).round(9).clip(0)
    expected = weights * variance * free
    if not expected.any():
        return False
    degrees = expected.sum() ** 2 / (expected @ (weights * variance))
    ratio = max(squares.sum(), weights * rounding @ free) / expected.sum()
    return bool(ratio < MAX_RESIDUAL and chdtr(degrees, ratio * degrees) < MAX_P_VALUE)
