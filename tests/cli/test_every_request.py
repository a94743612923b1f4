"""Every command and function works on each kind of request."""

import pandas as pd
import pytest

import shortlist
from shortlist.execution.cluster import start_cluster
from shortlist.pipeline.track import run_tracks
from tests.tiers import slow_but

KINDS = "amexpert", "expedia", "best_buy", "event_recommendation", "kkbox", "zimnat", "booking"
# Labelled rows with a history, rows without a user, and pairs.
FEW = "expedia", "best_buy", "zimnat"


@pytest.fixture(params=slow_but(KINDS, "expedia", "zimnat"))
def game(request, played):
    return played(request.param)


def test_the_validation_file_and_frame_score_as_the_run_says(game):
    _, run = game
    for prediction in (run.validation(), run.predictions(split="validation", fold=None)):
        score = shortlist.score(prediction, run.competition())
        assert score == pytest.approx(run.track("main").score.value)


def test_the_frame_of_predictions_is_submitted_as_the_same_file(game, tmp_path):
    _, run = game
    assert shortlist.check(run.submission(), run.competition()).empty
    again = shortlist.submit(run.predictions(), run.competition(), out=tmp_path)
    assert again.submission().read_bytes() == run.submission().read_bytes()


def test_a_rows_explanation_has_the_items_of_its_file(game):
    _, run = game
    listed = run.predictions()
    row = listed.iloc[0, 0]
    own = listed[listed.iloc[:, 0] == row].iloc[:2, 1]
    assert shortlist.explain(run, row, n=2).iloc[:, 0].tolist() == own.tolist()


def test_a_rows_true_items_are_traced_and_counted(game):
    _, run = game
    labels = run.competition().labels(fold=None)
    listed = run.predictions(split="validation", fold=None)
    row = labels.iloc[0, 0]
    traced = shortlist.why_not(run, row).set_index(labels.columns[1])
    assert set(traced.index) == set(labels[labels.iloc[:, 0] == row].iloc[:, 1])
    hits = labels.merge(listed)
    ranks = hits[hits.iloc[:, 0] == row].set_index(labels.columns[1])["rank"]
    assert traced[traced.stage == "listed"].place.to_dict() == ranks.to_dict()
    if run.track("main").of_pairs:
        with pytest.raises(shortlist.InputError, match="every asked pair"):
            run.misses()
    else:
        counted = run.misses().loc["all"]
        assert counted.true_items == len(labels)
        assert counted.listed == pytest.approx(len(hits) / len(labels))


def test_requests_are_cut_into_segments_by_their_context(played):
    contest, run = played("expedia")
    labels, train = run.competition().labels(), contest.tables["train.csv"]
    adults = train.adults[labels.id.str.removeprefix("train:").astype(int) - 2]
    expected = {f"adults: {value}": count for value, count in adults.value_counts().items()}
    assert run.segments(by="adults").users.to_dict() == expected
    assert run.segments(by="place").users.sum() == len(labels)


def test_pairs_are_cut_into_segments_by_their_users_but_not_by_their_items(played):
    _, run = played("zimnat")
    ages = run.segments(by="age")
    assert (len(ages), ages.users.sum()) == (4, run.track("main").validation_users)
    assert ages.score.min() < run.track("main").score.value < ages.score.max()
    odd = pd.Series([1], pd.Index(["i1"], name=run.competition().naming.item), name="odd")
    with pytest.raises(shortlist.InputError, match="is scored by log"):
        run.segments(by=odd)
    page = shortlist.write_report(run, run.out / "by.html", by=["age", odd]).read_text("utf-8")
    assert "Scores by age" in page
    assert "describes items" in page


@pytest.mark.slow
def test_a_part_that_lowers_a_loss_helps(played):
    _, run = played("zimnat")
    settings = {"sources": ["rp3beta"], "features": ["sales"], "rankers": ["binary", "lambdarank"]}
    options = {"folds": 1, "effort": "quick", "out": run.out}
    found = shortlist.ablate(run.competition(), settings=settings, **options)
    assert set(found.index) == {("sources", "rp3beta"), ("features", "sales")}
    best = found.loc["sources", "rp3beta"]
    assert (best.verdict, best.low > 0) == ("helps", True)
    assert best.loss == pytest.approx(best.without - found.attrs["value"])


