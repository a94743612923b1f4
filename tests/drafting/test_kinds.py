"""Folders that aren't a plain log. The data is synthetic."""

import numpy as np
import pandas as pd
import pytest

from shortlist.competition.load import load_competition

FRUITS = np.array(["apple", "pear", "plum", "fig", "kiwi", "lime"])


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "key": [f"r{n}" for n in range(400)],
            "size": rng.integers(18, 70, 400),
            "shop": rng.choice(["north", "south", "west"], 400),
            "choice": rng.choice(FRUITS, 400),
        }
    )


@pytest.fixture
def split(save):
    """The last quarter of a table is the test, without some columns."""

    def write(table, *labels):
        cut = len(table) * 3 // 4
        save("a.csv", table[:cut])
        save("b.csv", table[cut:].drop(columns=list(labels)))
        return table[cut:]

    return write


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["spaces", "brackets", "rows", "columns", "pairs"])
def test_labelled_rows_are_drafted_beside_any_sample(rows, split, save, drafted, data, layout):
    keys = split(rows, "choice").key.to_numpy()
    samples = {
        "spaces": {"key": keys, "x": "apple pear fig"},
        "brackets": {"key": keys, "x": "['apple', 'pear', 'fig']"},
        "rows": {"key": keys.repeat(3), "x": np.tile(FRUITS[:3], 100)},
        "columns": {"key": keys, "x1": "apple", "x2": "pear", "x3": "fig"},
        "pairs": {"id": [f"{key} X {fruit}" for key in keys for fruit in FRUITS], "p": 0},
    }
    save("sample_submission.csv", samples[layout])
    draft = drafted()
    events = {"user": "key", "item": "choice", "numbers": ["size"], "categories": ["shop"]}
    assert draft["events"] == {"file": "a.csv", **events}
    assert draft["holdout"] == {"take": "rows", "test": "b.csv"}
    track = load_competition(data).track("main")
    assert (track.layout.name, track.spec.k) == (layout, None if layout == "pairs" else 3)


