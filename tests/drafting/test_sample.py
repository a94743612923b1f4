"""The sample settles what it can, and the rest is asked. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

from shortlist import init
from shortlist.competition.load import load_competition


@pytest.fixture
def choices(data):
    """By key, the values that each open question offers, as they are printed."""

    def ask():
        questions = init(data).questions.items()
        return {key: [line.split(":")[0].strip() for line in lines[1:]] for key, lines in questions}

    return ask


@pytest.mark.parametrize("heading", ["offer_id", "Offers", "top_offer_ids"])
def test_the_column_that_the_header_names_holds_the_items(log, save, drafted, heading):
    save("train.csv", {"user": log.user, "product": log.item % 40, "offer_id": log.item})
    save("sample_submission.csv", {"user": range(1, 201), heading: "1 2 3"})
    assert drafted()["events"]["item"] == "offer_id"


def test_the_header_is_heard_for_labelled_rows_too(log, save, drafted):
    rows = pd.DataFrame({"id": log.index, "size": log.stars})
    save("train.csv", rows.assign(product=log.item % 40, offer=log.item)[:2000])
    save("test.csv", rows[2000:])
    save("sample_submission.csv", {"id": rows.id[2000:], "offers": "1 2 3"})
    assert drafted()["events"]["item"] == "offer"


def test_users_and_items_are_not_swapped_against_the_header(log, save, drafted):
    save("train.csv", {"user": log.user, "job": log.item})
    save("sample_submission.csv", {"job": range(1, 151), "users": "1 2 3"})
    events = drafted()["events"]
    assert (events["user"], events["item"]) == ("job", "user")


@pytest.mark.parametrize("sorted_by", [["user", "session"], ["user", "position"], ["item"]])
def test_a_position_in_a_session_is_not_the_users_order(log, save, sample, choices, sorted_by):
    visits = log[["user", "item"]].assign(session=10 * log.user + (log.position > 7))
    visits["position"] = visits.groupby("session").cumcount() + 1
    save("train.csv", visits.sort_values(sorted_by, kind="stable"))
    sample()
    assert choices()["events.order"] == ['"session"', '"position"', "none (delete the line)"]


def test_the_answer_about_the_order_redrafts_the_holdout(log, save, sample, drafted):
    save("train.csv", log[["user", "item"]].assign(position=(log.position - 1) % 4))
    sample()
    assert drafted()["events"]["order"] == "???"
    draft = drafted("--answer", "events.order=none")
    assert ("order" in draft["events"], draft["holdout"]["take"]) == (False, "random")


def test_numbered_baskets_may_be_the_order(log, save, sample, drafted):
    opens = (log.position == 1) | (log.stars > 3)
    save("train.csv", log[["user", "item"]].assign(step=opens.groupby(log.user).cumsum()))
    sample()
    assert drafted()["events"]["order"] == "???"
    assert drafted("--answer", "events.order=step")["holdout"] == {"take": "last"}


@pytest.mark.parametrize("name", ["test/part_{}.csv", "b/{}.csv", "test_{}.csv"])
def test_chunks_of_test_sessions_are_not_merged_unasked(log, save, sample, data, name):
    events = log[["user", "item", "position"]]
    save("train/part_0.csv", events[log.user <= 150])
    for chunk in 0, 1:
        save(name.format(chunk), events[(log.user > 150) & (log.user % 2 == chunk)])
    sample(range(151, 201))
    assert init(data).file.suffix == ".py"


def test_a_test_folder_of_later_days_is_not_merged_unasked(log, save, sample, choices):
    events, month = log[["user", "item", "time"]], log.time.dt.month
    save("predict/train/a.csv", events[month < 3])
    save("predict/test/b.csv", events[month == 3])
    save("predict/test/c.csv", events[month == 4])
    sample(name="predict/sample_submission.csv")
    both = '["predict/test/b.csv", "predict/test/c.csv", "predict/train/a.csv"]'
    assert choices() == {"events.file": ['"predict/train/a.csv"', both]}


@pytest.mark.parametrize(("name", "ids"), [("search", "q{}"), ("search", "{}"), ("user", "{}")])
def test_numbers_in_both_files_are_not_taken_for_the_same_users(
    log, save, sample, choices, drafted, data, name, ids
):
    shown = pd.DataFrame({name: (log.user % 100).map(ids.format), "item": log.item})
    save("train.csv", shown.assign(clicked=(log.stars == 5) * 1)[log.user <= 100])
    save("test.csv", shown[log.user > 100])
    sample(shown[name].unique())
    assert choices() == {"events.user": ["none (delete the line)", f'"{name}"']}
    assert drafted("--answer", "events.user=none")["holdout"]["id"] == name
    loaded = load_competition(data)
    assert not set(loaded.log.user) & set(loaded.track("main").users)


def test_two_tables_of_users_and_items_are_a_question(log, save, sample, choices, drafted):
    tagged = log.loc[
        log.index[log.item < 100].repeat(1 + log.user[log.item < 100] % 5), ["user", "item"]
    ]
    save("labelled.csv", tagged.assign(word=np.arange(len(tagged)) % 50))
    save("heard.csv", log[["user", "item"]].assign(weight=log.seconds % 999))
    sample()
    assert choices()["events.file"] == ['"heard.csv"', '"labelled.csv"']
    events = drafted("--answer", "events.file=heard.csv")["events"]
    assert (events["file"], events["numbers"]) == ("heard.csv", ["weight"])


@pytest.mark.parametrize("as_rows", [False, True])
def test_lists_of_several_lengths_may_be_the_candidates(log, save, choices, drafted, data, as_rows):
    save("train.csv", log.loc[log.position < 8, ["user", "item"]])
    offered = log.loc[log.position > 8 + log.user % 3, ["user", "item"]].astype(str)
    lists = offered.groupby("user").item.agg(" ".join).reset_index()
    save("sample_submission.csv", offered if as_rows else lists)
    assert list(choices()) == ["tracks.main.candidates"]
    drafted("--answer", "tracks.main.candidates=sample_submission.csv")
    assert load_competition(data).track("main").candidates.lengths.sum() == len(offered)


@pytest.mark.parametrize("key", ["file", "user", "item"])
def test_an_answer_that_names_nothing_is_refused(cli, log, save, sample, data, key):
    save("train.csv", log[["user", "item"]])
    sample()
    outcome = cli("init", "--data", data, "--answer", f"events.{key}=nothing")
    assert (outcome.status, f"events.{key}=nothing" in outcome.err) == (2, True)


def test_capitals_part_the_words_of_a_samples_name(log, save, drafted):
    shown = log[["user", "item"]].assign(clicked=(log.position == 1).astype(int))
    save("train.csv", shown[:1800])
    save("test.csv", test := shown[1800:].drop(columns="clicked"))
    save("testOrderBenchmark.csv", test.set_axis(["SearchId", "PropertyId"], axis=1))
    draft = drafted()
    assert draft["tracks"]["main"]["users"] == "testOrderBenchmark.csv"
    assert draft["holdout"] == {"take": "rows", "test": "test.csv"}
