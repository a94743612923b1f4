"""What each holdout hides, and the labels that follow, by hand."""

import re

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import competition_from_frames
from tests.pipeline.contests import SPLITS

LAST = {"holdout": {"take": "last"}}
RANDOM = {"holdout": {"take": "random", "share": 0.25}}
WINDOWS = {"windows": {"days": 2}}
ORDER, TIME = {"order": "order"}, {"time": "time"}


def sessions(**more):
    return {"holdout": {"take": "session", "test": "openings.csv", **more}}


def steps(**users):
    """A user's steps are split by spaces, and each letter is an item. The nth is on the nth day."""
    rows = [
        (user, item, order, f"2024-01-{order + 1:02}")
        for user, text in users.items()
        for order, basket in enumerate(text.split(" "))
        for item in basket
    ]
    return pd.DataFrame(rows, columns=["user", "item", "order", "time"])


def contest(log, cut, events=ORDER, sample=None, files=None, **track):
    files = {f"{name}.csv": table for name, table in (files or {}).items()}
    sample = files.get("openings.csv", log).user.unique() if sample is None else sample
    spec = {
        "events": {"file": "log.csv", "user": "user", "item": "item", **events},
        "tracks": {"next": {"users": "sample.csv", "k": 3, **track}},
    }
    files |= {"log.csv": log, "sample.csv": pd.DataFrame({"user": sample, "items": "x"})}
    return competition_from_frames(spec | cut, files)


def spelled(lists):
    return lists and {user: "".join(sorted(items)) for user, items in lists.to_dict().items()}


def truth(competition, fold=0):
    return spelled(competition.folds(competition.track("next")).truth(fold))


def known(competition):
    """Each user's items before validation, in their order."""
    history = competition.holdout().history_before("validation")
    users, items = history.users.ids[history.events.user], history.items.ids[history.events.item]
    return pd.Series(items).groupby(users).agg("".join).to_dict()


@pytest.mark.parametrize("events", [ORDER, TIME, ORDER | TIME], ids=["order", "time", "both"])
def test_last_hides_each_users_last_basket_unless_it_is_their_only_one(events):
    competition = contest(steps(ann="c b ad", bob="ab c", cy="ab"), LAST, events)
    assert truth(competition) == {"ann": "ad", "bob": "c"}
    assert known(competition) == {"ann": "cb", "bob": "ab", "cy": "ab"}
    assert (truth(competition, 1), truth(competition, 2)) == ({"ann": "b"}, None)


def test_order_breaks_the_ties_of_time_and_never_overrules_it():
    log = steps(ann="c b a", bob="a b").assign(time=["2024-01-02"] * 4 + ["2024-01-01"])
    assert truth(contest(log, LAST, TIME)) == {"bob": "a"}
    both = contest(log, LAST, ORDER | TIME)
    assert (known(both), truth(both)) == ({"ann": "cb", "bob": "b"}, {"ann": "a", "bob": "a"})


@pytest.mark.parametrize(
    "order",
    [[2, 9, 10], [-1.5, -1, 0.25], [1_700_000_000_001, 1_700_000_000_002, 1_700_000_000_003]],
)
def test_orders_are_compared_as_exact_numbers(order):
    competition = contest(steps(ann="c b a").assign(order=order), LAST)
    assert (known(competition), truth(competition)) == ({"ann": "cb"}, {"ann": "a"})


def test_times_a_millisecond_apart_are_two_steps():
    times = [f"2024-01-01 12:00:00.00{n}" for n in range(3)]
    assert truth(contest(steps(ann="c b a").assign(time=times), LAST, TIME)) == {"ann": "a"}


def test_last_validates_on_the_tests_own_users_if_they_are_enough():
    log = steps(**{f"u{n:03}": "a b" for n in range(600)})
    users = sorted(set(log.user))
    assert list(truth(contest(log, LAST, sample=users[::2]))) == users[::2]
    assert list(truth(contest(log, LAST, sample=users[:3]))) == users


def grid(users):
    return steps(**{f"u{n:03}": "abcdefghij abcde" for n in range(users)})


