import json
import logging
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pyarrow import parquet

import shortlist
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from shortlist.competition.simulated.hahow import write_demo
from tests.api.shops import PAIR, QUICK, VALIDATION_START, competition_of, lists

pytestmark = pytest.mark.slow


def spend(history):
    """What the customer has spent on the product."""
    return history.groupby(PAIR).paid.sum()


def scores_from(history):
    return history.groupby(PAIR, as_index=False).agg(score=("paid", "sum"), rows=("paid", "size"))


def test_a_path_that_doesnt_exist_is_never_returned(run):
    made = run(model="popularity", validate_only=True)
    for call, message in [
        (made.submission, "only validated"),
        (lambda: made.validation("nxt"), "Did you mean 'next'"),
        (lambda: made.validation(fold=1), "no predictions for fold 1"),
    ]:
        with pytest.raises(shortlist.InputError, match=message):
            call()
    made.validation("next").unlink()
    with pytest.raises(shortlist.InputError, match="moved or deleted"):
        made.validation()


def test_a_run_from_frames_with_own_code_is_explained_and_reported(run):
    made = run(features=spend, settings={"features": [], "sources": []})
    found = shortlist.explain(made, np.int64(3), n=5)
    assert found["product"].tolist() == lists(made.predictions())[3]
    line = "What the customer has spent on the product"
    assert made.importance().meaning["spend"] == line
    assert line in set(found.meaning)
    page = shortlist.write_report(made).read_text()
    assert line in page
    assert "Sample recommendations" in page


def test_a_stored_run_from_frames_needs_its_competition(run, shop):
    made = run(model="repurchase")
    with pytest.raises(shortlist.InputError, match="made from DataFrames"):
        shortlist.open_run().predictions()
    again = shortlist.open_run(made.id, competition=shop)
    pd.testing.assert_frame_equal(shortlist.explain(again, 3), shortlist.explain(made, 3))


def test_backtests_are_compared_fold_by_fold(shop):
    a, b = (shortlist.backtest(shop, model=name, folds=2) for name in ("popularity", "rp3beta"))
    found = shortlist.compare(a, b).loc["next"]
    assert found.verdict["all"] == "B is better"
    np.testing.assert_allclose(found.b[b.folds().index], b.folds().rp3beta)
    assert shortlist.list_runs()["mean"].iloc[0] == pytest.approx(b.folds().rp3beta.mean())


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table[["rows", "score", "product", "customer"]],
        lambda table: table.set_index(PAIR[::-1]).score,
        lambda table: table.drop(columns="rows").set_axis(["user", "item", "score"], axis=1),
        pl.from_pandas,
    ],
)
def test_a_table_of_scores_is_scored_and_submitted_as_its_top_items(shop, form):
    test, validation = (scores_from(shop.history(fold)) for fold in (None, 0))
    for table in (test, validation):
        table["score"] += table["product"] / 1000  # breaks the ties
    top = lists(validation.sort_values("score", ascending=False).groupby("customer").head(5))
    expected = shortlist.score(top, lists(shop.labels()), 5)
    assert shortlist.score(form(validation), shop) == pytest.approx(expected)
    made = shortlist.submit(shortlist.Outside(form(test), form(validation)), shop)
    best = test[test.customer == 3].nlargest(5, "score")["product"].tolist()
    assert lists(made.predictions())[3] == best
    assert shortlist.check(made.submission(), shop).empty
    assert shortlist.check(form(test), shop).empty


def test_tables_are_blended_by_score_and_not_by_place(shop):
    def table(scores):
        rows = [(user, *pair) for user in range(300) for pair in scores.items()]
        return pd.DataFrame(rows, columns=[*PAIR, "score"])

    # By place item 1 or 2 would lead. By score, 3 is all but first in both.
    members = [table({1: 1, 3: 0.99, 4: 0.1, 2: 0}), table({2: 1, 3: 0.99, 4: 0.1, 1: 0})]
    made = shortlist.blend(members, [1, 1], competition=shop)
    assert lists(made.predictions())[0][0] == 3
    # An outside model with no validation predictions gives the blend no score.
    assert made.scores == {"next": {}}


def test_a_run_and_an_outside_model_get_searched_weights(shop, run):
    outside = shortlist.Outside(*(scores_from(shop.history(fold)) for fold in (None, 0)), "mine")
    weak = run(model="popularity", out="elsewhere")
    made = shortlist.blend([weak, outside])
    weights = made.record.tracks["next"].weights["all"]
    assert weights["mine"] > weights[weak.id]
    assert made.out == weak.out
    assert shortlist.compare(weak, outside).verdict.iloc[0] == "B is better"


def test_a_table_for_the_test_is_not_scored_in_silence(shop, run, caplog):
    made = run(model="repurchase")
    shortlist.score(made.predictions(split="validation"), shop)
    assert "exactly the test's users" not in caplog.text
    shortlist.score(made.predictions(), shop)
    shortlist.compare(made, made.predictions())
    assert caplog.text.count("exactly the test's users") == 2


