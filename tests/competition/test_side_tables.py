"""Side tables: what they add to users and items, where a fold cuts them, and who reads them."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.features.aggregates import Aggregates
from shortlist.features.feature import Pairs
from tests.news import HOUR, TEST_START, competition_of, frames_of

DAY = pd.Timestamp("2024-01-01")
EVENTS = {"file": "log", "user": "user", "item": "item"}
RANDOM = {"holdout": {"take": "random", "share": 0.2}}
LOG = pd.DataFrame({"user": [*"aabbc"], "item": [*"xyxzy"]})
ITEMS = {"file": "items", "id": "item", "categories": ["firm"]}
FIRMS = pd.DataFrame({"item": [*"xyz"], "firm": ["acme", "acme", "bolt"]})


def days(*numbers):
    return DAY + pd.to_timedelta(np.ravel(numbers), "D")


def load(table, rows, log=LOG, rules=RANDOM, frames=None, **events):
    keys = {
        "events": EVENTS | events,
        "tables": {"extra": {"file": "extra", **table}},
        "tracks": {"main": {"users": "sample", "k": 3}},
    }
    sample = pd.DataFrame({"user": log.user.unique(), "items": ""})
    given = {"log": log, "extra": pd.DataFrame(rows), "sample": sample, "items": FIRMS}
    return shortlist.from_frames(keys | rules, given | (frames or {}))


def values_of(entities, name):
    category = entities.categories[name]
    rows = category.members.toarray() > 0
    return {id_: [*category.values[row]] for id_, row in zip(entities.ids, rows, strict=True)}


def features(competition, users, items):
    history = competition.holdout().history
    pairs = Pairs.of_all(
        history.user_rows(pd.Index([*users])), history.items.ids.get_indexer([*items])
    )
    return {n: c.tolist() for n, c in Aggregates().fit(history).columns(pairs).items()}


def test_a_users_rows_give_every_value_the_sum_and_the_count():
    rows = {"who": [*"aab"], "skill": ["sql;go", "go", "c"], "years": [1, 2.5, np.nan]}
    table = {"user": "who", "categories": ["skill"], "numbers": ["years"], "list_separator": ";"}
    users = load(table, rows).users
    assert values_of(users, "skill") == {"a": ["go", "sql"], "b": ["c"]}
    np.testing.assert_array_equal(users.numbers["years"], [3.5, np.nan])
    assert users.numbers["extra"].tolist() == [2, 1]


def test_a_cell_that_holds_a_list_gives_each_of_its_values():
    rows = {"who": [*"aab"], "skill": [["sql", "go"], ["go"], []]}
    competition = load({"user": "who", "categories": ["skill"]}, rows)
    assert values_of(competition.users, "skill") == {"a": ["go", "sql"], "b": []}
    assert ["sql", "go"] in competition.history(table="extra").skill.tolist()


def test_a_table_keyed_by_a_category_describes_every_item_in_it():
    rows = {"name": ["acme", "acme", "other"], "staff": [3, 4, 9], "city": ["Oslo", "Rome", "Bern"]}
    table = {"item": "name", "item_category": "firm", "numbers": ["staff"], "text": ["city"]}
    items = load(table, rows, rules=RANDOM | {"items": ITEMS}).items
    np.testing.assert_array_equal(items.numbers["staff"], [7, 7, np.nan])
    assert items.text["city"].tolist() == ["Oslo\nRome", "Oslo\nRome", ""]


def test_a_column_whose_name_is_taken_gets_its_tables_name():
    table = {"item": "item", "categories": ["firm"]}
    items = load(table, {"item": ["x"], "firm": ["new"]}, rules=RANDOM | {"items": ITEMS}).items
    assert values_of(items, "firm")["x"] == ["acme"]
    assert values_of(items, "extra_firm")["x"] == ["new"]


def test_a_table_of_pairs_counts_and_averages_each_pairs_rows():
    rows = {"user": [*"aaac"], "item": [*"zzxq"], "stars": [1, 4, np.nan, 5]}
    competition = load({"user": "user", "item": "item", "numbers": ["stars"]}, rows)
    found = features(competition, "a", "xyz")
    assert found["side_extra_user_item_count"] == [1, 0, 2]
    assert found["side_extra_user_count"] == [3, 3, 3]
    np.testing.assert_array_equal(found["side_extra_user_item_stars_mean"], [np.nan, np.nan, 2.5])


def test_a_table_of_users_and_a_category_reaches_each_item_in_it():
    table = {"user": "user", "item": "follows", "item_category": "firm"}
    competition = load(table, {"user": ["b"], "follows": ["acme"]}, rules=RANDOM | {"items": ITEMS})
    assert features(competition, "ab", "xyz")["side_extra_user_item_count"] == [0, 0, 0, 1, 1, 0]


VIEWS = {"user": "user", "time": "at", "categories": ["page"]}
DAILY = pd.DataFrame({"user": "a", "item": [*"xyzxyz"], "at": days(range(6))})


def views(*numbers):
    return {"user": "a", "at": days(numbers), "page": [f"p{n}" for n in numbers]}


def pages(competition, fold):
    """As a function is handed them, which must agree with the user's own columns."""
    holdout = competition.holdout()
    history = holdout.history if fold is None else holdout.nth_cut(fold).history
    seen = competition.history(fold, table="extra").page.tolist()
    assert sorted({*seen}) == history.users.categories["page"].values.tolist()
    return seen