def test_random_hides_its_share_of_the_pairs_with_all_their_events():
    competition = contest(grid(400), RANDOM, {})
    hidden, kept = truth(competition), known(competition)
    assert sum(map(len, hidden.values())) == pytest.approx(0.25 * 4000, rel=0.1)
    for user, items in hidden.items():
        assert kept[user] == "".join(item for item in "aabbccddeefghij" if item not in items)
    for item in "aj":
        assert sum(item in items for items in hidden.values()) == pytest.approx(100, rel=0.3)


def test_random_draws_afresh_for_each_fold():
    hidden = truth(contest(grid(400), RANDOM, {}), 1)
    assert sum(map(len, hidden.values())) == pytest.approx(0.25 * 3000, rel=0.1)


def test_whether_a_pair_is_hidden_depends_on_no_other_pair():
    few, many = truth(contest(grid(400)[3000:], RANDOM, {})), truth(contest(grid(400), RANDOM, {}))
    assert few == {user: items for user, items in many.items() if user >= "u200"}


@pytest.mark.parametrize(
    ("cut", "events"), [(RANDOM, TIME), (RANDOM, ORDER), (RANDOM, {}), ({"splits": SPLITS}, {})]
)
def test_where_nothing_hidden_is_later_nothing_weighs_recency(cut, events):
    holdout = contest(grid(20), cut, events).holdout()
    for history in holdout.history, holdout.nth_cut(0).history, holdout.nth_cut(1).history:
        assert not history.ordered
        assert {*history.recency(0.1), *history.freshness(0.1)} == {1}
        assert history.sequences.steps.max() == 1
        counts = history.matrix(history.events)
        assert (history.profiles(np.arange(history.shape[0]), 0.1) != counts).nnz == 0


JOURNEY = "a b c d e f g h"


def session_contest(lengths, events=ORDER, count=1000, **holdout):
    log = steps(**{f"s{n:04}": JOURNEY for n in range(count)})
    openings = steps(**{f"t{n:03}": JOURNEY[: 2 * size - 1] for n, size in enumerate(lengths)})
    return contest(log, sessions(**holdout), events, files={"openings": openings})


@pytest.mark.parametrize("hide", ["next", "rest"])
def test_a_validation_session_has_an_opening_and_hides_what_follows_it(hide):
    competition = session_contest([1, 3, 5], hide=hide)
    hidden, kept = truth(competition), known(competition)
    assert 50 < len(hidden) < 500
    for session, items in hidden.items():
        size = len(kept[session])
        assert kept[session] == "abcdefgh"[:size] != ""
        assert items == "abcdefgh"[size:][: 1 if hide == "next" else None]
    assert {kept[session] for session in kept.keys() - hidden.keys()} == {"abcdefgh"}
    assert {session[0] for session in kept} == {"s"}


def test_validation_openings_have_the_lengths_of_the_tests():
    competition = session_contest([1] * 30 + [4] * 10, count=3000)
    kept = known(competition)
    lengths = pd.Series([len(kept[session]) for session in truth(competition)])
    assert lengths.value_counts(normalize=True).to_dict() == pytest.approx(
        {1: 0.75, 4: 0.25}, abs=0.06
    )


def test_a_session_whose_rest_is_hidden_is_cut_anywhere():
    competition = session_contest([1], count=3000, hide="rest")
    hidden = spelled(competition.folds(competition.track("next")).validation().unweighted)
    shares = pd.Series([*map(len, hidden.values())]).value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(dict.fromkeys(range(1, 8), 1 / 7), abs=0.05)
    # Only openings of one step, as the test's are, get scored.
    assert {*map(len, truth(competition).values())} == {7}