def test_check_names_a_tables_faults_without_a_temporary_path(shop):
    found = shortlist.check(pd.DataFrame({"customer": [1, 1], "prediction": ["2 2", "999"]}), shop)
    assert set(found.level) == {"error", "warning"}
    assert found.problem.str.startswith("the table").all()


def test_a_notebook_shows_each_step_on_one_line(run, monkeypatch, capsys, caplog):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    caplog.set_level(logging.NOTSET, "shortlist")
    run(validate_only=True)
    shown = capsys.readouterr().err
    assert "\rtraining binary" in shown
    assert "\n" not in shown


def test_objects_print_in_a_line_and_keep_text_as_text(orders, run):
    shop = competition_of(orders)
    made = run(generators={"<b>mine": spend}, model="<b>mine")
    table = shortlist.training_table(shop, settings=QUICK)
    for shown in (shop, made, table):
        assert len(repr(shown)) < 100
        assert "<table" in shown._repr_html_()
    assert "&lt;b&gt;mine" in made._repr_html_()


def test_the_training_table_holds_every_candidate_with_its_label(shop, orders, run):
    table = shortlist.training_table(shop, effort="quick", settings=QUICK)
    rows, later = table.validation(), orders[orders["at"] >= VALIDATION_START]
    bought = pd.MultiIndex.from_frame(rows[PAIR]).isin(pd.MultiIndex.from_frame(later[PAIR]))
    assert rows.label.tolist() == bought.tolist()
    recall = run(validate_only=True).record.tracks["next"].recall["pool"]
    assert len(rows) / rows.group.nunique() == pytest.approx(recall.candidates)

    whole = pd.concat([rows, table.train(), table.test()])
    assert whole.group.is_monotonic_increasing
    assert (whole.groupby("group").customer.nunique() == 1).all()
    assert list(table.test()) == ["group", *PAIR, *table.features]


def test_sampling_drops_only_negatives_and_spares_validation(shop):
    whole, sampled = (
        shortlist.training_table(shop, settings=QUICK, keep_negatives=share) for share in (1, 0.25)
    )
    before, after = (table.train().label.value_counts() for table in (whole, sampled))
    assert after[1] == before[1]
    assert after[0] / before[0] == pytest.approx(0.25, abs=0.01)
    pd.testing.assert_frame_equal(whole.validation(), sampled.validation())
    assert (whole.train().weight == 1).all()
    assert (sampled.validation().weight == 1).all()
    weights = sampled.train().groupby("label").weight.sum()
    assert weights.to_dict() == {0: 4 * after[0], 1: before[1]}


def test_a_table_replaces_an_earlier_ones_folds_and_spares_the_users_files(shop, tmp_path, caplog):
    folder = tmp_path / "table"
    shortlist.training_table(shop, settings=QUICK, folds=3).write(folder)
    edited = parquet.read_table(folder / "fold-2.parquet")
    (folder / "fold-7.parquet").write_bytes((folder / "fold-2.parquet").read_bytes())
    parquet.write_table(edited.append_column("score", edited["label"]), folder / "fold-2.parquet")
    (folder / "fold-notes.parquet").write_text("mine")
    shortlist.training_table(shop, settings=QUICK, folds=1).write(folder)
    left = {path.stem.removeprefix("fold-") for path in folder.glob("fold-*")}
    assert left == {"0", "2", "7", "notes"}
    assert "fold-7.parquet is no part of this table" in caplog.text


LAYOUTS = {
    "splits": lambda folder: write_demo(folder, users=1000, courses=50),
    "baskets": lambda f: write_instacart(f, users=60, items=80, lines=4000, test_orders=20),
    "targets": lambda folder: write_otto(folder, sessions=300, items=80, events=3000),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_commands_parquet_comes_back_as_a_submission(layout, cli, tmp_path):
    LAYOUTS[layout](tmp_path / "data")
    competition = shortlist.load("data")
    track = next(iter(competition.tracks))
    options = "--track", track, "--folds", 2, "--effort", "quick", "--to", "table", "--json"
    outcome = cli("table", "--data", "data", *options)
    assert outcome.status == 0, outcome.err
    assert pd.read_csv("table/features.csv").feature.tolist() == json.loads(outcome.out)["features"]
    test, validation = (pd.read_parquet(f"table/{name}.parquet") for name in ("test", "fold-0"))
    table = shortlist.training_table(competition, track, folds=2, effort="quick")
    pd.testing.assert_frame_equal(validation, table.validation(), check_dtype=False)

    outside = shortlist.Outside(test.assign(score=0.5), validation.assign(score=validation.label))
    made = shortlist.submit(outside, competition, track)
    assert made.record.tracks[track].score.value > 0.7
    assert made.predictions().iloc[:, 0].nunique() == len(competition.tracks[track].rows)
