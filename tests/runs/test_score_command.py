import json

import pandas as pd
import pytest

import shortlist
from tests.runs.shop import TEST_USERS, VALIDATION_USERS, write_lists


def scored(cli, *arguments):
    result = cli("score", *arguments, "--json")
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_any_metric_scores_any_file(shop, cli, tmp_path):
    file = write_lists(tmp_path / "p.csv", VALIDATION_USERS, "c d a", "c")
    files = "--prediction", file, "--truth", shop.data / "truth.csv"
    result = scored(cli, *files, "--metric", "NDCG")
    assert (result["metric"], result["value"]) == ("ndcg", 0.25)
    assert cli("score", *files, "--metric", "hit", "-k", 2).out.startswith("hit rate@2 over 40")
    assert shortlist.score(file, shop.data / "truth.csv", metric="recall") == 0.5


def test_f1_takes_a_long_list_whole():
    assert shortlist.score({"u": range(80)}, {"u": range(40)}, metric="f1") == pytest.approx(2 / 3)


def test_a_track_gives_its_metric_its_k_and_its_labels(shop, cli, tmp_path):
    shop.write(metric="mrr")
    file = write_lists(tmp_path / "p.csv", VALIDATION_USERS, "c a", "c d e new")
    options = "--prediction", file, "--data", shop.data
    assert scored(cli, *options)["value"] == 0.25
    assert scored(cli, *options, "-k", 4)["value"] == 0.375
    assert scored(cli, *options, "--truth", file, "--metric", "recall")["value"] == 0.875


def test_a_submission_is_not_scored_on_the_validation_labels(shop, cli, tmp_path):
    file = write_lists(tmp_path / "p.csv", TEST_USERS, "a")
    assert "looks like a submission" in cli("score", "--prediction", file, "--data", shop.data).err
    assert "give --truth, or --data" in cli("score", "--prediction", file).err


def test_a_prediction_for_a_track_can_be_given_its_encoding(shop, cli, tmp_path):
    shop.write(metric="mrr")
    file = write_lists(tmp_path / "p.csv", VALIDATION_USERS, "c a", "c d e new")
    file.write_bytes(file.read_text().encode("utf-32"))
    options = "--prediction", file, "--data", shop.data
    assert scored(cli, *options, "--encoding", "p.csv=utf-32")["value"] == 0.25
    assert shortlist.score(file, shortlist.load(shop.data), encoding="utf-32") == 0.25


def test_probabilities_under_f1_score_as_submit_would_cut_them(shop, cli, tmp_path):
    shop.write(metric="f1")
    data, file = shortlist.load(shop.data), tmp_path / "p.csv"
    true = data.labels().assign(score=0.99)
    table = pd.concat([true, true.assign(**{true.columns[1]: "e", "score": 0.01})])
    table.set_axis(["user", "item", "score"], axis="columns").to_csv(file, index=False)
    assert shortlist.score(table, data) == 1
    assert shortlist.score(file, shop.data / "truth.csv", metric="f1") == 1
    assert scored(cli, "--prediction", file, "--data", shop.data)["value"] == 1
    assert shortlist.compare(table, file, competition=data).loc[("next", "all"), "a"] == 1
    run = shortlist.submit(shortlist.Outside(validation=table), data)
    assert run.scores["next"] == {"outside": 1}
