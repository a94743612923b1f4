"""The statistics of a log from which generators derive their unset hyperparameters.

The effective catalogue size n is the perplexity of item popularity: the number of equally popular
items that would be as hard to guess. It is 170 for Hahow's 728 courses, and 25,000 for Gowalla's
41,000 places.

factors             1.1 √n for als, twice that for svd and half for bpr. At least 32, and fewer on
                    a long log
max_items           n for als, bpr and svd, 3 n for ease, and 4,000 for the other dense models. With
                    over 100,000 users or so, it falls towards 1,000
ease.regularization 18 √(purchases / n)
als.alpha           √(n / the history length of a typical purchase's user)
als.regularization  5 n^-0.15
bpr.demand_weight   2.2 n^-0.15

The constants here and in each `defaults_for` are the best of a few tries on the validation folds of
eight real logs, of 700 to 41,000 items.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import entr

from shortlist.competition.history import History

# factors = FACTORS_PER_ROOT × √n, rounded to a multiple of FACTOR_STEP for SIMD.
FACTORS_PER_ROOT, FACTOR_STEP, FEWEST_FACTORS = 1.1, 8, 32
# These bound purchases × factors and items × factors in a fit, and users × items in proposals.
MOST_PRODUCTS, MOST_WEIGHTS, MOST_CELLS = 130_000_000, 10_000_000, 400_000_000
FEWEST_PROPOSABLE, SHORT_LIST = 1000, 4000


@dataclass(frozen=True)
class Shape:
    users: int
    purchases: int  # distinct pairs of a user and an item
    items: float  # the effective catalogue size, n
    history_length: float  # the mean length of a user's history, weighted by purchases

    @classmethod
    def of(cls, history: History) -> Self:
        lengths = np.diff(history.bought.indptr)[history.not_bot].astype(float)
        purchases = max(lengths.sum(), 1)
        items = np.exp(entr(history.buyers / max(history.buyers.sum(), 1)).sum())
        history_length = max(np.square(lengths).sum() / purchases, 1)
        users = max(int(np.count_nonzero(lengths)), 1)
        return cls(users, int(purchases), float(items), float(history_length))

    def factors(self, multiple: float = 1.0) -> int:
        wanted = multiple * min(FACTORS_PER_ROOT * self.items**0.5, MOST_PRODUCTS / self.purchases)
        wanted = min(wanted, MOST_WEIGHTS / self.items)
        return max(FACTOR_STEP * round(wanted / FACTOR_STEP), FEWEST_FACTORS)

    @property
    def proposable(self) -> int:
        """How many best sellers a dense model can afford to score for every user."""
        return max(int(min(self.items, MOST_CELLS / self.users)), self.short_list)

    @property
    def short_list(self) -> int:
        """`proposable` for a model with a popularity prior, whose top items are rarely obscure."""
        return int(np.clip(MOST_CELLS / self.users, FEWEST_PROPOSABLE, SHORT_LIST))
