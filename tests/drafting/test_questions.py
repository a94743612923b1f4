import errno

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition


@pytest.fixture
def steps(log, sample):
    sample()
    return log[["user", "item", "position"]]


@pytest.fixture
def days_ago(log, save, sample):
    save("train.csv", log[["user", "item"]].assign(days_ago=7 * (13 - log.position)))
    sample()


def test_a_question_is_refused_until_it_is_answered_in_the_file(cli, days_ago, data):
    assert "--answer events.backwards=CHOICE" in cli("init", "--data", data).out
    outcome = cli("track", "all", "--data", data)
    assert (outcome.status, "events.backwards: an open question" in outcome.err) == (2, True)
    file = data / "competition.toml"
    assert "#   true: earlier" in file.read_text()
    file.write_text(file.read_text().replace('"???"', "true"))
    time = load_competition(data).log.time
    assert time[11] - time[0] == 77


def test_an_answer_replaces_an_unanswered_draft_but_no_edited_one(cli, days_ago, drafted, data):
    drafted()
    file, answer = data / "competition.toml", ["--answer", "events.backwards=true"]
    original = file.read_text()
    file.write_text(original.replace("k = 5", "k = 6"))
    assert "exists already" in cli("init", "--data", data, *answer).err
    file.write_text(original)
    assert drafted(*answer)["events"]["backwards"] is True
    assert "exists already" in cli("init", "--data", data, *answer).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--answer", "events.backwards=maybe"], "the choices are true, false"),
        (["--answer", "event.backwards=true"], "no such key"),
        (["--answer", "backwards"], "KEY=VALUE"),
        (["--metric", "mapp"], "no metric 'mapp'"),
    ],
)
def test_a_wrong_answer_writes_nothing(cli, days_ago, data, options, message):
    outcome = cli("init", "--data", data, *options)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert not list(data.glob("*.toml"))


@pytest.mark.slow
def test_the_rules_can_be_given_and_are_then_not_flagged(log, save, sample, drafted, data):
    save("train.csv", log[["user", "item", "time"]])
    sample()
    draft = drafted("--metric", "NDCG", "-k", "4", "--days", "20")
    track = draft["tracks"]["main"]
    assert (draft["windows"], track["metric"], track["k"]) == ({"days": 20}, "ndcg", 4)
    assert "CHECK" not in (data / "competition.toml").read_text()


@pytest.mark.slow
def test_days_need_dates(cli, steps, save, data):
    save("train.csv", steps)
    assert "--days needs dates" in cli("init", "--data", data, "--days", "7").err


def test_a_full_disk_leaves_no_file(cli, log, save, data, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save("train.csv", log[["user", "item"]])
    monkeypatch.setattr("shortlist.competition.atomic._RoomMakingFile.write", no_room)
    assert cli("init", "--data", data).status != 0
    assert list(data.iterdir()) == [data / "train.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recency", "n"])
def test_steps_that_may_count_backwards_are_a_question(steps, save, questions, name):
    named = name == "recency"  # or else the numbers fall from row to row
    save("train.csv", steps[:: 1 if named else -1].rename(columns={"position": name}))
    assert list(questions()) == ["events.backwards"]


def test_rows_in_a_telling_order_are_a_question(log, save, sample, drafted, data):
    walk = (log.user * 7 + log.position * 3) % 50
    save("train.csv", {"user": log.user, "item": walk})
    sample()
    assert drafted()["holdout"] == {"take": "???"}
    assert drafted("--answer", "holdout.take=last")["events"]["order"] == "#row"
    assert load_competition(data).spec.take == "last"


@pytest.mark.slow
def test_rows_sorted_by_item_have_no_order(log, save, sample, drafted):
    save("train.csv", log[["user", "item"]].sort_values(["user", "item"]))
    sample()
    assert drafted()["holdout"]["take"] == "random"


@pytest.mark.slow
def test_a_test_file_that_may_be_history_is_a_question(steps, save, questions, drafted, data):
    late = steps.user + 10 * steps.position > 200
    save("train.csv", steps[~late])
    save("test.csv", steps[late])
    assert '["test.csv", "train.csv"]' in questions()["events.file"]
    drafted("--answer", 'events.file=["test.csv", "train.csv"]')
    assert len(load_competition(data).log) == 2400