def test_dated_validation_sessions_are_the_latest_and_nothing_else_is_known_from_their_time():
    log = steps(**{f"s{n:02}": "a b c" for n in range(40)})
    hours = 39 - log.user.str[1:].astype(int) + 0.75 * log.order
    log["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, unit="h")
    openings = steps(t="a").assign(time=pd.Timestamp("2024-01-04"))
    competition = contest(log, sessions(), TIME, files={"openings": openings})
    count = len(hidden := truth(competition))
    assert hidden == {f"s{n:02}": "b" for n in range(count)}
    # The session before them had its third event after the first of them began.
    assert list(known(competition).values()) == ["a"] * count + ["ab"] + ["abc"] * (39 - count)


@pytest.mark.parametrize("split", ["validation", "test"])
def test_openings_are_learned_from_only_if_the_rules_allow_it(split):
    private = session_contest([2] * 5, count=100).holdout().history_before(split)
    shared = (
        session_contest([2] * 5, count=100, learn_from_test=True).holdout().history_before(split)
    )
    whole = np.count_nonzero(private.sequences.lengths == 8)
    assert private.buyers.tolist() == private.recent_sales.tolist() == [whole] * 8
    assert len(private.learnable.events) == 8 * whole < len(private.events)
    assert shared.buyers.tolist() == [shared.seen.sum()] * 2 + [whole] * 6


def test_each_target_has_its_own_rows_and_only_next_keeps_the_first_event():
    log = steps(**{f"s{n}": "a bcde" for n in range(9)})
    log = log.assign(
        kind=log.item.map({"a": "view", "b": "buy", "c": "view", "d": "buy", "e": "wish"})
    )
    targets = {"view": {"only_next": True}, "buy": {}}
    files = {"openings": log[:1].assign(user="t")}
    rows, events = ["t_view", "t_buy"], ORDER | {"kind": "kind"}
    found = truth(contest(log, sessions(hide="rest"), events, rows, files, targets=targets))
    assert {(row.split("_")[1], items) for row, items in found.items()} == {
        ("view", "c"),
        ("buy", "bd"),
    }

    # Under a window the hidden events have an order of their own.
    log = steps(ann="a a d b").assign(kind="view")
    found = contest(
        log, WINDOWS, TIME | {"kind": "kind"}, ["ann_view"], targets={"view": {"only_next": True}}
    )
    assert truth(found) == {"ann_view": "d"}


def test_with_only_repeats_the_truth_is_the_reorders_or_else_none():
    competition = contest(steps(ann="ab bc", bob="a c"), LAST, only_repeats=True, none="-")
    assert truth(competition) == {"ann": "b", "bob": "-"}


def test_what_is_known_of_a_coming_basket_is_that_of_the_hidden_one():
    orders = pd.DataFrame(
        {"id": [1, 2, 3, 4, 5, 6], "user": ["ann"] * 3 + ["bob"] * 3, "order": [1, 2, 3] * 2}
    ).assign(hour=[8, 9, 10, 18, 19, 20])
    lines = pd.DataFrame({"id": [1, 2, 4, 5], "item": "a"})
    events = ORDER | {"joins": [{"file": "orders.csv", "on": "id"}], "numbers": ["hour"]}
    competition = contest(lines, LAST, events, [6, 3], {"orders": orders}, rows="baskets")
    track = competition.track("next")
    asked = competition.folds(track).validation().parts[0].scored.requests
    assert asked.numbers["hour"].tolist() == [9, 19]
    assert track.context.numbers["hour"].tolist() == [20, 10]


def test_validation_candidates_are_the_true_item_among_as_many_as_the_test_gives():
    rng, letters = np.random.default_rng(0), [*"abcdefghijklmnopqrstuvwxyz"]
    users = {f"u{n:03}": " ".join(rng.permutation(letters)[:3]) for n in range(200)}
    given = [" ".join(rng.permutation(letters[:20])[:6]) for _ in users]
    files = {"given": pd.DataFrame({"user": [*users], "items": given})}
    competition = contest(steps(**users), LAST, files=files, candidates="given.csv")
    allowed = spelled(competition.folds(competition.track("next")).candidates("validation"))
    assert np.mean([len(items) == 6 for items in allowed.values()]) > 0.9
    for user, items in allowed.items():
        *owned, true = users[user].split()
        assert true in items
        assert set(items) - {true} <= set(letters[:20]) - set(owned)


@pytest.mark.parametrize(
    ("skip_empty", "expected"), [(None, {"ann": "b"}), (False, {"ann": "b", "bob": ""})]
)
def test_under_windows_skip_empty_false_scores_the_samples_other_users(skip_empty, expected):
    rules = {} if skip_empty is None else {"skip_empty": skip_empty}
    assert truth(contest(steps(ann="a a b b", bob="a"), WINDOWS, TIME, **rules)) == expected


def test_under_a_random_share_skip_empty_false_scores_those_who_had_nothing_hidden():
    log = steps(**{f"u{n:02}": "abc" for n in range(50)})
    some, everyone = (
        truth(contest(log, RANDOM, {})),
        truth(contest(log, RANDOM, {}, skip_empty=False)),
    )
    assert len(some) < 50
    # One who had everything hidden is a new user, of whom the test has none.
    assert everyone == dict.fromkeys(known(contest(log, RANDOM, {})), "") | some


def repeats(competition):
    return competition.folds(competition.track("next")).repeats


@pytest.mark.parametrize(
    ("cut", "events"),
    [(LAST, ORDER), (WINDOWS, TIME), ({"splits": SPLITS}, TIME), ({"splits": SPLITS}, {})],
)
def test_repeats_left_out_follows_the_history(cut, events):
    loyal, curious = steps(ann="a b a c d"), steps(ann="a b c d e")
    loyal = pd.concat([loyal, steps(bob="a a a a a")])
    assert (repeats(contest(loyal, cut, events)), repeats(contest(curious, cut, events))) == (
        True,
        False,
    )
    assert not repeats(contest(loyal, cut, events, repeats=False))
    assert repeats(contest(curious, cut, events, repeats=True))


def test_no_validation_label_decides_whether_items_repeat():
    assert not repeats(contest(steps(ann="a b c a"), LAST))


def test_a_random_share_of_the_pairs_holds_no_repeats():
    assert not repeats(contest(grid(20), RANDOM, TIME))


def test_inner_folds_of_undated_splits_hide_repeats_as_the_validation_file_may():
    competition = contest(grid(200), {"splits": SPLITS}, {})
    fold = competition.holdout().nth_cut(1)
    assert len(fold.hidden) == pytest.approx(3000 * 10 / 60, rel=0.1)
    hidden = fold.history.matrix(fold.hidden)
    assert hidden.multiply(fold.history.bought).sum() > 0.4 * hidden.sum()


@pytest.mark.parametrize(
    ("cut", "events", "track", "named"),
    [
        (LAST, {}, {}, ["take", "order"]),
        (sessions(), {}, {}, ["take", "order"]),
        (WINDOWS, ORDER, {}, ["[windows]", "time"]),
        ({"splits": SPLITS}, ORDER, {}, ["[splits]", "order"]),
        (LAST | WINDOWS, TIME, {}, ["[windows]", "[holdout]"]),
        ({"holdout": {"take": "random"}}, {}, {}, ["take", "share"]),
        ({"holdout": {"take": "session"}}, ORDER, {}, ["take", "`test`"]),
        ({"holdout": {"take": "last", "share": 0.1}}, ORDER, {}, ["last", "share"]),
        ({"holdout": {"take": "last", "hide": "rest"}}, ORDER, {}, ["last", "hide"]),
        (RANDOM, {}, {"repeats": True}, ["random", "repeats"]),
        (RANDOM, {}, {"rows": "baskets"}, ["take", "rows"]),
        (LAST, ORDER, {"audience": "unseen"}, ["last", "audience"]),
        (LAST, ORDER, {"validation": "truth.csv"}, ["validation", "[splits]"]),
        (LAST, ORDER, {"targets": {"buy": {}}}, ["targets", "kind"]),
        (LAST, ORDER, {"only_repeats": True, "repeats": False}, ["only_repeats", " repeats"]),
        (
            LAST,
            ORDER,
            {"only_repeats": True, "candidates": "c.csv"},
            ["only_repeats", "candidates"],
        ),
        (LAST, ORDER, {"groups": "g", "none": "-"}, ["groups", "none"]),
        ({"splits": SPLITS}, {}, {"only_repeats": True}, ["[splits]", "only_repeats"]),
    ],
)
def test_keys_that_cannot_work_together_are_both_named(cut, events, track, named):
    with pytest.raises(InputError, match="".join(f"(?=.*{re.escape(key)})" for key in named)):
        contest(steps(ann="a b"), cut, events, **track)
