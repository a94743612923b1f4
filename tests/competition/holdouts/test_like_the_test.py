"""Validation rehearses the test: its mix of users, its tables, its candidates and its calendar."""

import logging

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.competition.holdouts import sessions
from shortlist.execution.cache import Cache
from shortlist.pipeline.fit import training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests import contests
from tests.contests import (
    LAST,
    LOG,
    ROWS,
    SESSIONS,
    Contest,
    before_the_last,
    chains,
    dates,
    draws,
    listing,
    named,
    rules,
)
from tests.tiers import slow_but

STEPS, DAYS = f"{LOG}; order = 'step'", f"{LOG}; time = 'day'"


def loaded(text, log, users=None, **tables):
    sample = listing("user", log.user if users is None else users)
    tables = {f"{name}.csv": table for name, table in tables.items()}
    return Contest(text, {"train.csv": log, "sample.csv": sample} | tables, {}).load()


def validation(competition):
    return competition.folds(competition.track("main")).validation()


# Bots.


def beside_visitors(visitors, visits):
    user = np.repeat(np.arange(visitors), visits)
    passing = pd.DataFrame({"user": named("v", user), "item": named("i", draws(len(user), 40))})
    return pd.concat([chains(10, 30), passing.assign(step=np.tile(range(visits), visitors))])


def bots(log):
    history = loaded(rules(STEPS, LAST), log).holdout().history
    return history.users.ids[~history.not_bot].tolist()


@pytest.mark.parametrize(("visitors", "visits"), [(600, 1), (600, 2), (10_000, 2)])
def test_regulars_are_no_bots_among_any_number_of_visitors(visitors, visits):
    log = beside_visitors(visitors, visits)
    assert bots(log) == []
    assert bots(pd.concat([log, chains(1, 3000).assign(user="bot")])) == ["bot"]


def test_regulars_who_keep_to_one_item_are_no_bots():
    log = beside_visitors(10_000, 2)
    assert bots(log.assign(item=log.item.mask(log.user.str.startswith("u"), "milk"))) == []


def test_a_run_says_how_many_it_set_apart(tmp_path, caplog):
    log = pd.concat([chains(60), chains(2, 900).assign(user=lambda log: "bot" + log.user)])
    with caplog.at_level(logging.INFO, "shortlist"):
        shortlist.run(loaded(rules(STEPS, LAST), log), out=tmp_path, model="popularity")
    assert "set apart as possible bots, who teach no model: 2" in caplog.text


# Tables.


def unsold_in_the_fold(strays):
    """Of a table that lists the log's items and some more, those that a fold offers unsold."""
    log = chains()
    log["item"] = log.item.mask((log.step == 4) & (log.index < 500), "new" + log.user)
    table = pd.DataFrame({"item": [*log.item.unique(), *named("stray", range(strays))]})
    text = rules(STEPS, LAST, more="[items]; file = 'items.csv'; id = 'item'")
    history = loaded(text, log, items=table).holdout().nth_cut(0).history
    return history.items.ids[history.available & ~history.sold]


@pytest.mark.parametrize("strays", [0, 1, 5])
def test_an_item_table_made_from_the_log_names_no_hidden_item(strays):
    assert {*unsold_in_the_fold(strays)} == {*named("stray", range(strays))}


def test_an_item_table_that_lists_the_coming_items_keeps_its_use():
    assert len(unsold_in_the_fold(100)) == 200


# Given candidates.

GROUPS, SIZE, LENGTH = 10, 30, 10


def with_given_lists(hard_by):
    """Users keep to a group of items, or roam. A list is of its answer's group, or of any."""
    rng, users = np.random.default_rng(0), 600
    group = rng.integers(GROUPS, size=(users, 1 if hard_by != "answer" else 6))
    item = group * SIZE + rng.random((users, SIZE)).argsort()[:, :6]
    lists = []
    for own in item:
        near = own[-1] // SIZE * SIZE + np.arange(SIZE)
        pool = np.setdiff1d(np.arange(GROUPS * SIZE) if hard_by == "nothing" else near, own)
        lists.append(" ".join(named("", [own[-1], *rng.choice(pool, LENGTH - 1, replace=False)])))
    log = chains(users, 5).assign(item=named("", item[:, :5]))
    text = rules(STEPS, LAST, "k = 3; candidates = 'lists.csv'")
    return loaded(text, log, lists=listing("user", log.user, lists))


