"""Small data is validated on every request. `test_honest_requests` scrambles each fold's labels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss

import shortlist
from tests.contests import CONTESTS, ROWS, TEST, Contest, draws, items, labelled, named, rules

SHOPS, VISITS = 40, 10


@pytest.fixture(scope="module")
def contest():
    """A shop sells one item, which its region narrows down to three. The test's shops are new."""
    shop = np.append(np.repeat(range(SHOPS), VISITS), SHOPS + np.arange(TEST) % 20)
    table = pd.DataFrame({"id": named("r", range(len(shop))), "shop": named("s", shop)})
    item = items(3 * (shop % 4) + draws(SHOPS + 20, 3)[shop])
    table = table.assign(region=named("g", shop % 4), item=item)
    events = "file = 'train.csv'; item = 'item'; categories = ['shop', 'region']"
    return Contest(rules(events, f"{ROWS}; id = 'id'"), *labelled(table, "id", "item"))


@pytest.fixture(scope="module")
def competition(contest):
    return contest.load()


@pytest.fixture(scope="module")
def run(competition, tmp_path_factory):
    return shortlist.run(competition, out=tmp_path_factory.mktemp("out"), effort="quick")


@pytest.fixture(scope="module")
def scored(contest, run):
    """The training rows, with each one's fold and reciprocal rank."""
    rows, listed = contest.tables["train.csv"], run.predictions(split="validation", fold=None)
    rows = rows.merge(listed[["id", "validation_fold"]].drop_duplicates(), on="id")
    ranks = rows.merge(listed, how="left", on=["id", "item"])["rank"]
    return rows.assign(value=(1 / ranks).fillna(0))


def test_every_request_is_scored_once_and_a_group_is_in_one_fold(run, competition, scored):
    assert len(scored) == run.track("main").validation_users == SHOPS * VISITS
    assert run.track("main").score.value == pytest.approx(scored.value.mean())
    assert (scored.groupby("shop").validation_fold.nunique() == 1).all()
    folds = dict(zip(scored.id, scored.validation_fold, strict=True))
    for table in run.candidates(split="validation", fold=None), competition.labels(fold=None):
        assert dict(zip(table.id, table.validation_fold, strict=True)) == folds
    assert {*competition.labels().id} == {*scored.id[scored.validation_fold == 0]}


def test_a_model_of_one_folds_history_is_handed_only_that_folds_rows(run, competition):
    for rows in run.predictions, run.candidates:
        assert {*rows(split="validation").id} == {*competition.labels().id}
        assert {*rows(split="validation", fold=3).id} == {*competition.labels(fold=3).id}
        with pytest.raises(shortlist.InputError, match="no predictions for fold 5"):
            rows(split="validation", fold=5)


def test_the_interval_is_that_of_the_groups_means(run, competition, scored):
    means = scored.groupby("shop").value.mean()
    expected = stats.t.interval(0.95, SHOPS - 1, means.mean(), means.sem())
    assert (run.track("main").score.low, run.track("main").score.high) == pytest.approx(expected)
    perfect = competition.labels(fold=None).assign(score=1.0)
    (found,) = shortlist.compare(run, perfect).details.tracks
    assert found.overall.user_error == pytest.approx(means.sem())


def test_the_other_verbs_work_on_every_fold(run, competition, scored):
    table = run.predictions(split="validation", fold=None)
    for predictions in run.validation(), table:
        assert shortlist.score(predictions, competition) == pytest.approx(scored.value.mean())
        assert shortlist.check(predictions, competition, split="validation").empty
    by_region = run.segments(by="region").score.sort_index()
    assert by_region.tolist() == pytest.approx(scored.groupby("region").value.mean().tolist())
    outside = shortlist.Outside(run.predictions(), table)
    blend = shortlist.blend([run, outside], weights=[1, 1]).track("main")
    assert (blend.labels, blend.out_of_fold) == (run.track("main").labels, True)
    assert blend.score.value == pytest.approx(scored.value.mean())


def test_a_groups_labels_change_no_prediction_of_its_own_fold(contest, run, scored, tmp_path):
    own = scored.id[scored.validation_fold == 2]
    other = contest.with_table(
        "train.csv", lambda t: t.assign(item=t.item.mask(t.id.isin(own), "i0"))
    )
    changed = shortlist.run(other.load(), out=tmp_path, effort="quick", validate_only=True)
    before, after = (one.candidates(split="validation", fold=None) for one in (run, changed))
    assert before[before.validation_fold == 2].to_csv(index=False) == after[
        after.validation_fold == 2
    ].to_csv(index=False)
    assert not before[before.validation_fold == 0].equals(after[after.validation_fold == 0])


