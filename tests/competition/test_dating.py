import numpy as np
import pandas as pd
import pytest

from shortlist.competition.clocks import Window
from shortlist.competition.dating import estimate_dates
from shortlist.competition.load import load_competition
from shortlist.competition.simulated.hahow import write_demo

SPAN = Window(1000, 1060)


def purchases(seed):
    """Users and items from before, inside and after the span, and of unknown age."""
    rng = np.random.default_rng(seed)
    user, item = np.nonzero(rng.random((400, 30)) < 0.15)
    signed_up, created = rng.uniform(940, 1070, 400), rng.uniform(900, 1070, 30)
    signed_up[::9], created[::7] = np.nan, np.nan
    return user, item, signed_up, created


@pytest.mark.parametrize("seed", range(3))
def test_a_date_is_in_the_span_and_after_sign_up_and_creation_unless_the_span_wins(seed):
    user, item, signed_up, created = purchases(seed)
    day = np.floor(estimate_dates(user, item, signed_up, created, SPAN))
    possible = np.floor(np.fmax(np.fmax(signed_up[user], created[item]), SPAN.start))
    assert (day >= np.minimum(possible, SPAN.end - 1)).all()
    assert (day < SPAN.end).all()


def test_the_same_purchases_get_the_same_dates():
    first, again = (estimate_dates(*purchases(0), SPAN) for _ in range(2))
    assert first.tolist() == again.tolist()


def test_without_sign_ups_every_day_since_creation_is_as_likely():
    user, item = np.arange(12_000), np.arange(12_000) % 2
    time = estimate_dates(user, item, np.full(12_000, np.nan), np.array([np.nan, 1040]), SPAN)
    old, new = (np.histogram(time[item == i], 6, (SPAN.start, SPAN.end))[0] for i in (0, 1))
    assert old == pytest.approx([1000] * 6, rel=0.1)
    assert new == pytest.approx([0, 0, 0, 0, 3000, 3000], rel=0.1)


def test_older_users_are_dated_to_the_campaign_that_new_users_signed_up_for():
    rng = np.random.default_rng(0)
    signed_up = np.r_[rng.uniform(1020, 1025, 300), rng.uniform(1000, 1060, 900), np.zeros(200)]
    item = np.repeat([0, 1, 0], [300, 900, 200])
    time = estimate_dates(np.arange(1400), item, signed_up, np.zeros(2), SPAN)[-200:]
    assert np.mean((time >= 1019) & (time < 1026)) > 0.7  # by chance, 7 in 60


def test_a_span_of_one_day_holds_every_purchase():
    assert set(np.floor(estimate_dates(*purchases(0), Window(1000, 1001)))) == {1000}


def test_estimates_beat_random_days_after_sign_up_on_the_demos_hidden_dates(tmp_path):
    truth = write_demo(tmp_path, users=2000, courses=40)
    competition = load_competition(tmp_path, None)
    history = competition.holdout().history_before("validation")
    events, span = history.events, Window(*competition.spec.splits.train.days)
    pairs = {"user": history.users.ids[events.user], "item": history.items.ids[events.item]}
    true = pd.DataFrame(pairs).merge(truth, how="left")["time"].to_numpy()

    rng = np.random.default_rng(0)
    exists = np.fmax(history.users.created[events.user], history.items.created[events.item])
    uniform = rng.uniform(span.start, span.end, len(true))
    informed = rng.uniform(exists.clip(span.start, span.end), span.end)
    ours, uniform, informed = (np.abs(t - true).mean() for t in (events.time, uniform, informed))
    assert ours < 0.85 * informed < uniform
