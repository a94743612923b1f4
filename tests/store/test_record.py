import json

from shortlist.store.draft import new_run
from shortlist.store.folder import find_run
from tests.runs.shop import folds


def stored_score(run):
    return json.loads((run.path / "run.json").read_text())["tracks"]["next"]["scores"]["als"]


def test_a_backtest_keeps_each_folds_scores_and_predictions(shop):
    record = shop.run(kind="backtest", track={"folds": folds(July=0.25, June=0.5)}).record
    with new_run(shop.out) as draft:
        for fold in 0, 1:
            draft.validation("next", fold).write_text(f"predictions {fold}")
        draft.finish(record)
    run = find_run(shop.out, "latest")
    assert [fold.scores["als"].value for fold in run.track("next").folds] == [0.25, 0.5]
    assert (run.path / "validation" / "next.csv").read_text() == "predictions 0"
    assert (run.path / "folds" / "1" / "next.csv").read_text() == "predictions 1"
    assert run.validation("next", 1).read_text() == "predictions 1"


def test_a_score_is_stored_once_whatever_its_metric(shop):
    assert stored_score(shop.run(score=0.5)).keys() == {"value", "low", "high"}
    shop.run(score=0.5, track={"metric": "ndcg"})
    track = find_run(shop.out, "latest").track("next")
    assert (track.score.value, track.metric_label) == (0.5, "NDCG@3")
