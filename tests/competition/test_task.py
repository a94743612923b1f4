"""No validation label decides a rule that a track leaves unstated. All data is synthetic."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.contests import CONTESTS, dates

USERS, ITEMS = 2000, 12
EVENTS = {"file": "train", "user": "user", "item": "item"}


def folds_of(competition):
    return competition.folds(competition.track("main"))


@pytest.mark.parametrize("number", [0, 3])
def test_a_folds_own_repeats_dont_let_its_lists_repeat(number, tmp_path):
    contest = CONTESTS["amexpert"]()
    own = folds_of(contest.load()).to_predict(number).user_ids
    competition = contest.with_table(
        "train.csv", lambda t: t.assign(next=t.next.mask(t.customer.isin(own), "['base']"))
    ).load()
    folds = folds_of(competition)
    assert [folds.to_predict(n).task.repeats for n in range(5)] == [n != number for n in range(5)]
    assert not any(fold.task.repeats for fold in folds.training_folds(number))
    run = shortlist.run(competition, out=tmp_path, model="popularity", validate_only=True)
    listed = run.predictions(split="validation", fold=None).query("next == 'base'")
    assert {*listed.validation_fold} == {*range(5)} - {number}
    assert shortlist.check(run.validation(), competition, split="validation").empty


def task_for(log, pairs, cut, events=EVENTS):
    spec = {"events": events, "tracks": {"main": {"users": "sample", "metric": "logloss"}}} | cut
    competition = shortlist.from_frames(spec, {"train": log, "sample": pairs.assign(target=0.5)})
    return competition, folds_of(competition).task


def shopping(rng, first, last, active):
    """On each day that share of the users buy an item. The low numbers sell best."""
    day, user = np.nonzero(rng.random((last + 1 - first, USERS)) < active)
    item = (ITEMS * rng.random(len(day)) ** 3).astype(int)
    return pd.DataFrame({"user": user, "item": item, "day": dates(first + day)})


@pytest.mark.parametrize("validation", ["usual", "by everyone", "of the worst seller"])
@pytest.mark.parametrize("with_answers", [False, True])
def test_a_log_too_short_for_an_inner_fold_has_its_rules_from_the_history(validation, with_answers):
    rng = np.random.default_rng(0)
    history, test = shopping(rng, 0, 7, 0.08), shopping(rng, 15, 21, 0.08)
    hidden = shopping(rng, 8, 14, 1 if validation == "by everyone" else 0.08)
    if validation == "of the worst seller":
        hidden["item"] = ITEMS - 1
    turn = rng.random((USERS, ITEMS))
    turn[test.user, test.item] -= with_answers
    pairs = pd.DataFrame(
        {"user": np.arange(USERS).repeat(4), "item": turn.argsort()[:, :4].ravel()}
    )
    log, events = pd.concat([history, hidden]), EVENTS | {"time": "day"}
    competition, task = task_for(log, pairs, {"windows": {"days": 7}}, events)
    assert competition.holdout().nth_cut(1) is None
    assert (task.counts_inactive_users, task.lists_hold_answers) == (True, with_answers)


def test_hidden_pairs_dont_make_a_test_that_asks_about_owned_items():
    cut = {"holdout": {"take": "random", "share": 0.7}}
    every = pd.DataFrame({"user": np.arange(300).repeat(ITEMS), "item": np.tile(range(ITEMS), 300)})
    competition, _ = task_for(every, every, cut)
    known = competition.history(0).astype({"user": int, "item": int})
    hidden = every.drop(known.user * ITEMS + known.item)
    assert not task_for(every, hidden, cut)[1].owned_are_true
    assert task_for(every, every, cut)[1].owned_are_true
