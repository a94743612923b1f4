from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/eedi.py"


def questions(ids):
    rows = {"QuestionId": ids, "ConstructId": ids % 7, "SubjectId": ids % 3, "CorrectAnswer": "B"}
    rows |= dict.fromkeys(("ConstructName", "SubjectName", "QuestionText"), "adding fractions")
    return pd.DataFrame(rows | {f"Answer{x}Text": f"answer {x}" for x in "ABCD"})


def test_a_request_is_a_wrong_answer_and_a_stub_test_is_enough(tmp_path):
    ids = np.arange(60)
    labels = {"A": ids % 30, "B": np.nan, "C": 30 + ids % 5, "D": np.where(ids % 2, 39, np.nan)}
    train = questions(ids).assign(**{f"Misconception{x}Id": own for x, own in labels.items()})
    train.to_csv(tmp_path / "train.csv", index=False)
    questions(np.array([100])).to_csv(tmp_path / "test.csv", index=False)
    names = pd.DataFrame({"MisconceptionId": range(40), "MisconceptionName": "adds the tops"})
    names.to_csv(tmp_path / "misconception_mapping.csv", index=False)
    rows = ["100_A", "100_C", "100_D"]
    sample = pd.DataFrame({"QuestionId_Answer": rows, "MisconceptionId": "1 2 3"})
    sample.to_csv(tmp_path / "sample_submission.csv", index=False)

    loaded, to = shortlist.load(tmp_path, EXAMPLE), tmp_path / "submission.csv"
    shortlist.run(loaded, effort="quick", submit_only=True, to=to, out=tmp_path / "out")

    assert len(loaded.history()) == 60 + 60 + 30
    written = pd.read_csv(to)
    assert written.QuestionId_Answer.tolist() == rows
    assert written.MisconceptionId.str.split().map(set).map(len).tolist() == [25] * 3