def test_windows_cut_a_table_where_they_cut_the_log():
    competition = load(VIEWS, views(1, 3, 4, 5), DAILY, {"windows": {"days": 2}}, time="at")
    assert [pages(competition, fold) for fold in (None, 0, 1)] == [
        ["p1", "p3", "p4", "p5"],
        ["p1", "p3"],
        ["p1"],
    ]


def test_a_table_that_runs_a_day_into_the_test_runs_as_far_into_a_fold():
    competition = load(VIEWS, views(3, 5, 6, 7), DAILY, {"windows": {"days": 2}}, time="at")
    assert pages(competition, None) == ["p3", "p5", "p6", "p7"]
    assert pages(competition, 0) == ["p3", "p5"]


def test_a_users_rows_end_at_their_own_hidden_step():
    competition = load(VIEWS, views(3, 4, 5, 6), DAILY, {"holdout": {"take": "last"}}, time="at")
    assert [pages(competition, fold) for fold in (None, 0, 1)] == [
        ["p3", "p4", "p5", "p6"],
        ["p3", "p4"],
        ["p3"],
    ]


def test_a_random_split_leaves_a_table_whole():
    log = pd.DataFrame({"user": "a", "item": range(30), "at": days(range(30))})
    assert pages(load(VIEWS, views(1, 40), log, time="at"), 0) == ["p1", "p40"]


def test_rows_after_a_labelled_request_are_hidden_if_the_test_has_none():
    users = [f"u{n}" for n in range(60)]
    rows = pd.DataFrame({"user": users, "item": [*"xyz"] * 20, "at": DAY})
    train, test = rows[:40], rows[40:].drop(columns="item")
    before = pd.DataFrame({"user": users, "at": days(-1)[0], "page": "home"})
    after = train.assign(at=days(1)[0], page=train.item).drop(columns="item")
    frames = {"test": test, "sample": test[["user"]].assign(items="")}
    rules = {"holdout": {"take": "rows", "test": "test"}}
    competition = load(VIEWS, pd.concat([before, after]), train, rules, frames, time="at")
    assert pages(competition, None) == pages(competition, 0) == ["home"] * 60


def test_rows_with_held_items_get_the_side_rows_of_the_user_that_they_name():
    rows = pd.DataFrame({"id": range(4), "user": [*"abab"], "had": "z", "item": [*"xyxy"]})
    test = rows[2:].drop(columns="item")
    frames = {"test": test, "sample": test[["id"]].assign(items="")}
    rules = {"holdout": {"take": "rows", "test": "test", "id": "id"}}
    table, pages = {"user": "user", "categories": ["page"]}, {"user": ["a"], "page": ["home"]}
    users = load(table, pages, rows[:2], rules, frames, held="had").holdout().history.users
    found = {id_: own for id_, own in values_of(users, "page").items() if " @ " in id_}
    assert sorted((id_[0], own) for id_, own in found.items()) == [
        ("a", ["home"]),
        ("a", ["home"]),
        ("b", []),
        ("b", []),
    ]


def test_a_table_of_short_lived_items_is_read_until_each_request():
    """Most items' rows end long before the test, but the table goes on through it."""
    frames, _ = frames_of("rows")
    views = frames["views"]
    competition = competition_of("rows", frames, views_by=["item"])
    holdout = competition.holdout()
    assert len(holdout.history.side_tables["views"].rows) == len(views)
    cut = holdout.nth_cut(0)
    assert cut.history.side_tables["views"].rows.time.max() > np.median(cut.hidden.time)


def test_a_table_that_ends_before_the_tests_first_request_doesnt_run_into_a_fold():
    frames, _ = frames_of("rows")
    train, views = frames["train"], frames["views"]
    frames["train"] = train[train.time < TEST_START - 24 * HOUR]
    frames["views"] = views[views.time < TEST_START]
    history = competition_of("rows", frames, views_by=["item"]).holdout().nth_cut(0).history
    assert history.side_tables["views"].rows.time.max() < history.end


@pytest.mark.parametrize("allowed", [False, True])
def test_a_fold_lacks_the_side_rows_after_a_prefix_if_the_test_does(allowed):
    """A view comes just before each click, so the one after a prefix would give its answer away."""
    frames, _ = frames_of("sessions")
    views = frames["views"]
    frames["views"] = views[
        ~(views.time >= views.user.map(frames["test"].groupby("user").time.max()))
    ]
    history = (
        competition_of("sessions", frames, learn_from_test=allowed).holdout().nth_cut(0).history
    )
    prefixes, rows = (
        history.events.take(slice(-history.prefix_events, None)),
        history.side_tables["views"].rows,
    )
    ends = pd.Series(prefixes.time).groupby(history.users.ids[prefixes.user].to_numpy()).max()
    latest = pd.Series(rows.time).groupby(np.asarray(rows.user)).max()
    assert (latest[ends.index] < ends).all()