def test_explain_uses_the_models_of_the_requests_own_fold(run, scored):
    row = scored.id[scored.validation_fold == 3].iloc[0]
    found = shortlist.explain(run, row).details
    assert found.window.startswith("part 4 of 5")
    assert all(one.reasons for one in found.suggestions)


def test_a_table_without_a_fold_column_is_scored_on_fold_0_alone(run, competition, caplog):
    # As a model of `history(0)` would, it knows the other folds' labels.
    leaky = (
        competition.labels(fold=None).query("validation_fold > 0").drop(columns="validation_fold")
    )
    first = competition.labels().assign(item="i0")
    table = pd.concat([first, leaky]).assign(score=1.0)
    expected = (competition.labels().item == "i0").mean()
    assert shortlist.score(table, competition) == pytest.approx(expected)
    assert "only fold 0 is scored" in caplog.text
    (found,) = shortlist.compare(run, table).details.tracks
    assert (found.overall.users, found.overall.b) == (len(first), pytest.approx(expected))
    assert shortlist.check(first.assign(score=1.0), competition, split="validation").empty


def test_a_training_tables_own_rows_are_not_taken_for_out_of_fold(run, competition):
    table = shortlist.training_table(competition, folds=5, effort="quick", out=run.out)
    memorised = table.train().assign(score=lambda rows: rows.label)
    reversed_order = table.validation().assign(score=lambda rows: -rows.label)
    both = pd.concat([memorised, reversed_order])[["fold", "id", "item", "score"]]
    assert shortlist.score(both, competition) == 0


def test_an_out_of_fold_table_that_lacks_a_fold_is_refused(run, competition):
    table = run.predictions(split="validation", fold=None).query("validation_fold != 3")
    with pytest.raises(shortlist.InputError, match=r"no predictions for the folds \[3\]"):
        shortlist.score(table, competition)


def test_a_run_that_was_validated_on_one_fifth_is_compared_on_it(contest, run, scored, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("shortlist.competition.holdouts.holdout.FEW_REQUESTS", 0)
        older = shortlist.run(contest.load(), out=run.out, effort="quick", seed=1)
    older = shortlist.open_run(older.path, competition=run.competition())
    first = scored[scored.validation_fold == 0]
    (found,) = shortlist.compare(run, older).details.tracks
    assert (found.overall.users, found.overall.a) == (len(first), pytest.approx(first.value.mean()))
    assert found.overall.b == pytest.approx(older.track("main").score.value)
    assert "validation_fold" not in older.predictions(split="validation", fold=None)
    assert not shortlist.blend([run, older], weights=[1, 1]).track("main").out_of_fold


@pytest.mark.parametrize("fold", [0, 3])
def test_a_training_table_learns_nothing_from_its_validation_fold(contest, scored, fold, tmp_path):
    def table_of(one):
        keys = {"effort": "quick", "folds": 2, "validation_fold": fold, "out": tmp_path}
        return shortlist.training_table(one.load(), **keys)

    own = scored.id[scored.validation_fold == fold]
    other = contest.with_table(
        "train.csv", lambda t: t.assign(item=t.item.mask(t.id.isin(own), "i0"))
    )
    table, changed = table_of(contest), table_of(other)
    assert {*table.validation().id} == {*own}
    pd.testing.assert_frame_equal(table.train(), changed.train())


def test_ablate_says_that_its_folds_are_part_of_validation(competition, run):
    found = shortlist.ablate(competition, only="context", folds=1, effort="quick", out=run.out)
    assert "part of it" in found.attrs["caveats"][0]


def test_probabilities_are_scored_over_all_the_folds_together(played):
    _, run = played("zimnat")
    competition, table = run.competition(), run.predictions(split="validation", fold=None)
    assert sorted({*table.validation_fold}) == [0, 1, 2, 3, 4]
    labels = competition.labels(fold=None, weights=True)
    true = table.merge(labels, how="left", on=["ID", "item"]).weight.notna()
    weights = table.ID.map(labels.groupby("ID").weight.first())
    expected = log_loss(true, table.score, sample_weight=weights)
    assert run.track("main").score.value == pytest.approx(expected, abs=1e-4)


def test_a_user_whose_lists_are_split_among_the_folds_is_validated_on_one():
    competition = CONTESTS["lists_by_user"]().load()
    assert {*competition.labels(fold=None).validation_fold} == {0}