@pytest.mark.slow
def test_two_files_of_the_test_sessions_are_a_question(steps, save, sample, questions):
    save("train.csv", steps[steps.user <= 150])
    save("test_a.csv", steps[steps.user > 150])
    save("test_b.csv", steps[(steps.user > 150) & (steps.position < 3)])
    sample(range(151, 201))
    assert list(questions()) == ["holdout.test"]


@pytest.mark.slow
def test_files_of_the_same_users_and_days_can_be_kinds_of_event(steps, save, drafted, data):
    save("plays.csv", steps)
    save("skips.csv", steps.assign(item=301 - steps.item)[:2000])
    assert drafted()["events"]["file"] == "???"
    both = ["--answer", 'events.file=["plays.csv", "skips.csv"]']
    drafted(*both, "--answer", "events.kind=#file", "--answer", "tracks.main.kind=plays")
    assert pd.Series(load_competition(data).log.kind).value_counts()["skips"] == 2000


def test_a_count_with_zeros_drops_no_row(log, steps, save, drafted, data):
    save("train.csv", steps.assign(helpful_count=log.stars // 4 * log.stars))
    assert drafted()["events"]["numbers"] == ["helpful_count"]
    assert len(load_competition(data).log) == 2400


@pytest.mark.slow
def test_a_quantity_that_would_drop_many_rows_is_a_question(log, steps, save, questions):
    save("train.csv", steps.assign(units=log.stars - 2))
    assert list(questions()) == ["events.quantity"]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "taken"), [("clicked", "clicked"), ("z", "???")])
def test_a_flag_that_differs_within_steps_may_say_what_was_taken(steps, save, drafted, name, taken):
    shown = steps.assign(position=(steps.position + 2) // 3)
    save("train.csv", shown.assign(**{name: np.where(steps.position % 3, "no", "yes")}))
    assert drafted()["events"]["taken"] == taken


@pytest.mark.slow
def test_which_kind_is_scored_is_a_question(log, steps, save, questions):
    save("train.csv", steps.assign(event=np.where(log.stars > 3, "purchase", "view")))
    assert '"purchase"' in questions()["tracks.main.kind"]


def test_a_column_that_matches_the_logs_counts_is_a_question(steps, save, drafted):
    sales = steps.item.value_counts().rename("n").reset_index()
    save("train.csv", steps)
    save("items.csv", sales.assign(n=sales.n + sales.item % 2, weight=sales.item % 7))
    assert drafted()["items"]["numbers"] == "???"
    assert drafted("--answer", 'items.numbers=["weight"]')["items"]["numbers"] == ["weight"]


def test_an_unused_table_stops_every_command_until_it_is_answered(steps, save, drafted, data):
    save("train.csv", steps)
    save("calls.csv", {"city": ["Oslo", "Rome"], "calls": [3000, 4000]})
    assert drafted()["also_read"] == "???"
    with pytest.raises(InputError, match="also_read: an open question"):
        load_competition(data)
    assert "also_read" not in drafted("--answer", "also_read=none")


@pytest.mark.slow
def test_a_benchmark_is_not_the_log(log, save, sample, drafted):
    save("seen.csv", log[["user", "item"]][::4])
    sample()
    lists = log.item.astype(str).groupby(log.user).agg(" ".join)
    sample(name="popular_benchmark.csv", lists=lists.to_numpy())
    draft = drafted()
    assert (draft["events"]["file"], "also_read" in draft) == ("seen.csv", False)


@pytest.mark.slow
def test_two_columns_that_fit_as_items_are_a_question(log, save, sample, questions):
    save("train.csv", {"user": log.user, "a": log.item, "b": log.seconds % 280})
    sample()
    assert list(questions()) == ["events.item"]


def test_a_column_of_the_logs_mean_ratings_is_a_question(log, save, sample, questions):
    rated = log[["user", "item", "time"]].assign(rating=1 + (log.user + log.item**2) % 5)
    save("train.csv", rated)
    means = rated.groupby("item").rating.mean().round(2)
    save("items.csv", {"item": means.index, "stars": means, "size": means.index * 37 % 101})
    sample()
    (question,) = questions().values()
    assert '["size"]: no' in question
