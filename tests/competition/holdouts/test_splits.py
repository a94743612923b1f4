from datetime import date

import pandas as pd
import pytest

from shortlist.competition.clocks import Window
from shortlist.competition.errors import InputError
from shortlist.competition.load import competition_from_frames

NEW_YEAR = 18_628  # 2021-01-01
EARLY = [("ann", "tea", "01 09:00"), ("bob", "jam", "03 09:00"), ("ann", "jam", "07 23:59")]
LATE = [
    ("ann", "tea", "08 00:00"),
    ("ann", "tea", "09 09:00"),
    ("ann", "bun", "09 09:00"),
    ("abe", "jam", "10 09:00"),
]
SPLITS = {
    "train": {"start": date(2021, 1, 1), "end": date(2021, 1, 7)},
    "validation": {"start": date(2021, 1, 8), "end": date(2021, 1, 10)},
    "test": {"start": date(2021, 1, 11), "end": date(2021, 1, 14)},
}


def shop(events=EARLY + LATE, splits=None, sample=("bob", "ann"), **track):
    rows = [(user, item, f"2021-01-{time}", item[0]) for user, item, time in events]
    frames = {
        "log.csv": pd.DataFrame(rows, columns=["user", "item", "time", "till"]),
        "items.csv": pd.DataFrame({"item": ["tea", "jam"], "aisle": ["drink", "food"]}),
        "aisles.csv": pd.DataFrame({"id": ["1", "2"], "name": ["drink", "food"]}),
        "sample.csv": pd.DataFrame({"user": list(sample), "items": "tea"}),
        "truth.csv": pd.DataFrame({"user": ["abe"], "items": "bun tea"}),
    }
    columns = {"user": "user", "item": "item", "time": "time", "categories": ["till"]}
    spec = {
        "events": {"file": "log.csv", **columns},
        "items": {"file": "items.csv", "id": "item", "categories": ["aisle"]},
        "groups": {"a": {"file": "aisles.csv", "id": "id", "name": "name", "category": "aisle"}},
        "tracks": {"next": {"users": "sample.csv", "k": 2, **track}},
    }
    cut = {"splits": splits} if splits else {"windows": {"days": 3}}
    return competition_from_frames(spec | cut, frames)


def window_of(competition, split):
    return competition.holdout().history_before(split).window


def pairs(history):
    users, items = history.users.ids[history.events.user], history.items.ids[history.events.item]
    return list(zip(users, items, strict=True))


def truth(competition):
    lists = competition.folds(competition.track("next")).truth()
    return lists and {user: sorted(ids) for user, ids in lists.to_dict().items()}


def test_validation_is_the_logs_last_calendar_days_and_test_the_days_after():
    assert window_of(shop(), "validation") == Window(NEW_YEAR + 7, NEW_YEAR + 10)
    assert window_of(shop(), "test") == Window(NEW_YEAR + 10, NEW_YEAR + 13)


def test_given_spans_include_their_last_day():
    assert window_of(shop(EARLY, SPLITS), "test") == Window(NEW_YEAR + 10, NEW_YEAR + 14)


def test_the_validation_pass_knows_no_event_or_id_of_its_window():
    history = shop().holdout().history_before("validation")
    assert pairs(history) == [("ann", "tea"), ("bob", "jam"), ("ann", "jam")]
    assert history.users.ids.tolist() == ["ann", "bob", ""]
    assert history.items.ids.tolist() == ["jam", "tea"]
    assert history.user_rows(pd.Index(["bob", "abe"])).tolist() == [1, 2]
    other = shop([*EARLY, ("al", "ale", "10 01:00")])
    assert other.holdout().history_before("validation").fingerprint == history.fingerprint


@pytest.mark.parametrize("split", ["validation", "test"])
def test_the_order_of_the_logs_rows_leaves_no_trace(split):
    backwards = shop((EARLY + LATE)[::-1])
    assert (
        backwards.holdout().history_before(split).fingerprint
        == shop().holdout().history_before(split).fingerprint
    )


def test_validation_files_join_the_history_of_the_submission_pass_alone():
    competition = shop(EARLY, SPLITS, validation="truth.csv")
    before, after = (
        competition.holdout().history_before("validation"),
        competition.holdout().history_before("test"),
    )
    assert pairs(before) == pairs(after)[:3] == [row[:2] for row in EARLY]
    assert sorted(pairs(after)[3:]) == [("abe", "bun"), ("abe", "tea")]
    assert len(after.events.between(NEW_YEAR + 7, NEW_YEAR + 10)) == 2
    assert after.events.categories["till"][3:].tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("track", "expected"),
    [
        ({}, {"abe": ["jam"], "ann": ["bun", "tea"]}),
        ({"audience": "seen"}, {"ann": ["bun", "tea"]}),
        ({"audience": "unseen"}, {"abe": ["jam"]}),
        ({"groups": "a"}, {"abe": ["2"], "ann": ["1"]}),
    ],
)
def test_the_truth_is_each_id_that_the_tracks_users_bought_in_the_window_once(track, expected):
    assert truth(shop(sample=["bob", "ann", "newcomer"], **track)) == expected


def test_there_is_no_truth_without_an_earlier_event_or_a_buyer_in_the_audience():
    assert truth(shop(LATE)) is None
    assert truth(shop(EARLY + LATE[-1:], audience="seen")) is None


def test_a_competitions_fingerprint_stays_what_stored_runs_hold():
    assert shop().fingerprint == "505c9cf1a012c88bdd8b2106e4a54f4f"
    given = shop(EARLY, SPLITS, validation="truth.csv")
    assert given.fingerprint == "8d683453d090cd64d1568351bc295181"


def test_the_fingerprint_follows_the_data_and_the_metric_but_not_the_slug():
    assert shop(EARLY + LATE[1:]).fingerprint != shop().fingerprint
    assert shop(skip_empty=True).fingerprint != shop().fingerprint
    assert shop(kaggle="slug").fingerprint == shop().fingerprint


def test_a_dated_log_that_runs_into_a_given_validation_span_is_refused():
    with pytest.raises(InputError, match="past the train split"):
        shop(EARLY + LATE, SPLITS, validation="truth.csv")


def test_the_last_inner_window_of_the_submission_pass_is_the_validation_pass():
    competition = shop([*EARLY, ("bob", "tea", "10 09:00")])
    folds = competition.folds(competition.track("next"))
    fold, validation = next(folds.training_folds(None)), folds.to_predict(0)
    assert fold.history.fingerprint == validation.history.fingerprint


def test_new_users_are_not_scored_if_the_test_has_none():
    assert truth(shop()) == {"ann": ["bun", "tea"]}
