"""Is the difference between two scores statistically significant?

A score has two sources of noise: the sample of users, and the random seed. The first shows in the
variance of the paired per-user differences. The second doesn't, because a seed moves an item up or
down for all its buyers at once, so those users aren't independent. It is measured from several
seeds a side, or else estimated with errors clustered by item.

    interval = difference ± t × √(user error² + seed error²)
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.track import Track
from shortlist.store.intervals import clustered_error, standard_error, t_quantile

# Between two seeds, one item's contribution to the score changes by up to about this share. It was
# measured on Hahow's best sellers, with benchmarks/seed_luck.py.
ITEM_SEED_NOISE = 0.15
# A group sums many items, so seeds move it far less.
GROUP_SEED_NOISE = 0.05
# With fewer runs than this on both sides together, their spread is too rough to stand alone.
FEWEST_RUNS = 6
FEWEST_USERS = 10
DECIMALS = 12  # a difference past these comes from the rounding of floats

SAME, UNCLEAR = "no difference", "no clear difference"
A_WINS, B_WINS = "A is better", "B is better"


@dataclass(frozen=True)
class Difference:
    """B's score minus A's, with a 95% interval that covers user sampling and seed variance."""

    users: int
    a: float
    b: float
    difference: float
    low: float
    high: float
    verdict: str
    user_error: float  # the standard error from which users were scored
    seed_error: float  # and that from the random seed


def difference(
    a: Sequence[Score], b: Sequence[Score], seed_noise: float = ITEM_SEED_NOISE
) -> Difference:
    """The paired difference. Each side has one recipe's scores on the same users, by seed."""
    values, clusters = _by_user([*a, *b])
    before, after = np.mean(values[: len(a)], axis=0), np.mean(values[len(a) :], axis=0)
    gains, runs = (after - before).round(DECIMALS), len(a) + len(b)
    user_error, user_freedom = clustered_error(gains, clusters) if len(gains) > 1 else (0.0, 1)
    seed_error = _measured_seed_error(a, b)
    if runs < FEWEST_RUNS:
        seed_error = max(seed_error, _estimated_seed_error(a, b, seed_noise))
        freedom = float(user_freedom)
    else:
        freedom = _combined_freedom((user_error, user_freedom), (seed_error, runs - 2))
    margin = t_quantile(freedom) * float(np.hypot(user_error, seed_error))
    gain = float(gains.mean())
    return Difference(
        users=len(gains),
        a=float(before.mean()),
        b=float(after.mean()),
        difference=gain,
        low=gain - margin,
        high=gain + margin,
        verdict=_verdict(gain - margin, gain + margin, len(gains), a[0].lower_is_better)
        if gains.any()
        else SAME,
        user_error=user_error,
        seed_error=seed_error,
    )


def _by_user(scores: Sequence[Score]) -> tuple[list[Floats], Ints | None]:
    """Align the per-user scores and clusters.

    A missing score, such as a one-class AUC, gets its run's mean.
    """
    if all(one.users.equals(scores[0].users) for one in scores):
        return [one.per_user for one in scores], scores[0].clusters
    table = pd.concat([pd.Series(one.per_user, one.users) for one in scores], axis=1)
    clusters = None
    if all(one.clusters is not None for one in scores):
        keys = pd.concat([pd.Series(one.clusters, one.users) for one in scores])
        clusters = keys[~keys.index.duplicated()][table.index].to_numpy()
    return [*table.fillna(table.mean()).to_numpy().T], clusters


def seed_noise_of(track: Track) -> float:
    return GROUP_SEED_NOISE if track.spec.groups else ITEM_SEED_NOISE


def as_one_item(score: Score) -> Score:
    """Treat all items as one cluster, where a seed moves them all in the same direction."""
    return replace(score, per_item=pd.Series([score.value]))


def mean_difference(folds: Sequence[Difference], lower_is_better: bool = False) -> Difference:
    """The mean difference over the folds of a backtest.

    The interval widens if the folds disagree more than their own errors explain, but never beyond
    the union of their intervals.
    """
    if len(folds) == 1:
        return folds[0]

    def error_of_mean(errors: list[float]) -> float:
        return float(np.linalg.norm(errors)) / len(folds)

    gains, users = [fold.difference for fold in folds], sum(fold.users for fold in folds)
    within = error_of_mean([fold.high - fold.difference for fold in folds])
    margin = max(within, t_quantile(np.inf) * standard_error(gains))
    low = max(fmean(gains) - margin, min(fold.low for fold in folds))
    high = min(fmean(gains) + margin, max(fold.high for fold in folds))
    differs = any(fold.verdict != SAME for fold in folds)
    return Difference(
        users=users,
        a=fmean(fold.a for fold in folds),
        b=fmean(fold.b for fold in folds),
        difference=fmean(gains),
        low=low,
        high=high,
        verdict=_verdict(low, high, users, lower_is_better) if differs else SAME,
        user_error=error_of_mean([fold.user_error for fold in folds]),
        seed_error=error_of_mean([fold.seed_error for fold in folds]),
    )


def advice_if_unclear(overall: Difference, runs: int, folds: int) -> str | None:
    """How to settle an insignificant difference, by which source of noise hides it."""
    if overall.verdict != UNCLEAR:
        return None
    if folds > 1:
        return "The folds don't settle it. If there is a gain, it takes more --folds to show."
    backtest = "`backtest` both recipes and compare those runs"
    if abs(overall.difference) <= t_quantile(overall.users) * overall.user_error:
        return (
            "The gap is no larger than the luck of which users were scored. "
            f"To score more of them, {backtest}."
        )
    seeds = "three values of" if runs < FEWEST_RUNS else "more values of"
    return (
        "The gap is no larger than the change from another random seed. To tell, run each recipe "
        f"with {seeds} --seed and use `compare A1 A2 A3 vs B1 B2 B3`, or {backtest}."
    )


def _verdict(low: float, high: float, users: int, lower_is_better: bool) -> str:
    if users < FEWEST_USERS:
        return "too few users to tell"
    if low <= 0 <= high:
        return UNCLEAR
    return A_WINS if (low > 0) == lower_is_better else B_WINS


def _measured_seed_error(a: Sequence[Score], b: Sequence[Score]) -> float:
    """The standard error from the pooled variance over seeds; 0 with one run a side."""
    squares = sum(len(side) * np.var([run.value for run in side]) for side in (a, b))
    variance = squares / max(len(a) + len(b) - 2, 1)
    return float(np.sqrt(variance * (1 / len(a) + 1 / len(b))))


def _estimated_seed_error(a: Sequence[Score], b: Sequence[Score], seed_noise: float) -> float:
    """A standard error clustered by item, with each item's part capped at what a seed can do.

    Where the score rests on a few best sellers, it is large. Where many items share it, it is
    next to nothing. Without the cap, a real gain on those best sellers would pass for luck.
    """
    sides = [pd.concat([run.per_item for run in side], axis=1).sum(axis=1) for side in (a, b)]
    earned = pd.concat(sides, axis=1).fillna(0).to_numpy() / [len(a), len(b)]
    level, change = earned.mean(axis=1), earned[:, 1] - earned[:, 0]
    averaging = np.sqrt((1 / len(a) + 1 / len(b)) / 2)
    return float(np.linalg.norm(np.minimum(abs(change), seed_noise * averaging * level)))


def _combined_freedom(*errors: tuple[float, int]) -> float:
    """Satterthwaite's degrees of freedom, from pairs of (standard error, degrees of freedom)."""
    spread = sum(error**4 / freedom for error, freedom in errors)
    return sum(error**2 for error, _ in errors) ** 2 / spread if spread else np.inf
