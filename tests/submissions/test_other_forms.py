"""Labels and predictions in the forms that their makers or pandas leave them in."""

import json

import pandas as pd
import pytest

import shortlist
from tests.competition.reading.test_forms import OTTO

LABELS = {"clicks": 7, "carts": [51, 9], "orders": [9]}


def test_a_user_and_a_target_may_be_kept_apart(tmp_path):
    for name, text in OTTO.items():
        (tmp_path / name).write_text(text)
    long = pd.DataFrame({"session": 11, "type": [*LABELS], "ground_truth": [[7], [51, 9], [9]]})
    long.to_parquet(tmp_path / "long.parquet")
    (tmp_path / "own.jsonl").write_text(json.dumps({"session": 11, "labels": LABELS}))
    (tmp_path / "wide.csv").write_text("session,clicks,carts,orders\n11,7,51 9,9\n12,,,\n")
    (tmp_path / "long.csv").write_text("type,session,aid\nclicks,11,7\ncarts,11,51 9\norders,11,9")
    competition, prediction = (
        shortlist.load(tmp_path),
        {"11_clicks": [7], "11_carts": [9], "11_orders": [7]},
    )
    for truth in "own.jsonl", "long.parquet", "wide.csv", "long.csv":
        score = shortlist.score(prediction, tmp_path / truth, competition=competition)
        assert (score, score.users) == (pytest.approx(0.1 + 0.3 / 2), 3)


def test_an_id_that_pandas_reads_as_missing_scores_as_in_its_file(tmp_path):
    (ours := tmp_path / "ours.csv").write_text("order_id,products\n1,None\n2,5 None\n3,5\n")
    (truth := tmp_path / "truth.csv").write_text("order_id,products\n1,None\n2,None\n3,6\n")
    frame = pd.read_csv(ours)
    for prediction in ours, frame, frame.set_index("order_id").products:
        for labels in truth, pd.read_csv(truth):
            assert shortlist.score(prediction, labels, metric="f1") == pytest.approx(
                (1 + 2 / 3) / 3
            )


def test_a_missing_cell_beside_one_that_holds_the_id_is_an_empty_list():
    prediction = pd.DataFrame({"user": [1, 2], "items": ["None", None]})
    assert shortlist.score(prediction, {1: "None", 2: "None"}, metric="f1") == 0.5
