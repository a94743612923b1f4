"""Grades and `min_candidates`, from the competition file to every verb that scores."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.competition.errors import InputError
from tests.contests import CONTESTS, LOG, Contest, listing, rules


def by_pair(frame, column):
    return dict(zip(zip(frame["list"], frame.item, strict=True), frame[column], strict=True))


def with_cell(value):
    def change(table):
        return table.assign(grade=table.grade.astype(object).mask(table.index == 2, value))

    return lambda contest: contest.with_table("train.csv", change)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("graded", with_cell(-1), r"train.csv, row 4: grade '-1' isn't a grade"),
        ("graded", with_cell(1.5), r"train.csv, row 4: grade '1.5' isn't a grade"),
        ("graded", with_cell(31), r"row 4: grade '31' isn't a grade.*up to 30"),
        ("graded", with_cell("high"), r"train.csv, row 4: grade 'high' isn't a number"),
        ("graded", with_cell(None), r"train.csv, row 4: grade.* is missing"),
        (
            "graded",
            lambda c: c.with_table("train.csv", lambda table: table.assign(grade=0)),
            "train.csv: no row has a grade above 0 under grade",
        ),
        ("graded", lambda c: c.with_rules("['fit']", "['fit', 'grade']"), "is the label"),
        (
            "graded",
            lambda c: c.with_rules("k = 3", "k = 3\nmin_candidates = 5"),
            "longest list has 4",
        ),
        ("graded_kinds", lambda c: c.with_rules("view = 1", "veiw = 1"), "veiw"),
        ("graded_kinds", lambda c: c.with_rules("view = 1", "view = -1"), "grades.view"),
        (
            "graded_kinds",
            lambda c: c.with_rules("k = 2", "k = 2\nmin_candidates = 2"),
            "given lists",
        ),
    ],
)
def test_bad_grades_and_keys_are_refused_with_their_cause(name, spoil, message, tmp_path):
    with pytest.raises(InputError, match=message):
        shortlist.load(spoil(CONTESTS[name]()).write(tmp_path / "data"))


def test_the_labels_the_training_table_and_explain_show_the_files_grades(played):
    contest, run = played("graded")
    data, given = run.competition(), by_pair(contest.tables["train.csv"], "grade")
    labels = data.labels().rename(columns={data.labels().columns[0]: "list"})
    asked = {pair: grade for pair, grade in given.items() if pair[0] in {*labels["list"]}}
    assert by_pair(labels, "grade") == {pair: grade for pair, grade in asked.items() if grade}
    rows = shortlist.training_table(data, folds=1, effort="quick", out=run.out).fold(0)
    assert rows.label.value_counts().to_dict() == pd.Series(asked).value_counts().to_dict()
    row = labels["list"][0]
    shown = shortlist.explain(run, row, split="validation")
    assert shown.grade.tolist() == [given[row, item] for item in shown.item]


def test_score_and_the_run_agree_and_a_worse_order_of_true_items_scores_less(played):
    _, run = played("graded")
    data = run.competition()
    for truth in data, data.labels(weights=True):
        found = shortlist.score(run.validation(), truth, competition=data)
        assert found == pytest.approx(run.track("main").score.value)
    backwards = data.labels().assign(score=lambda table: -table.pop("grade"))
    expected = (1 + 3 / np.log2(3)) / (3 + 1 / np.log2(3))
    assert shortlist.score(backwards, data) == pytest.approx(expected)


def test_an_item_has_the_highest_grade_of_its_kinds_of_event():
    contest = CONTESTS["graded_kinds"]()
    labels = contest.load().labels()
    assert labels[labels.user == "u1"].set_index("item").grade.to_dict() == {"i1": 3, "i2": 1}
    assert "grade" not in contest.with_rules("1, purchase = 3", "0, purchase = 1").load().labels()


def test_the_fingerprint_of_the_labels_follows_their_grades():
    def stored(contest):
        data = contest.load()
        return data.validation(data.track("main"), 0).fingerprint

    contest = CONTESTS["graded_kinds"]()
    assert stored(contest) != stored(contest.with_rules("purchase = 3", "purchase = 2"))


def test_a_log_of_ratings_can_be_graded_by_them(tmp_path):
    user, item = np.indices((60, 10)).reshape(2, -1)
    log = pd.DataFrame({"user": user, "item": (user + item) % 30})
    log["stars"] = 1 + log.item % 5
    text = rules(
        f"{LOG}; grade = 'stars'", "take = 'random'; share = 0.2", "metric = 'ndcg'; k = 3"
    )
    data = Contest(text, {"train.csv": log, "sample.csv": listing("user", user, "1 2")}, {}).load()
    labels = data.labels()
    assert labels.grade.tolist() == (1 + labels.item % 5).tolist()
    assert shortlist.run(data, out=tmp_path, effort="quick").track("main").score.value > 0


def test_lists_whose_lowest_grade_is_1_are_ranked_too(tmp_path):
    contest = CONTESTS["graded"]().with_table("train.csv", lambda t: t.assign(grade=t.grade + 1))
    run = shortlist.run(contest.load(), out=tmp_path, effort="quick")
    assert contest.share_right(run.submission()) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "first"), [("ndcg", "lambdarank"), ("list-auc", "binary")])
def test_the_default_rankers_suit_the_metric_and_find_the_best_item(metric, first, tmp_path):
    contest = CONTESTS["graded"]().with_rules("'ndcg'", f"'{metric}'")
    run = shortlist.run(contest.load(), out=tmp_path)
    assert run.record.settings["rankers"] == [first, "listnet"]
    assert contest.share_right(run.submission()) > 0.9
    assert shortlist.explain(run, "r359").item.iloc[0] == contest.answer["r359"]


def test_a_blend_of_files_prefers_the_member_that_orders_the_grades(played, tmp_path):
    """Both members list the same true items first."""
    _, run = played("graded")
    data, test = run.competition(), run.predictions()
    right = data.labels().rename(columns={"grade": "score"})
    members = {"right": right, "wrong": right.assign(score=3 - right.score)}
    outside = [shortlist.Outside(test, table, name=name) for name, table in members.items()]
    blended = shortlist.blend(outside[::-1], competition=data, out=tmp_path)
    assert blended.track("main").score.value == pytest.approx(1)


def test_held_items_dont_carry_their_rows_grade():
    contest = CONTESTS["graded"]().with_rules("['fit']", "['fit']\nheld = 'owns'")
    for name in "train.csv", "test.csv":
        contest = contest.with_table(name, lambda table: table.assign(owns="base"))
    known = contest.load().history(0)
    assert known.grade.isna().tolist() == (known.item == "base").tolist()


def test_only_lists_of_min_candidates_are_scored(tmp_path):
    """The lists with odd numbers lose their two negatives."""
    contest = CONTESTS["graded"]().with_rules("k = 3", "k = 3\nmin_candidates = 3")
    for name in "train.csv", "test.csv":
        contest = contest.with_table(
            name, lambda t: t[(t.fit > 0) | (t["list"].str[1:].astype(int) % 2 == 0)]
        )
    data = shortlist.load(contest.write(tmp_path / "data"))
    assert {int(row[1:]) % 2 for row in data.labels().iloc[:, 0]} == {0}
    run = shortlist.run(data, out=tmp_path, effort="quick")
    assert contest.share_right(run.submission()) > 0.9  # the short lists are still submitted

    truth = contest.tables["test.csv"].rename(columns={"fit": "grade"})
    is_long = truth.groupby("list").item.transform("size") == 4
    wrong_if_short = truth.assign(score=truth.grade.where(is_long, -truth.grade))
    found = shortlist.score(wrong_if_short.drop(columns="grade"), truth, competition=data)
    assert (found, found.users) == (pytest.approx(1), is_long.sum() / 4)

    train = contest.tables["train.csv"][["list", "item", "grade"]]
    train.to_csv(tmp_path / "truth.csv", index=False)
    for options in {}, {"truth": tmp_path / "truth.csv"}:
        whole = shortlist.compare(run, run, **options).iloc[0]
        assert whole.users == run.track("main").validation_users