def test_a_function_is_handed_the_folds_tables(tmp_path):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(40, size=900), "item": rng.integers(15, size=900)})
    log["at"] = days(rng.integers(30, size=900))
    table, latest = {"user": "who", "item": "what", "time": "at"}, []
    extra = log.rename(columns={"user": "who", "item": "what"})
    competition = load(table, extra, log, {"windows": {"days": 5}}, time="at")

    def viewed(history, tables, cutoff):
        rows = tables["extra"]
        latest.append((rows["at"].max(), cutoff, rows.who.dtype == history.user.dtype))
        return rows.groupby(["who", "what"]).size().rename_axis(["user", "item"])

    run = shortlist.run(competition, effort="quick", features=[viewed], out=tmp_path)
    assert "side_extra_user_item_count" in run.record.tracks["main"].meanings
    assert len({cutoff for _, cutoff, _ in latest}) > 2
    assert all(last < cutoff and same_type for last, cutoff, same_type in latest)


def test_a_function_sees_the_columns_of_each_shown_candidate(tmp_path):
    rng = np.random.default_rng(0)
    shown = pd.DataFrame({"page": np.arange(1200) // 4, "item": np.arange(1200) % 4})
    shown = shown.assign(price=shown.page + shown.item / 4, clicked=rng.integers(2, size=1200))
    train, test = shown[:1000], shown[1000:].drop(columns="clicked")
    keys = {
        "events": {"file": "train", "item": "item", "taken": "clicked", "numbers": ["price"]},
        "holdout": {"take": "rows", "test": "test", "id": "page"},
        "tracks": {"main": {"users": "sample", "k": 4}},
    }
    frames = {"train": train, "test": test, "sample": test[["page"]][::4].assign(items="")}
    right = []

    def cents(history, candidates):
        known = candidates.dropna(subset="price")
        right.extend(known.price % 1 == known.item / 4)
        return candidates.price % 1

    competition = shortlist.from_frames(keys, frames)
    shortlist.run(competition, effort="quick", features=[cents], out=tmp_path)
    assert {*right} == {True}


def test_sessions_refuse_a_table_of_pairs_that_cant_be_cut():
    rules = {"holdout": {"take": "session", "test": "log"}}
    with pytest.raises(shortlist.InputError, match=r"tables\.extra: needs `time`"):
        load({"user": "user", "item": "item"}, LOG, DAILY, rules, time="at")


def test_a_stored_files_parts_and_features_are_side_tables():
    frames = {"log": LOG, "items": FIRMS, "tags": pd.DataFrame({"id": [*"ab"], "tag": [*"pq"]})}
    frames["pages"] = pd.DataFrame({"id": [*"xxy"], "words": [1, 2, 5]})
    old = {
        "items": ITEMS | {"parts": {"file": "pages", "id": "id", "numbers": ["words"]}},
        "users": {"features": [{"file": "tags", "id": "id", "feature": "tag"}]},
    }
    competition = shortlist.from_frames({"events": EVENTS} | old, frames)
    assert [*competition.side_tables] == ["tags", "parts"]
    assert values_of(competition.users, "tags") == {"a": ["p"], "b": ["q"]}
    assert competition.items.numbers["parts"].tolist() == [2, 1, 0]
    np.testing.assert_array_equal(competition.items.numbers["words"], [3, 5, np.nan])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "tables.extra: needs `user`, `item` or both"),
        ({"user": "nobody"}, "extra.*nobody"),
        ({"user": "n"}, "extra: none of its ids, such as '1', is among those of log"),
        ({"user": "who", "time": "n", "time_unit": "days"}, "extra, row .*: n is missing"),
        ({"item": "who", "item_category": "form"}, "item_category = 'form' isn't among.*'firm'"),
        ({"item": "who", "item_category": "firm"}, "no who, such as 'a', is among the items' firm"),
        ({"user": "user", "file": "log"}, "tables.extra.file holds the events"),
        ({"user": "who", "item": "n", "friend": "m"}, "`friend` goes with a `user` column"),
    ],
)
def test_a_bad_table_is_named_with_its_column_and_the_cause(table, message):
    rows = {"who": [*"ab"], "n": [1, None if "time" in table else 2]}
    with pytest.raises(shortlist.InputError, match=message):
        load(table, rows, rules=RANDOM | {"items": ITEMS})


@pytest.mark.parametrize(
    ("keys", "more", "listed"),
    [({}, {}, True), ({"time": "at"}, {}, False), ({}, {"items": ITEMS}, False)],
)
def test_a_table_of_pairs_without_times_lists_its_items_if_no_file_does(keys, more, listed):
    tags = pd.DataFrame({"user": [*"ab"], "item": ["x", "unsold"], "at": "2020-01-01"})
    tables = {"tags": {"file": "tags", "user": "user", "item": "item", **keys}}
    frames = {"log": LOG, "tags": tags} | dict.fromkeys(more, FIRMS)
    competition = shortlist.from_frames({"events": EVENTS, "tables": tables} | more, frames)
    assert ("unsold" in competition.items.ids) == listed
