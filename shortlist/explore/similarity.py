"""Similarities of pairs of items.

jaccard            users who have both / users who have either
cosine             Σ x·y / (‖x‖ ‖y‖), each length over all of that item's ratings
pearson            the correlation of x and y over the users who rated both
pearson-item-mean  the same, with each item centred on the mean of all its ratings

Every measure is a function of a few sums over users, so leaving a user out is a subtraction.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.explore.choices import Measure
from shortlist.explore.interactions import Interactions
from shortlist.features.matrix.nearest import overlap

_CHUNK_CELLS = 4_000_000
# For each user, a spread of this part of the largest squared rating may be rounding error.
_ROUNDING = 1e-12
_DECIMALS = 12  # of a similarity

# What is summed over a user's entry for an item. Without ratings, every purchase is a rating of 1.
_HAS, _RATED, _VALUE, _SQUARE = "has", "rated", "value", "square"


@dataclass(frozen=True)
class PairSums:
    """Sums over users for some pairs of items. Every array is (pairs,)."""

    left: dict[str, Floats]  # over the left item's users
    right: dict[str, Floats]
    both: dict[tuple[str, str], Floats]  # of a left term times a right term
    rounding: float

    @classmethod
    def of(cls, data: Interactions, left: Ints, right: Ints, without: Ints | None = None) -> Self:
        """For the pairs (`left`, `right`), each without one user if `without` names them.

        The cost grows with the number of distinct items in `left`.
        """
        terms = _terms(data)

        def own(items: Ints) -> dict[str, Floats | float]:
            return {
                name: 0.0 if without is None else term[without, items]
                for name, term in terms.items()
            }

        totals = {name: term.sum(axis=0) for name, term in terms.items()}
        own_left, own_right = own(left), own(right)
        products = [(_HAS, _HAS)]
        if len(data.rated):
            products += [(_VALUE, _VALUE), (_RATED, _RATED)]
            products += [(_VALUE, _RATED), (_RATED, _VALUE), (_SQUARE, _RATED), (_RATED, _SQUARE)]
        both = {
            (x, y): _column_products(terms[x], terms[y], left, right) - own_left[x] * own_right[y]
            for x, y in products
        }
        if len(data.rated) == 0:
            both[_VALUE, _VALUE] = both[_RATED, _RATED] = both[_HAS, _HAS]
        return cls(
            {name: total[left] - own_left[name] for name, total in totals.items()},
            {name: total[right] - own_right[name] for name, total in totals.items()},
            both,
            _ROUNDING * terms[_SQUARE].data.max(),
        )

    def shared(self, measure: Measure) -> Ints:
        """How many users the measure finds in common."""
        term = _HAS if measure is Measure.JACCARD else _RATED
        return self.both[term, term].astype(np.int64)

    def similarity(self, measure: Measure) -> Floats:
        """NaN where a correlation is undefined."""
        left, right, both = self.left, self.right, self.both
        if measure is Measure.JACCARD:
            values = overlap("jaccard", both[_HAS, _HAS], left[_HAS], right[_HAS])
        elif measure is Measure.COSINE:
            values = overlap("cosine", both[_VALUE, _VALUE], left[_SQUARE], right[_SQUARE])
        elif measure is Measure.PEARSON:
            users = np.maximum(both[_RATED, _RATED], 1)
            values = self._correlation(both[_VALUE, _RATED] / users, both[_RATED, _VALUE] / users)
        else:
            means = (item[_VALUE] / np.maximum(item[_RATED], 1) for item in (left, right))
            values = self._correlation(*means)
        # Values that are equal on paper must tie, whatever order their sums were taken in.
        return np.round(np.clip(values, -1, 1), _DECIMALS)

    def _correlation(self, centre_x: Floats, centre_y: Floats) -> Floats:
        both = self.both
        users, x, y = both[_RATED, _RATED], both[_VALUE, _RATED], both[_RATED, _VALUE]

        def spread(total: Floats, squares: Floats, centre: Floats) -> Floats:
            around = squares - 2 * centre * total + users * centre**2
            return np.where(around > self.rounding * (users + 1), around, np.nan)

        product = both[_VALUE, _VALUE] - centre_x * y - centre_y * x + users * centre_x * centre_y
        spread_x = spread(x, both[_SQUARE, _RATED], centre_x)
        return product / np.sqrt(spread_x * spread(y, both[_RATED, _SQUARE], centre_y))


def measures_for(data: Interactions) -> list[Measure]:
    return [measure for measure in Measure if len(data.rated) or not measure.needs_ratings]


def _terms(data: Interactions) -> dict[str, sparse.csr_array]:
    if len(data.rated) == 0:
        return dict.fromkeys([_HAS, _RATED, _VALUE, _SQUARE], data.bought)
    values = np.nan_to_num(data.rating)
    return {
        _HAS: data.bought,
        _RATED: data.matrix(1.0 - np.isnan(data.rating)),
        _VALUE: data.matrix(values),
        _SQUARE: data.matrix(values**2),
    }


def _column_products(x: sparse.csr_array, y: sparse.csr_array, left: Ints, right: Ints) -> Floats:
    """(pairs,) x[:, left] · y[:, right], a few distinct left columns at a time."""
    columns, row = np.unique(left, return_inverse=True)
    by_item = x[:, columns].T.tocsr()
    step = max(_CHUNK_CELLS // y.shape[1], 1)
    products = np.empty(len(left))
    for start in range(0, len(columns), step):
        pairs = np.flatnonzero(row // step == start // step)
        table = (by_item[start : start + step] @ y).toarray()
        products[pairs] = table[row[pairs] - start, right[pairs]]
    return products