@pytest.mark.parametrize(("hard_by", "alike"), [("user", 1), ("answer", 1), ("nothing", 0.19)])
def test_a_folds_lists_are_as_hard_as_the_given_ones(hard_by, alike):
    """Of random lists, the answer and a tenth of the other nine are of the answer's group."""
    found = validation(with_given_lists(hard_by))
    lists, truth = found.candidates.to_dict(), found.truth.to_dict()
    assert {len(own) for own in lists.values()} == {LENGTH}
    assert all(true in lists[user] for user, (true,) in truth.items())
    same = [int(i) // SIZE == int(true) // SIZE for u, (true,) in truth.items() for i in lists[u]]
    assert np.mean(same) == pytest.approx(alike, abs=0.03)


@pytest.mark.parametrize("holdout", [LAST, "take = 'random'; share = 0.2"])
def test_a_log_that_shows_shorter_lists_than_the_tests_does_not_make_them_easier(holdout):
    log = contests.clicks_by_step().tables["train.csv"]
    lists = [" ".join(named("i", (start + np.arange(15)) % 40)) for start in range(200)]
    text = rules(f"{STEPS}; taken = 'clicked'", holdout, "k = 3; candidates = 'lists.csv'")
    found = validation(loaded(text, log, lists=listing("user", log.user, lists)))
    assert {*found.candidates.lengths} == {15}


# New users.

SPLITS = "[splits]; " + "; ".join(
    f"{name} = {{ start = {dates(first)}, end = {dates(last)} }}"
    for name, first, last in [("train", 0, 3), ("validation", 4, 4), ("test", 5, 5)]
)
HOLDOUTS = {"last": LAST, "random": "take = 'random'; share = 0.2", "windows": "days = 1"}


def are_new(found):
    histories = [(part.cut.history, part.users) for part in found.parts]
    return np.concatenate([~history.seen[history.user_rows(users)] for history, users in histories])


def share_new(found):
    return np.average(are_new(found), weights=found.truth.weights)


def with_splits(log, users):
    text = rules(DAYS, "days = 1", "k = 3; validation = 'truth.csv'")
    text = text.replace("[windows]\ndays = 1", SPLITS.replace("; ", "\n"))
    truth = log[log.step == 4][["user", "item"]].rename(columns={"item": "items"})
    return loaded(text, log[log.step < 4], users, truth=truth)


def for_users(holdout, log, users):
    if holdout == "splits":
        return with_splits(log, users)
    return loaded(rules(DAYS, HOLDOUTS[holdout]), log, users)


def with_late_arrivals(count):
    late = chains(count).query("step == 4").assign(user=lambda log: "late" + log.user)
    return pd.concat([chains(), late])


@pytest.mark.parametrize("arrivals", [0, 60])
@pytest.mark.parametrize("holdout", [*HOLDOUTS, "splits"])
def test_the_score_is_for_the_tests_share_of_new_users(holdout, arrivals):
    users = [*named("u", range(150)), *named("new", range(300))]
    found = validation(for_users(holdout, with_late_arrivals(arrivals), users))
    if holdout == "splits" and not arrivals:
        assert "leaves out 67% of the test" in found.caveats[0]
    else:
        assert share_new(found) == pytest.approx(2 / 3, abs=0.02)


@pytest.mark.parametrize("holdout", [*HOLDOUTS, "splits"])
def test_no_new_user_is_scored_if_the_test_has_none(holdout):
    found = validation(for_users(holdout, with_late_arrivals(600), named("u", range(200))))
    assert share_new(found) == 0


def test_new_users_are_scored_on_the_kind_that_counts():
    log = contests.bought_after_viewing()
    users = [*named("u", range(200)), *named("new", range(200))]
    found = validation(log.with_table("sample.csv", lambda _: listing("user", users)).load())
    assert share_new(found) == pytest.approx(0.5)


@pytest.mark.parametrize("new", [0, 0.3, 0.6, 1])
def test_labelled_rows_are_scored_for_the_tests_share_of_new_users(new):
    train = chains(300, 8).assign(id=lambda log: named("r", range(len(log))))
    users = [*named("new", range(int(100 * new))), *named("u", range(int(100 * new), 100))]
    test = pd.DataFrame({"id": named("t", range(100)), "user": users})
    tables = {"train.csv": train, "test.csv": test, "sample.csv": listing("id", test.id)}
    found = validation(Contest(rules(LOG, f"{ROWS}; id = 'id'"), tables, {}).load())
    assert share_new(found) == pytest.approx(new, abs=0.02)
    assert found.caveats == []


def test_a_later_test_of_rows_without_users_is_rehearsed_although_every_training_row_has_one():
    contest = contests.expedia().with_table(
        "test.csv", lambda test: test.assign(user=test.user.mask(test.index % 2 == 0, ""))
    )
    found = validation(contest.load())
    assert share_new(found) == pytest.approx(0.5)
    assert are_new(found).sum() >= 10


@pytest.mark.parametrize("holdout", slow_but(["last", "windows"], "last"))
def test_validation_agrees_with_a_test_of_mostly_new_users(holdout, tmp_path):
    """Users keep to a group of five items. Nothing tells a new user's, of which there are 40."""
    log = chains(600).assign(
        item=lambda log: named("i", log.index // 5 % 40 * 5 + (log.index // 200 + log.step) % 5)
    )
    tables, answer = before_the_last(log)
    known = tables["train.csv"].user.isin(named("u", range(200)))
    contest = Contest(rules(DAYS, HOLDOUTS[holdout]), tables, answer)
    run = shortlist.run(
        contest.with_table("train.csv", lambda log: log[known]).load(), out=tmp_path, effort="quick"
    )
    truth = {user: [item] for user, item in answer.items()}
    on_the_test = shortlist.score(run.submission(), truth, 3)
    assert on_the_test == pytest.approx(1 / 3, abs=0.05)
    assert run.track("main").score.value == pytest.approx(on_the_test, abs=0.12)


# Sessions, as in OTTO.


def four_weeks_of_sessions(test_item="i0"):
    """Twenty start each day, and last two days. Each of the last week's has an item of its own."""
    log = chains(35 * 20, 4)
    began = log.index // 80
    log["day"] = dates(began + log.step // 2)
    log["item"] = log.item.mask((began >= 21) & (log.step == 3), "only" + log.user)
    test = log[(began >= 28) & (log.step < 2)].copy()
    test.iloc[0, test.columns.get_loc("item")] = test_item
    log = log[log.day < dates(28)]
    text = rules(f"{DAYS}; order = 'step'", f"{SESSIONS}; hide = 'rest'")
    return log, loaded(text, log, test.user, test=test).holdout()


def events_of(fold, events):
    return pd.DataFrame({"user": fold.user_ids[events.user], "item": fold.item_ids[events.item]})


@pytest.mark.parametrize("most_events", [10**6, 300])
def test_a_fold_covers_as_many_days_of_whole_sessions_as_the_test(most_events, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_EVENTS", most_events)
    log, holdout = four_weeks_of_sessions(test_item="unheard-of")
    fold = holdout.nth_cut(0)
    known, hidden = events_of(fold, fold.history.events), events_of(fold, fold.hidden)
    own = log[log.user.isin(hidden.user)]
    assert {*own.groupby("user").day.min()} == {*dates(range(21, 28))}
    assert len(hidden) + known.user.isin(hidden.user).sum() == len(own)
    learnable = fold.history.learnable.events
    assert learnable.time.max() < np.datetime64(str(dates(21))).astype(float)
    assert 250 < len(learnable) < most_events + 100
    assert {*events_of(inner := holdout.nth_cut(1), inner.hidden).user}.isdisjoint(hidden.user)


@pytest.mark.parametrize(("test_item", "kept"), [("i0", False), ("unheard-of", True)])
def test_a_fold_has_items_that_its_history_lacks_only_if_the_test_has(test_item, kept):
    fold = four_weeks_of_sessions(test_item)[1].nth_cut(0)
    assert events_of(fold, fold.hidden).item.str.startswith("only").any() == kept


# The calendar.


def test_dated_splits_make_up_no_order_for_the_validation_purchases():
    log = chains(50, 7).assign(step=lambda log: log.step.clip(upper=4))
    lists = log[log.step == 4].groupby("user", as_index=False).item.agg(" ".join)
    history = with_splits(pd.concat([log[log.step < 4], lists.assign(step=4)]), log.user).history()
    latest = history[history.day == history.groupby("user").day.transform("max")]
    assert latest.groupby("user").size().tolist() == [3] * 50


def test_an_own_holdout_keeps_the_calendar():
    class LastDay(shortlist.Holdout):
        def cut(self, history, number):
            time = history.events.time
            return shortlist.Fold.hiding(f"day {number}", history, time == time.max())

    tables, _ = before_the_last(chains())
    competition = Contest(rules(DAYS, "days = 1"), tables, {}).load(holdout=LastDay)
    track = competition.track("main")
    starts = [competition.folds(track).to_predict(n).history.window.start for n in (None, 0, 1)]
    assert np.array(starts).astype("datetime64[D]").astype(str).tolist() == [*dates([4, 3, 2])]


def test_the_blends_users_are_kept_from_the_rankers_for_all_their_targets(tmp_path):

    log = pd.concat([chains().assign(kind=kind) for kind in (0, 1)])
    events = f"{STEPS}; kind = 'kind'; kinds = {{ 0 = 'clicks', 1 = 'carts' }}"
    rows = [f"{user}_{kind}" for user in log.user.unique() for kind in ("clicks", "carts")]
    competition = loaded(
        rules(events, LAST, "k = 3; targets.clicks = {}; targets.carts = {}"), log, rows
    )
    job = Job(competition, Recipe(parse_settings({}, effort="quick")), Cache(tmp_path))
    track = competition.track("main")
    _, found = training_folds(job, track, competition.folds(track).to_predict(0), "seen")[0]
    for_blend = found.blend_fold.requests.users
    taught = [sample.pairs.users for sample in found.samples[1:]]
    assert len(for_blend) == 2 * len({*for_blend}) > 40
    assert {*for_blend}.isdisjoint(np.concatenate(taught))
