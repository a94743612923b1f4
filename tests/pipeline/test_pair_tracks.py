"""Tracks whose samples ask for a number for each pair, from the run to the report.

In this synthetic log, odd items are mostly taken when they are shown, and even ones seldom.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import shortlist
from shortlist.competition.errors import InputError

SMALL = {"sources": ["item-knn"], "ranker": {"trees": 20, "min_leaf": 10, "learning_rate": 0.3}}
SPEC = """
events = {{ file = "train.csv", user = "user", item = "item", taken = "target" }}
holdout = {{ take = "rows", test = "test.csv" {} }}
tracks.main = {{ users = "sample.csv", metric = "{}" }}
"""


def shown(folder, metric, form):
    """The competition, and the test's rows with their labels."""
    random = np.random.default_rng(0)
    user, item = np.divmod(random.permutation(150 * 12)[:1500], 12)
    taken = random.random(len(user)) < np.where(item % 2, 0.9, 0.1)
    rows = pd.DataFrame({"id": 1000 + np.arange(len(user)), "user": user, "item": item})
    rows["target"] = taken.astype(int)
    train, test = rows[user < 110], rows[user >= 110]
    samples = {
        "ids": test[["id"]].assign(target=0.5),
        "pairs": pd.DataFrame({"U X I": test.user.astype(str) + " X " + test.item.astype(str)}),
        "lists": pd.DataFrame({"user": test.user.unique(), "items": "[0, 1]"}),
    }
    samples["pairs"]["target"] = 0
    tables = {"train": train, "test": test.drop(columns="target"), "sample": samples[form]}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    by_row = ', id = "id"' if form == "ids" else ""
    (folder / "competition.toml").write_text(SPEC.format(by_row, metric))
    return shortlist.load(folder), test


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    data, test = shown(folder := tmp_path_factory.mktemp("pairs"), "logloss", "pairs")
    options = {"out": folder / "out", "effort": "quick"}
    good = shortlist.run(data, settings=SMALL, **options)
    flat = good.predictions(split="validation").assign(score=0.5)
    outside = shortlist.Outside(good.predictions().assign(score=0.5), flat)
    return data, test, good, shortlist.submit(outside, data, out=good.out)


def test_the_file_has_the_samples_pairs_in_its_order_and_scores_as_in_scikit_learn(played):
    data, test, good, flat = played
    written = pd.read_csv(good.submission())
    assert written["U X I"].equals(pd.read_csv(f"{data.origin.data}/sample.csv")["U X I"])
    expected = log_loss(test.target, written.target)
    assert expected < 0.6
    as_sample = written.assign(target=test.target.to_numpy())
    lists = {user: rows.item[rows.target == 1].tolist() for user, rows in test.groupby("user")}
    for truth in as_sample, lists:
        assert shortlist.score(good.submission(), truth, metric="logloss") == pytest.approx(
            expected
        )
    assert flat.record.tracks["main"].score.value == pytest.approx(np.log(2))
    stored = good.record.tracks["main"].score.value
    assert shortlist.score(good.validation(), data) == pytest.approx(stored)


def test_pairs_that_arent_asked_gain_nothing_and_none_may_be_left_out(played):
    data, _, good, _ = played
    scores = good.predictions(split="validation")
    easy = scores.drop_duplicates("user").assign(item=99, score=0.0)
    padded = shortlist.score(pd.concat([scores, easy]), data)
    assert padded == pytest.approx(shortlist.score(scores, data))
    with pytest.raises(InputError, match="pairs are missing"):
        shortlist.score(scores[1:], data)


@pytest.mark.parametrize("metric", ["logloss", "auc", "f1"])
@pytest.mark.parametrize("member", ["item-knn", "demand"])
def test_a_weight_for_a_member_without_probabilities_is_refused(metric, member, tmp_path):
    data, _ = shown(tmp_path, metric, "pairs")
    settings = SMALL | {"blend": {"weights": {"ranker": 1, member: 1}}}
    with pytest.raises(InputError, match=f"{member} gives no probabilities"):
        shortlist.run(data, out=tmp_path / "out", effort="quick", settings=settings)


def test_under_log_loss_a_first_ranker_without_probabilities_can_have_no_weight(played, tmp_path):
    settings = SMALL | {"rankers": "lambdarank", "blend.weights.ranker": 1}
    with pytest.raises(InputError, match="lambdarank gives no probabilities"):
        shortlist.run(played[0], out=tmp_path, effort="quick", settings=settings)


def test_what_pairs_have_no_use_for_is_named(played, tmp_path, caplog):
    idle = {"rankers+": "listnet", "blend.users": 9, "pool.size": 3, "popularity.recent": False}
    shortlist.run(played[0], out=tmp_path, effort="quick", settings=SMALL | idle)
    for words in "listnet has no part", "blend.users is", "pool.size does", "popularity's settings":
        assert words in caplog.text


def test_lower_is_better_wherever_runs_are_ranked(played):
    _, _, good, flat = played
    listed = shortlist.list_runs(good.out)
    assert (listed.score.is_monotonic_increasing, set(listed.metric)) == (True, {"log loss"})
    assert good.summary().score.is_monotonic_increasing
    assert shortlist.compare(flat, good).verdict["main", "all"] == "B is better"


def test_a_blend_averages_probabilities_and_its_search_prefers_the_better(played):
    _, _, good, flat = played
    own = pd.read_csv(good.submission()).target
    even = pd.read_csv(shortlist.blend([good, flat], [1, 1]).submission()).target
    assert even.tolist() == pytest.approx(((own + 0.5) / 2).tolist())
    assert shortlist.blend([flat, good]).record.tracks["main"].weights["all"][good.id] > 0.6


@pytest.mark.slow
def test_the_report_a_backtest_and_a_search_work_on_pairs(played):
    data, _, good, _ = played
    assert "log loss" in shortlist.write_report(good).read_text()
    options = {"out": good.out.with_name("more"), "effort": "quick", "settings": SMALL}
    earlier = shortlist.backtest(data, folds=2, **options)
    assert shortlist.score(earlier.validation(fold=1), data, fold=1) == pytest.approx(
        earlier.record.tracks["main"].folds[1].scores["blend"].value
    )
    found = shortlist.tune(data, space={"ranker.trees": [1, 40]}, trials=2, **options)
    assert found.best_score == min(found.scores) < max(found.scores)


@pytest.mark.slow
@pytest.mark.parametrize(("metric", "form"), [("auc", "ids"), ("f1", "pairs"), ("auc", "lists")])
def test_other_metrics_and_forms_find_the_planted_items(metric, form, tmp_path):
    data, test = shown(tmp_path, metric, form)
    run = shortlist.run(data, out=tmp_path / "out", effort="quick", settings=SMALL)
    assert shortlist.check(run.submission(), data).query("level == 'error'").empty
    assert shortlist.score(run.validation(), data) == pytest.approx(run.scores["main"]["blend"])
    written = pd.read_csv(run.submission())
    if form == "lists":
        assert run.record.tracks["main"].metric_label == "list AUC"
        assert len(run.predictions()) == len(test)
    else:
        assert roc_auc_score(test.target, written.target) > 0.75
        assert written.target.isin([0, 1]).all() == (metric == "f1")