def test_rows_get_their_user_time_and_query(rows, save, sample, drafted):
    number = np.arange(400)
    searches = rows.assign(
        badge=[f"B{n % 70}" for n in number],
        when=pd.Timestamp("2024-01-01") + pd.to_timedelta(number // 4, "D"),
        words=[f"ripe {fruit} of farm {n % 30}" for n, fruit in enumerate(rows.choice)],
    )
    save("train.csv", searches[:300].drop(columns="key"))
    save("test.csv", searches[300:].drop(columns="choice"))
    sample(rows.key[300:], lists="")
    draft = drafted()
    found = [draft["events"][key] for key in ("user", "item", "time", "text")]
    assert (found, draft["holdout"]["id"]) == (["badge", "choice", "when", ["words"]], "key")


@pytest.mark.slow
def test_a_list_that_the_test_has_too_is_held(rows, split, sample, drafted):
    held = [str([str(FRUITS[n % 6]), str(FRUITS[(n + 1) % 6])]) for n in range(400)]
    sample(split(rows.assign(has=held), "choice").key, lists="fig")
    assert drafted()["events"]["held"] == "has"


@pytest.mark.slow
def test_two_columns_that_the_test_lacks_are_a_question(rows, split, sample, questions):
    sample(split(rows, "choice", "shop").key, lists="")
    assert list(questions()) == ["events.item"]


@pytest.mark.parametrize(("other", "taken"), [("not_liked", "liked"), ("shared", "???")])
def test_of_two_flags_only_a_denial_is_set_aside(log, split, sample, drafted, other, taken):
    flags = {other: log.stars == 1, "liked": log.stars == 5}
    shown = log[["user", "item"]].assign(**flags).astype(int)
    sample(split(shown, *flags).user.unique())
    draft = drafted()
    assert (draft["events"]["taken"], draft["holdout"]["take"]) == (taken, "rows")


@pytest.mark.slow
def test_labelled_pairs_get_a_probability_each(log, save, drafted, data):
    pairs = log[["user", "item"]].assign(target=log.stars // 4).sample(frac=1, random_state=0)
    save("train.csv", pairs[:2000])
    save("test.csv", pairs[2000:].drop(columns="target").assign(id=range(400)))
    save("sample_submission.csv", {"id": range(400), "target": 0})
    draft = drafted("--metric", "auc", "-k", "5")
    found = [draft["events"][key] for key in ("user", "item", "taken")]
    assert (found, draft["holdout"]["id"]) == (["user", "item", "target"], "id")
    assert load_competition(data).track("main").layout.of_pairs


@pytest.fixture
def wide(rows):
    has = np.random.default_rng(1).random((400, 6)) < 0.4
    has[:, 0] = True
    return pd.concat([rows.drop(columns="choice"), pd.DataFrame(has * 1, columns=FRUITS)], axis=1)


def test_a_column_for_each_item_is_the_log(wide, split, save, drafted):
    keys = split(wide.assign(member=wide["size"] % 2)).key
    pairs = [f"{key} X {fruit}" for key in keys for fruit in FRUITS]
    save("SampleSubmission.csv", {"key X fruit": pairs, "p": 0})
    draft = drafted("--metric", "logloss")
    assert draft["events"] == {"file": "a.csv", "user": "key", "item_columns": list(FRUITS)}
    assert draft["users"]["numbers"] == ["size", "member"]
    assert draft["holdout"] == {"take": "one", "test": "b.csv"}


@pytest.mark.slow
def test_columns_of_items_that_the_test_lacks_are_its_labels(wide, split, sample, drafted):
    sample(split(wide, *FRUITS).key, lists="pear fig")
    draft = drafted()
    assert (draft["events"]["item_columns"], draft["holdout"]["take"]) == (list(FRUITS), "rows")


@pytest.mark.slow
def test_a_masked_row_is_the_request_and_what_it_blanks_is_unused(log, save, sample, drafted):
    trips = log[["user", "time", "item"]].assign(land="L" + (log.item % 9).astype(str))
    test = trips[log.user > 150].copy()
    test.loc[log.position == 12, ["item", "land"]] = 0, ""
    save("train.csv", trips[log.user <= 150])
    save("test.csv", test)
    sample(range(151, 201))
    draft = drafted()
    assert (draft["holdout"]["masked"], "categories" in draft["events"]) == ("0", False)


@pytest.mark.slow
def test_a_fixed_cut_of_each_session_is_seen(log, save, drafted):
    steps = log[["user", "position", "item"]].assign(line=log.user.astype(str) + "_")
    steps["line"] += log.position.astype(str)
    hidden = (log.user > 150) & (log.position > 9)
    save("train.csv", steps[log.user <= 150])
    save("test.csv", steps[(log.user > 150) & ~hidden])
    save("sample_submission.csv", {"line": steps.line[hidden], "item": 101})
    draft = drafted()
    assert (draft["holdout"]["hide"], draft["tracks"]["main"]["k"]) == (3, 3)


@pytest.mark.slow
def test_a_table_of_users_that_the_log_repeats_is_no_test(log, save, sample, drafted):
    events = log[["user", "item", "position"]].assign(land="L" + (log.user % 5).astype(str))
    save("events.csv", events)
    save("people.csv", events[["user", "land"]].drop_duplicates())
    sample()
    draft = drafted()
    assert (draft["holdout"], draft["users"]["file"]) == ({"take": "last"}, "people.csv")


@pytest.mark.slow
def test_tables_that_only_share_a_columns_name_are_no_rows(log, save, sample, drafted):
    save("events.csv", log[["user", "item", "position"]])
    save("a.csv", {"user": range(1, 201), "land": ["x", "y"] * 100})
    save("b.csv", {"item": range(1, 301), "land": ["x", "y", "z"] * 100})
    sample(lists="101 102")
    assert drafted()["holdout"] == {"take": "last"}


@pytest.mark.slow
def test_rows_that_each_file_numbers_anew_have_no_user(rows, save, sample, drafted):
    rows = rows.assign(key=np.arange(400) % 300, day=np.arange(400) * 37 % 90)
    rows.loc[::2, "choice"] += " fig"
    save("train.csv", rows[:300])
    save("test.csv", rows[300:].drop(columns="choice"))
    sample(range(100), lists="fig")
    events = drafted()["events"]
    assert ("user" in events, events["list_separator"]) == (False, " ")
    assert events["numbers"] == ["size", "day"]


@pytest.mark.slow
def test_a_row_without_a_user_is_a_user_of_its_own(rows, split, sample, drafted, data):
    rows["user"] = [n % 20 if n % 10 else None for n in range(400)]
    sample(split(rows, "choice").key, lists="fig")
    assert drafted()["events"]["user"] == "user"
    users = pd.Series(load_competition(data).log.user)
    assert (len(users), users.nunique()) == (300, 18 + 30)


@pytest.mark.slow
def test_undated_events_of_the_test_users_are_their_history(log, save, sample, drafted):
    save("train.csv", log.loc[log.user <= 150, ["user", "item"]])
    save("test.csv", log.loc[log.user > 150, ["user", "item"]])
    sample(range(151, 201))
    draft = drafted()
    assert draft["events"]["file"] == ["test.csv", "train.csv"]
    assert "audience" not in draft["tracks"]["main"]


@pytest.mark.slow
def test_a_short_sample_lends_its_layout_to_the_list_of_users(log, save, sample, drafted, data):
    save("train.csv", log[["user", "item"]])
    save("test_users.csv", {"user": range(1, 201)})
    sample(range(1, 6), lists="[101, 102, 103]")
    drafted()
    track = load_competition(data).track("main")
    assert (len(track.rows), track.layout.name) == (200, "brackets")


def test_a_short_scale_that_the_test_lacks_holds_grades(log, split, sample, drafted):
    shown = log[["user", "item"]].assign(y=log.stars // 2)
    sample(split(shown, "y").user.unique())
    draft = drafted()
    assert (draft["events"]["grade"], draft["tracks"]["main"]["metric"]) == ("y", "ndcg")


def test_a_log_of_other_actions_is_not_the_training_rows(rows, split, save, sample, drafted):
    sample(split(rows[["key", "shop", "choice"]], "choice").key, lists="fig")
    save(
        "seen.csv",
        {"key": rows.key.repeat(2), "shop": ["north", "west"] * 400, "page": [*FRUITS[:4]] * 200},
    )
    assert drafted()["events"]["file"] == "a.csv"
