"""Every command and function works on each kind of request."""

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
    for prediction in (run.validation(), run.predictions(split="validation")):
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
    assert folds.blend.iloc[0] == run.track("main").score.value
    assert folds.blend.iloc[1] == pytest.approx(folds.blend.iloc[0], abs=0.1)
    table = shortlist.training_table(competition, folds=1, **options)
    assert table.validation().label.sum() == run.track("main").validation_users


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
