import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.ensembles.blend import Ranking
from shortlist.features.matrix.best import Best
from shortlist.outputs.kept_scores import blend_scores, kept_depth, led_by
from shortlist.store.scores import read_scores
from tests.api.shops import PAIR, QUICK, competition_of, draw_orders
from tests.runs.shop import TEST_USERS, VALIDATION_USERS, lists_in


def best(items, scores):
    return Best(np.array([items], np.int32), np.array([scores], np.float32))


def test_a_blends_sums_come_first_and_then_the_rankers_other_candidates():
    ranker = best([7, 3, 5, 9, 2], [4, 2, 0, -1, -2])
    first = Ranking(ranker.items[:, :3], np.array([[1, 0.5, 0.01]], np.float32))
    second = Ranking(np.array([[9, 3, -1]], np.int32), np.array([[1, 0.2, 0.1]], np.float32))
    found = blend_scores([first, second], [3, 1], 6, ranker)
    assert found.items.tolist() == [[7, 3, 9, 5, 2, -1]]
    assert found.scores[0, :5] == pytest.approx([0.75, 0.425, 0.25, 0.0075, -0.5])


def test_a_list_that_was_topped_up_leads_and_no_score_rises():
    found = led_by(np.array([[4, 8, 1]]), best([4, -1, -1, -1], [2.5, np.nan, np.nan, np.nan]))
    assert (found.items.tolist(), found.scores[0, :3].tolist()) == ([[4, 8, 1, -1]], [2.5] * 3)


def test_the_depth_shrinks_with_the_rows_but_stays_past_k():
    sizes = (12, 1000), (12, 1_000_000), (20, 5_000_000), (80, 1000)
    assert [kept_depth(k, rows) for k, rows in sizes] == [100, 50, 40, 160]


def write_scores(file, users, **scores):
    rows = [(user, item, score) for user in users for item, score in scores.items()]
    table = pd.DataFrame(rows, columns=["user", "item", "score"])
    table.to_parquet(file.with_suffix(".parquet"))


def scored_run(shop, test=None, **scores):
    run = shop.run(test=test or " ".join([*scores][:3]))
    write_scores(run.submission("next"), TEST_USERS, **scores)
    write_scores(run.validation("next"), VALIDATION_USERS, **scores)
    return run


def blended(*runs):
    return shortlist.blend([run.id for run in runs], [11, 10])


def test_runs_blend_by_their_scores_past_the_list_and_by_place_without_them(shop):
    # By score: new has 0.8 + 0.8, c 1 + 0 and e 0 + 1, though `new` is in neither list.
    a = scored_run(shop, c=1, d=0.9, a=0.85, new=0.8, e=0)
    b = scored_run(shop, e=500, b=400, old=350, new=300, c=-500)
    run = blended(a, b)
    assert lists_in(run.submission())["u59"] == "new c e"
    kept = run.candidates().query("user == 'u59'")
    assert kept["items"].tolist() == ["new", "c", "e", "d", "a", "b", "old"]
    assert kept.score[:3].tolist() == pytest.approx([0.8, 11 / 21, 10 / 21], abs=2e-3)

    # A run that has lost the scores of one split goes by place in both: e 1, b 0.8 and old 0.67.
    b.validation("next").with_suffix(".parquet").unlink()
    assert lists_in(blended(a, b).submission())["u59"] == "c e d"


@pytest.mark.parametrize(
    ("weights", "expected"), [([1, 2], "new None"), ([4, 1], "new c"), ([1, 0], "d c")]
)
def test_under_f1_scores_choose_the_items_and_the_lists_how_many(shop, weights, expected):
    # Both give `new` 0.9 of their best score, though neither lists it.
    shop.write(metric="f1", none="None")
    a = scored_run(shop, "d c", c=0.5, d=0.48, new=0.45, e=0)
    b = scored_run(shop, "None", e=0.1, new=0.09, c=0)
    run = shortlist.blend([a.id, b.id], weights)
    assert lists_in(run.submission())["u59"] == expected
    listed = run.predictions().query("user == 'u59'")
    assert listed.score.isna().tolist() == [item == "None" for item in expected.split()]


def test_a_damaged_file_of_scores_is_named(shop, cli):
    a, b = scored_run(shop, c=1, d=0.5, e=0), shop.run()
    (a.path / "next.parquet").write_text("cut short")
    result = cli("blend", a.id, b.id, "--weights", "1,1")
    assert (result.status, "next.parquet is damaged" in result.err) == (2, True)


@pytest.fixture
def quickly(tmp_path):
    def run(track=None, **more):
        data = competition_of(draw_orders(), track=track)
        return shortlist.run(data, effort="quick", settings=QUICK, out=tmp_path, **more)

    return run


@pytest.mark.slow
def test_a_run_keeps_falling_scores_well_past_its_lists(quickly, monkeypatch):
    monkeypatch.setattr("shortlist.execution.workers.BLOCK_USERS", 64)
    monkeypatch.setattr("shortlist.store.scores.GROUP_SLOTS", 10_000)
    run = quickly()
    assert len([*read_scores(run.path / "next.parquet")]) > 1
    for split in "test", "validation":
        listed, kept = run.predictions(split=split), run.candidates(split=split)
        assert kept.groupby("customer").size().median() > 25
        assert not kept.duplicated(PAIR).any()
        assert not (kept.groupby("customer").score.diff() > 0).any()
        assert len(listed.merge(kept)) == len(listed) == (kept["rank"] <= 5).sum()
    file = run.path / "validation" / "next.parquet"
    assert shortlist.score(file, run.competition()) == pytest.approx(run.scores["next"]["blend"])
    assert (quickly().path / "validation" / "next.parquet").read_bytes() == file.read_bytes()


def test_a_lone_generator_keeps_its_own_scores(quickly):
    def sales(history):
        return history.groupby("product").size()

    kept = quickly(generators=[sales], model="sales").candidates().query("customer == 3")
    counts = draw_orders()["product"].value_counts()
    assert kept.score.tolist() == counts[kept["product"]].tolist() == counts[:100].tolist()


@pytest.mark.slow
def test_under_f1_the_scores_are_probabilities_and_the_lists_stay_lists(quickly):
    run = quickly({"repeats": True, "metric": "f1"}, validate_only=True)
    kept, data = run.candidates(split="validation"), run.competition()
    hits = len(kept.merge(data.labels()))
    assert kept.score.between(0, 1).all()
    assert hits / 2 < kept.score.sum() < 2 * hits
    listed = run.predictions(split="validation")
    assert len(listed.merge(kept, on=[*PAIR, "score"])) == len(listed) < len(kept)
    # Cut again, scores like these would be refused.
    for table in listed, listed.assign(score=listed.score + 1):
        assert shortlist.score(table, data) == pytest.approx(run.scores["next"]["blend"])


@pytest.mark.parametrize("metric", ["map", "f1"])
def test_a_runs_predictions_score_the_same_against_labels_of_ones_own(shop, metric):
    shop.write(metric=metric)
    run = shortlist.open_run(scored_run(shop, a=9.5, c=8, d=7, new=6).id)
    truth, file = shop.data / "truth.csv", run.validation()
    table = run.predictions(split="validation").query("user == 'u00'")
    table = table.rename(columns={"user": "shopper", "items": "product"})
    expected = shortlist.score({"u00": lists_in(file)["u00"]}, truth, metric=metric)
    assert shortlist.score(table, truth, metric=metric) == expected > 0