def test_a_weight_for_a_ranker_of_lists_is_refused_where_pairs_are_scored(played):
    _, run = played("zimnat")
    with pytest.raises(shortlist.InputError, match="listnet only orders each list"):
        shortlist.run(run.competition(), settings={"blend.weights.listnet": 1}, out=run.out)


def test_an_explanation_shows_what_is_known_of_the_request(played, cli):
    contest, run = played("expedia")
    row = contest.tables["test.csv"].iloc[0]
    shown = cli("explain", row.id, "--run", run.id, "--out", run.out).out.split()
    assert shown[shown.index("place") + 1] == row.place


def test_the_labels_are_what_the_folds_history_lacks(played):
    contest, run = played("expedia")
    competition, train = run.competition(), contest.tables["train.csv"]
    assert len(competition.history()) == len(train)
    assert len(competition.history(0)) == (train.day < "2024-02-24").sum()
    labels = competition.labels()
    rows = labels.id.str.removeprefix("train:").astype(int) - 2
    assert (train.day[rows] >= "2024-02-24").all()
    assert labels.hotel.tolist() == train.hotel[rows].tolist()


def test_stats_counts_the_events(game, cli):
    _, run = game
    outcome = cli("stats", "--data", run.record.data)
    assert outcome.status == 0, outcome.err
    assert f"{len(run.competition().log):,}" in outcome.out


@pytest.mark.slow
@pytest.mark.parametrize("name", FEW)
def test_a_run_beats_popularity_and_their_blend_keeps_the_answer(name, played, tmp_path):
    contest, run = played(name)
    popular = shortlist.run(run.competition(), model="popularity", out=tmp_path)
    assert shortlist.compare(popular, run).verdict.iloc[0] == "B is better"
    assert contest.share_right(shortlist.blend([popular, run], out=tmp_path).submission()) > 0.9
    page = shortlist.write_report(run, tmp_path / "report.html").read_text()
    assert f"{run.track('main').score.value:.4f}" in page


@pytest.mark.slow
@pytest.mark.parametrize("name", FEW)
def test_a_backtest_and_a_table_have_the_runs_own_fold(name, played):
    _, run = played(name)
    competition, options = run.competition(), {"out": run.out, "effort": "quick"}
    folds = shortlist.backtest(competition, folds=2, **options).folds()
    assert folds.blend.iloc[0] == pytest.approx(
        shortlist.score(run.validation(), competition, fold=0)
    )
    assert folds.blend.iloc[1] == pytest.approx(folds.blend.iloc[0], abs=0.1)
    table = shortlist.training_table(competition, folds=1, **options)
    assert table.validation().label.sum() == competition.labels().iloc[:, 0].nunique()


@pytest.mark.slow
def test_tuning_lowers_a_loss(played, tmp_path):
    competition = played("zimnat")[1].competition()
    few = {"ranker.trees": 2}
    space = {"ranker.trees": [2, 40]}
    tuned = shortlist.tune(
        competition, space=space, trials=3, settings=few, effort="quick", out=tmp_path
    )
    assert tuned.best_score < tuned.start_score / 2
    assert tuned._table().score.iloc[0] == tuned.best_score


@pytest.mark.slow
@pytest.mark.parametrize("name", ["best_buy", "zimnat"])
def test_a_feature_may_be_a_function_of_the_history(name, played, tmp_path):
    contest, sizes = played(name)[0], []
    competition = contest.load()

    def sold(history):
        sizes.append(len(history))
        return history.groupby(competition.spec.events.item).size()

    run = shortlist.run(competition, features=[sold], effort="quick", out=tmp_path)
    assert "sold" in run.track("main").meanings
    assert min(sizes) < len(competition.history(0)) < max(sizes)
    assert contest.share_right(run.submission()) > 0.9


@pytest.mark.slow
def test_a_cluster_gives_the_same_bytes(played, tmp_path):
    with start_cluster(1) as cluster:
        for name in ("best_buy", "event_recommendation", "zimnat", "booking"):
            _, run = played(name)
            other = run_tracks(
                run.competition(), ["main"], run.recipe, tmp_path / name, workers=cluster
            )
            assert other.submission("main").read_bytes() == run.submission().read_bytes()
            assert other.validation("main").read_bytes() == run.validation().read_bytes()
