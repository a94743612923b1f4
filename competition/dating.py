"""Estimated dates for purchases that come without any.

People mostly sign up in order to buy, so the sign-up days of an item's new buyers trace its sales
curve. Each purchase then gets one of three kinds of day, in proportion to how well the item sold
on it: the buyer's sign-up day, the day of another of their purchases, or any day after sign-up.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # whose subpackages load on first use

from shortlist.competition.arrays import Bools, Floats, Ints, places
from shortlist.competition.clocks import Window

# A purchase's time of day is unknown, and the day's end is after any sign-up on it.
END_OF_DAY = 0.999
# Prior odds that a purchase was made with a given other one, against on a visit of its own.
BASKET_ODDS = 1.0
# A purchase may join the basket of this many of the buyer's purchases dated just before it.
BASKET_REACH = 6
# Sign-ups are spread over their neighbouring days by this mixture of (width in days, weight).
SMOOTHING = ((0.5, 0.8), (3.0, 0.17), (15.0, 0.03))
# An item created at most this many days before the span may not have been on sale at its start.
LAUNCH_LAG = 90
# A launch multiplies an item's sign-ups by about this much, and takes this log-likelihood to show.
LAUNCH_RISE, LAUNCH_EVIDENCE = 2.5, 4.0
ROUNDS = 10


@dataclass(frozen=True)
class _Curves:
    sales: Floats  # (items, days) each item's share of its sales by day
    market: Floats  # (days,) each day's share of the sign-ups
    sign_up_odds: Floats  # (items,) that a new user bought it at sign-up rather than later

    def lift(self, item: Ints, day: Ints) -> Floats:
        return self.sales[item, day] / self.market[day]

    def remaining(self) -> Floats:
        """(items, days) the share of sales from each day on."""
        return np.cumsum(self.sales[:, ::-1], axis=1)[:, ::-1]


def estimate_dates(
    user: Ints, item: Ints, signed_up: Floats, created: Floats, span: Window
) -> Floats:
    """(purchases,) a time inside `span`, after the user and the item came to be where it can.

    With no creation time known, every day is as likely as any other.
    """
    # Every run gets the same dates, so that all are judged on the same inner windows.
    rng = np.random.default_rng(0)
    days = int(span.days)

    def day_of(time: Floats) -> Ints:
        return np.clip(np.nan_to_num(time - span.start), 0, days - 1).astype(np.int32)

    fresh = (signed_up >= span.start)[user]
    first_day, on_sale = day_of(signed_up)[user], day_of(created)
    if fresh.any():
        sign_ups = np.zeros((len(created), days))
        np.add.at(sign_ups, (item[fresh], first_day[fresh]), 1)
        old_buyers = np.bincount(item[~fresh], minlength=len(created))
        young = created >= span.start - LAUNCH_LAG
        curves = _fit_curves(sign_ups, old_buyers, on_sale, young)
        day = _draw_days(user, item, first_day, fresh, curves, rng)
    else:
        day = rng.integers(on_sale[item], days)
    return span.start + day + END_OF_DAY


def _fit_curves(sign_ups: Floats, old_buyers: Ints, on_sale: Ints, young: Bools) -> _Curves:
    """Split (items, days) sign-ups of buyers into those who bought at once and who came back."""
    day = np.arange(sign_ups.shape[1])
    market = (sign_ups.sum(axis=0) + 1) / (sign_ups.sum() + len(day))
    # Those who come back do so as older users do. Their number shows before an item's creation,
    # when no sign-up can have been for it.
    too_early = day < on_sale[:, None]
    returning = (old_buyers + 1.0)[:, None] * market
    returning *= (sign_ups[too_early].sum() + 1) / (returning[too_early].sum() + 4)
    selling = day >= np.where(young, _launches(sign_ups, returning, on_sale), on_sale)[:, None]

    at_once = sign_ups * selling
    for _ in range(ROUNDS):
        sales = sum(
            weight * scipy.ndimage.gaussian_filter1d(at_once, width) for width, weight in SMOOTHING
        )
        sales = (sales + market) * selling
        total = sales.sum(axis=1)
        curves = _Curves(sales / total[:, None], market, total / returning.sum(axis=1))
        at_once = sign_ups * sales / (sales + returning * curves.remaining())
    return curves


def _launches(sign_ups: Floats, background: Floats, on_sale: Ints) -> Ints:
    """(items,) the start of the first clear rise above the background, by Page's CUSUM test."""
    day = np.arange(sign_ups.shape[1])
    evidence = sign_ups * np.log(LAUNCH_RISE) - (LAUNCH_RISE - 1) * background
    total = np.pad(np.cumsum(evidence * (day >= on_sale[:, None]), axis=1), [(0, 0), (1, 0)])
    alarm = (total - np.minimum.accumulate(total, axis=1) > LAUNCH_EVIDENCE).argmax(axis=1)
    lowest = np.where(day < alarm[:, None], total[:, :-1], np.inf).argmin(axis=1)
    return np.maximum(lowest, on_sale)


def _draw_days(
    user: Ints,
    item: Ints,
    first_day: Ints,
    fresh: Bools,
    curves: _Curves,
    rng: np.random.Generator,
) -> Ints:
    """Date every user's first purchase, then every user's second, and so on."""
    # The item with the sharpest curve goes first, and so sets the day of its basket.
    sharpness = (curves.sales**2 / curves.market).sum(axis=1)
    order = np.lexsort((item, -sharpness[item], user))
    user, item, first_day, fresh = user[order], item[order], first_day[order], fresh[order]
    turn = places(user)
    remaining = curves.remaining()
    day = _draw_from(remaining, item, first_day, rng)

    by_turn = np.split(np.argsort(turn, kind="stable"), np.cumsum(np.bincount(turn))[:-1])
    for number, rows in enumerate(by_turn):
        baskets = day[rows[:, None] - np.arange(1, min(number, BASKET_REACH) + 1)]
        choices = np.column_stack([day[rows], first_day[rows], baskets])
        odds = np.column_stack(
            [
                remaining[item[rows], first_day[rows]],
                fresh[rows]
                * curves.sign_up_odds[item[rows]]
                * curves.lift(item[rows], first_day[rows]),
                BASKET_ODDS * curves.lift(item[rows, None], baskets),
            ]
        ).cumsum(axis=1)
        chosen = (odds < rng.random((len(rows), 1)) * odds[:, -1:]).sum(axis=1)
        day[rows] = choices[np.arange(len(rows)), chosen]
    return day[np.argsort(order)]


def _draw_from(remaining: Floats, item: Ints, first_day: Ints, rng: np.random.Generator) -> Ints:
    """A day from each item's curve, no earlier than `first_day`."""
    items, days = remaining.shape
    # Laid end to end with a gap between them, all the curves are searched in one call.
    ascending = (2.0 * np.arange(items)[:, None] - remaining).ravel()
    target = 2.0 * item - remaining[item, first_day] * (1 - rng.random(len(item)))
    found = np.searchsorted(ascending, target, side="right") - 1
    return np.maximum(found - item.astype(np.int64) * days, first_day)
