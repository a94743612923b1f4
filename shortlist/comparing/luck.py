"""Is a difference between two scores more than luck?

Two kinds of luck move a score: which users happened to be scored, and the random seed. The first
shows in how the difference varies from user to user. The second doesn't, because a seed moves an
item up or down for all its buyers at once: users who bought the same item are not independent
evidence. So it is measured from several seeds a side, or else estimated item by item.

    interval = difference ± t × √(user error² + seed error²)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from scipy import stats

from shortlist.competition.metrics.scoring import Score
from shortlist.intervals import CONFIDENCE

# Between two seeds, what one item earns changes by up to about this share of itself. It was
# measured on Hahow's courses, where the seed also draws the dates (benchmarks/seed_luck.py).
ITEM_SWING = 0.15
# A group sums many items, so seeds move it far less.
GROUP_SWING = 0.05
# A segment may hold only items that a seed moves together, such as the new ones.
SEGMENT_FACTOR = 2
# With fewer runs than this on both sides together, their spread is too rough to stand alone.
FEWEST_RUNS = 6
FEWEST_USERS = 10

UNCLEAR = "no clear difference"


@dataclass(frozen=True)
class Difference:
    """B's score less A's, with a 95% interval that covers the luck of users and of seeds."""

    users: int
    a: float
    b: float
    difference: float
    low: float
    high: float
    verdict: str
    user_error: float  # the standard error from which users were scored
    seed_error: float  # and that from the random seed


def difference(a: Sequence[Score], b: Sequence[Score], swing: float = ITEM_SWING) -> Difference:
    """Each side is one recipe's scores on the same users, one for each seed."""
    before, after = (np.mean([run.per_user for run in side], axis=0) for side in (a, b))
    gains, runs = after - before, len(a) + len(b)
    user_error = float(stats.sem(gains)) if len(gains) > 1 else 0.0
    user_freedom = max(len(gains) - 1, 1)
    seed_error = _measured_seed_error(a, b)
    if runs < FEWEST_RUNS:
        seed_error = max(seed_error, _estimated_seed_error(a, b, swing))
        freedom = float(user_freedom)
    else:
        freedom = _combined_freedom((user_error, user_freedom), (seed_error, runs - 2))
    margin = _quantile(freedom) * float(np.hypot(user_error, seed_error))
    return _judged(
        len(gains), float(before.mean()), float(after.mean()), margin, user_error, seed_error
    )


def mean_difference(folds: Sequence[Difference]) -> Difference:
    """Over the folds of a backtest. The interval widens if they disagree more than luck would."""

    def error_of_mean(errors: list[float]) -> float:
        return float(np.linalg.norm(errors)) / len(folds)

    within = error_of_mean([fold.high - fold.difference for fold in folds])
    between = _quantile(np.inf) * float(stats.sem([fold.difference for fold in folds]))
    return _judged(
        sum(fold.users for fold in folds),
        fmean(fold.a for fold in folds),
        fmean(fold.b for fold in folds),
        max(within, between),
        error_of_mean([fold.user_error for fold in folds]),
        error_of_mean([fold.seed_error for fold in folds]),
    )


def what_would_tell(overall: Difference, runs: int, folds: int) -> str | None:
    """Advice for a difference that is within luck, from the kind of luck that hides it."""
    if overall.verdict != UNCLEAR:
        return None
    if folds > 1:
        return "The folds don't settle it. If there is a gain, it takes more --folds to show."
    backtest = "`backtest` both recipes and compare those runs"
    if abs(overall.difference) <= _quantile(overall.users) * overall.user_error:
        return (
            "The gap is no larger than the luck of which users were scored. "
            f"To score more of them, {backtest}."
        )
    seeds = "three values of" if runs < FEWEST_RUNS else "more values of"
    return (
        "The gap is no larger than the change from another random seed. To tell, run each recipe "
        f"with {seeds} --seed and use `compare A1 A2 A3 vs B1 B2 B3`, or {backtest}."
    )


def _judged(
    users: int, a: float, b: float, margin: float, user_error: float, seed_error: float
) -> Difference:
    gain = b - a
    if np.isclose([gain, user_error], 0, atol=1e-12).all():
        verdict = "no difference"
    elif users < FEWEST_USERS:
        verdict = "too few users to tell"
    elif abs(gain) <= margin:
        verdict = UNCLEAR
    else:
        verdict = "B is better" if gain > 0 else "A is better"
    low, high = gain - margin, gain + margin
    return Difference(users, a, b, gain, low, high, verdict, user_error, seed_error)


def _measured_seed_error(a: Sequence[Score], b: Sequence[Score]) -> float:
    """From how each side's runs spread around its mean; 0 with one run a side."""
    squares = sum(len(side) * np.var([run.value for run in side]) for side in (a, b))
    variance = squares / max(len(a) + len(b) - 2, 1)
    return float(np.sqrt(variance * (1 / len(a) + 1 / len(b))))


def _estimated_seed_error(a: Sequence[Score], b: Sequence[Score], swing: float) -> float:
    """A standard error clustered by item, with each item's part capped at what a seed can do.

    Where the score rests on a few best sellers, it is large. Where many items share it, it is
    next to nothing. Without the cap, a real gain on those best sellers would pass for luck.
    """
    sides = [pd.concat([run.per_item for run in side], axis=1).sum(axis=1) for side in (a, b)]
    earned = pd.concat(sides, axis=1).fillna(0).to_numpy() / [len(a), len(b)]
    level, change = earned.mean(axis=1), earned[:, 1] - earned[:, 0]
    averaging = np.sqrt((1 / len(a) + 1 / len(b)) / 2)
    return float(np.linalg.norm(np.minimum(abs(change), swing * averaging * level)))


def _combined_freedom(*errors: tuple[float, int]) -> float:
    """Satterthwaite's degrees of freedom, from each standard error and its own."""
    spread = sum(error**4 / freedom for error, freedom in errors)
    return sum(error**2 for error, _ in errors) ** 2 / spread if spread else np.inf


def _quantile(freedom: float) -> float:
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom))
