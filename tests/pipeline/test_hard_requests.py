"""Inputs on which validation could easily say something other than the test. All are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import shortlist
from shortlist.models.fields import Choices

FEW = {"sources": ["context"], "features": ["shown", "occasion"], "rankers": ["binary"]}
ROWS = {"take": "rows", "test": "test", "id": "id"}


def load(events, holdout, track, tables=None, **frames):
    spec = {
        "events": {"file": "train", "item": "item", **events},
        "holdout": holdout,
        "tracks": {"main": {"users": "sample", **track}},
    }
    return shortlist.from_frames(spec | (tables or {}), frames)


def labelled(events, train, test, **track):
    frames = {"test": test.drop(columns="item"), "sample": test[["id"]].assign(items="")}
    return load(events, ROWS, {"k": 1, **track}, train=train, **frames)


def test_f1_over_pairs_counts_the_false_ones_and_says_yes_to_the_likely(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(3000), "item": rng.integers(8, size=3000)})
    rows["sale"] = (rng.random(3000) < 0.2).astype(int)
    rows["taken"] = (rng.random(3000) < np.where(rows.sale, 0.75, 0.02)).astype(int)
    train, test = rows[:2400], rows[2400:]
    frames = {"test": test.drop(columns="taken"), "sample": test[["id"]].assign(taken=0)}
    events = {"taken": "taken", "numbers": ["sale"]}
    data = load(events, ROWS, {"metric": "f1"}, train=train, **frames)
    run = shortlist.run(data, settings=FEW, out=tmp_path)
    written = pd.read_csv(run.submission()).taken.to_numpy()
    assert (written == test.sale).mean() > 0.95
    assert run.scores["main"]["blend"] == pytest.approx(f1_score(test.taken, test.sale), abs=0.15)

    pairs = pd.DataFrame({"user": test.id, "item": test.item, "score": written})
    truth = {row.id: [row.item] * row.taken for row in test.itertuples()}
    found = shortlist.score(pairs, truth, metric="pair-f1")
    assert found == pytest.approx(f1_score(test.taken, written))


def test_owned_items_are_no_true_pairs_where_the_test_never_asks_about_them():
    rng = np.random.default_rng(0)
    items = np.array([rng.permutation(40)[:14] for _ in range(100)])
    train = pd.DataFrame({"user": np.repeat(range(100), 8), "item": items[:, :8].ravel()})
    sample = pd.DataFrame({"user": np.repeat(range(100), 6), "item": items[:, 8:].ravel()})
    holdout, track = {"take": "random", "share": 0.2}, {"metric": "auc"}
    data = load({"user": "user"}, holdout, track, train=train, sample=sample.assign(target=0.5))
    assert data.labels().merge(data.history(0)).empty


def test_a_column_that_differs_within_a_training_list_is_no_context():
    train = pd.DataFrame({"id": np.repeat(range(50), 4), "item": np.tile(range(4), 50)})
    train = train.assign(slot=train.item / 4, page=train.id % 3, taken=1 * (train.item == 0))
    test = pd.DataFrame({"id": np.repeat([90, 91], 2), "item": [0, 1] * 2, "slot": 0.5, "page": 1})
    sample = pd.DataFrame({"id": [90, 91], "items": ""})
    events = {"taken": "taken", "numbers": ["slot", "page"]}
    data = load(events, ROWS, {"k": 2}, train=train, test=test, sample=sample)
    assert list(data.track("main").context.numbers) == ["page"]


def test_what_a_user_holds_later_neither_bars_nor_gives_away_an_earlier_label(tmp_path):
    """Each user moves along a chain of items, and has a row for every move."""
    user, step = np.divmod(np.arange(360), 3)
    held = [" ".join(map(str, range(a, a + n + 1))) for a, n in zip(user % 5, step, strict=True)]
    rows = pd.DataFrame({"id": range(360), "user": user, "held": held, "item": user % 5 + step + 1})
    data = labelled({"user": "user", "held": "held"}, rows[:300], rows[300:])
    run = shortlist.run(data, model="context", out=tmp_path)
    assert run.scores["main"]["context"] > 0.95
    assert pd.read_csv(run.submission())["items"].tolist() == rows.item[300:].tolist()


def test_the_context_is_learned_from_the_kind_of_row_that_is_scored(tmp_path):
    shop, booked = np.arange(630) % 3, np.arange(630) % 7 == 0
    rows = pd.DataFrame({"id": range(630), "shop": shop, "item": np.where(booked, shop, 9)})
    rows["kind"] = np.where(booked, "booking", "click")
    test = rows[600:].drop(columns="kind")
    data = labelled({"kind": "kind", "categories": ["shop"]}, rows[:600], test, kind="booking")
    run = shortlist.run(data, model="context", out=tmp_path)
    assert pd.read_csv(run.submission())["items"].tolist() == test.shop.tolist()


def test_undated_choices_are_sampled_from_the_whole_of_a_file_sorted_by_label():
    rows = pd.DataFrame({"id": range(1000, 3000), "item": np.repeat(range(20), 100), "shop": 1})
    data = labelled({"categories": ["shop"]}, rows[1:], rows[:1])
    assert len(set(Choices.of(data.holdout().history, 400).item)) == 20


def test_a_period_of_sale_is_refused_where_the_test_has_no_days():
    frames = {
        "train": pd.DataFrame({"id": range(50), "item": np.arange(50) % 5}),
        "test": pd.DataFrame({"id": [70]}),
        "items": pd.DataFrame({"item": range(5), "since": "2024-01-01"}),
        "sample": pd.DataFrame({"id": [70], "items": ""}),
    }
    items = {"items": {"file": "items", "id": "item", "on_sale_from": "since"}}
    with pytest.raises(shortlist.InputError, match="span of days"):
        load({}, ROWS, {"k": 1}, items, **frames)


def test_a_column_that_is_both_a_number_and_a_category_tells_its_codes_apart(tmp_path):
    """As a number, it has ranges that each hold many codes."""
    code = np.random.default_rng(0).integers(100, size=1600)
    rows = pd.DataFrame({"id": range(1600), "code": code, "item": code % 7})
    data = labelled({"numbers": ["code"], "categories": ["code"]}, rows[:1500], rows[1500:])
    run = shortlist.run(data, model="context", out=tmp_path)
    assert pd.read_csv(run.submission())["items"].tolist() == rows.item[1500:].tolist()


def test_a_runs_list_auc_is_over_whole_lists_of_both_classes(tmp_path):
    """Every third list is all true, and the lists of the others are longer than any `k`."""
    rng, lists = np.random.default_rng(0), []
    for number in range(36):
        size = 1100 if number % 3 else 2
        taken = (rng.random(size) < 0.1) | (size == 2)
        lists.append(pd.DataFrame({"id": number, "item": range(size), "taken": 1 * taken}))
    train, test = pd.concat(lists[:33]), pd.concat(lists[33:]).drop(columns="taken")
    sample = pd.DataFrame({"id": [33, 34, 35], "items": "0 1"})
    data = load({"taken": "taken"}, ROWS, {"metric": "auc"}, train=train, test=test, sample=sample)
    run = shortlist.run(data, model="popularity", out=tmp_path)
    listed = run.predictions(split="validation", fold=None).astype({"id": int}).merge(train)
    expected = [
        roc_auc_score(rows.taken, -rows["rank"])
        for _, rows in listed.groupby("id")
        if len(rows) > 2
    ]
    assert set(listed.groupby("id").size()) == {2, 1100}
    assert run.scores["main"]["popularity"] == pytest.approx(np.mean(expected))
    assert shortlist.score(run.validation(), data) == pytest.approx(np.mean(expected))


def dated_rows():
    """Twenty requests a day: 60 days to train on, and 7 to predict."""
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1340) // 20, "D")
    rows = pd.DataFrame({"id": range(1340), "item": np.arange(1340) % 9, "day": days})
    return rows[:1200].copy(), rows[1200:]


def test_the_fold_before_a_later_test_has_as_many_days():
    assert len(labelled({"time": "day"}, *dated_rows()).labels()) == 7 * 20


@pytest.mark.parametrize("date", ["2024-03-06", "2042-02-01"], ids=["in the test", "past it"])
def test_a_stray_late_date_is_refused_as_it_would_shrink_the_fold(date):
    train, test = dated_rows()
    train.loc[5, "day"] = pd.Timestamp(date)
    with pytest.raises(shortlist.InputError, match=f"ends on 2024-02-29. From then to {date}"):
        labelled({"time": "day"}, train, test).labels()


@pytest.mark.parametrize("events", [{}, {"user": "user", "held": "held"}], ids=["none", "held"])
def test_files_of_one_name_in_two_folders_share_no_made_up_user(events):
    rows = pd.DataFrame({"id": range(60), "user": 1, "held": "7", "item": np.arange(60) % 5})
    files = {"train/x": rows, "test/x": rows[:20].drop(columns="item"), "sample": rows[["id"]][:20]}
    data = load({"file": "train/x", **events}, ROWS | {"test": "test/x"}, {"k": 1}, **files)
    assert len(users := {*data.track("main").users}) == 20
    assert users.isdisjoint(data.log.user.categories)


def test_files_of_one_name_in_two_folders_share_no_made_up_request():
    rows = pd.DataFrame({"item": np.arange(30) % 5})
    test = pd.DataFrame({"id": range(5)})
    files = {"a/x": rows, "b/x": rows, "test": test, "sample": test}
    log = load({"file": ["a/x", "b/x"]}, ROWS, {"k": 1}, **files).log
    assert len(log.request.categories) == len(log.user.categories) == 60
