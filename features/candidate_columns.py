"""The columns that come with each candidate of a shown list, and its place in the list by each.

A number is given as it is. A category, or a number that is a code, is given as the click rate of
its value in the history:

    rate(value) = (positives + s × global rate) / (impressions + s)

The strength s is estimated from how far the values' rates differ beyond chance (empirical Bayes),
and the rate is rounded. Otherwise each value would have a rate of its own in each fold, and the
trees would memorise which of those rates were clicked.
"""

from collections.abc import Container

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.codes import MAX_EVENTS, are_codes
from shortlist.competition.history import History
from shortlist.competition.table import Events, concat
from shortlist.features.feature import Columns, Pairs
from shortlist.features.impression_rows import given_columns
from shortlist.features.in_list import gaps, ranks
from shortlist.features.matrix.sparse import row_shares

# Rates are rounded to this step, in log-odds.
STEP = 0.1
# The rates' variance counts only beyond this many of its standard errors.
LEAST_Z = 2.0
MEANINGS = {
    "*_rank_in_list": "the share of the request's items that are lower in this column",
    "*_in_list": "this column, less its mean over the request's items",
    "shown_*_take_rate": "how often an item is taken when it is shown with this value",
    "item_*_take_rate": "how often the items with this value are taken when they are shown",
    "shown_*": "a number that is given with the candidate",
}


class CandidateColumns:
    """A part of the `shown` family."""

    def __init__(self, history: History) -> None:
        assert history.negatives is not None
        self.numbers, categories = given_columns(history)
        positives, noise = history.positives, history.noise.events
        past = concat([positives, history.negatives])
        taken = np.arange(len(past)) < len(positives)

        def rates(codes: Ints, values: int) -> Floats:
            """(values + 1,) where the last is for a missing one."""
            slots = codes.astype(np.int64) % (values + 1)
            return take_rates(*(np.bincount(slots, w, values + 1) for w in (taken, None)))

        self.by_category = {
            name: rates(past.categories[name], len(history.event_values[name]))
            for name in categories
            if name not in noise
        }
        self.by_code: dict[str, tuple[pd.Index, Floats]] = {}
        some = np.random.default_rng(0).permutation(len(past))[:MAX_EVENTS]
        for name in (name for name in self.numbers if name not in {*categories, *noise}):
            if are_codes(past.numbers[name][some], taken[some], judged=taken[some]):
                codes, values = pd.factorize(past.numbers[name])
                self.by_code[name] = pd.Index(values), rates(codes, len(values))
        by_item = [np.bincount(past.item, w, len(history.items)) for w in (taken, None)]
        self.by_item = {
            name: row_shares(members) @ take_rates(*(counts @ members for counts in by_item))
            for name, category in history.items.categories.items()
            for members in [category.members]
        }

    def columns(
        self, pairs: Pairs, rows: Events, history: History, unused: Container[str]
    ) -> Columns:
        """`rows` are the pairs' impressions. The `unused` comparisons are skipped."""
        roles = history.roles
        numbers = {name: rows.numbers[name] for name in self.numbers}
        rates = {name: own[rows.categories[name]] for name, own in self.by_category.items()}
        for name, (values, own) in self.by_code.items():
            rates[name] = own[values.get_indexer(numbers[name])]

        plain = {*roles.request_numbers, *roles.request_categories, *roles.request_text}
        plain |= history.noise.events
        columns: Columns = {}
        # `habits` gives the item's numbers as they are.
        compared = {f"item_{name}": c[pairs.item] for name, c in history.items.numbers.items()}
        for pattern, given in ("shown_{}", numbers), ("shown_{}_take_rate", rates):
            columns |= {pattern.format(name): column for name, column in given.items()}
            compared |= {pattern.format(n): c for n, c in given.items() if n not in plain}
        of_items = {f"item_{name}_take_rate": own[pairs.item] for name, own in self.by_item.items()}
        for name, column in (compared | of_items).items():
            for suffix, against in ("in_list", gaps), ("rank_in_list", ranks):
                if f"{name}_{suffix}" not in unused:
                    columns[f"{name}_{suffix}"] = against(pairs.row, column)
        return columns | of_items


def take_rates(taken: Floats | Ints, shown: Floats | Ints) -> Floats:
    """(values,) from each one's counts. All are the global rate if they differ only by chance."""
    rate = (taken.sum() + 1) / (shown.sum() + 2)
    # The method of moments, for the correlation between two impressions of one value.
    excess = (taken - shown * rate) ** 2 - taken * (1 - 2 * rate) - shown * rate**2
    weights = 1 / np.maximum(shown, 1)
    others = np.maximum(shown - 1, 0)
    error = np.sqrt(2 * (others * weights).sum())
    correlation = (weights @ excess / (rate * (1 - rate)) - LEAST_Z * error) / max(others.sum(), 1)
    correlation = np.clip(correlation, 0, 0.5)  # s = 1 / correlation - 1
    rates = rate + correlation * (taken - shown * rate) / (1 + correlation * (shown - 1))
    return expit(np.round(logit(rates) / STEP) * STEP).astype(np.float32)
