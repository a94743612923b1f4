# Eedi 2024: a question has four answers, and a column of misconceptions for each. A row of the
# submission is a question and one wrong answer. Most misconceptions are known only by their text.
import pandas as pd

ID, ITEM = "QuestionId_Answer", "MisconceptionId"
TEXT = ["ConstructName", "SubjectName", "QuestionText", "AnswerText", "CorrectText"]


def wrong_answers(file):
    wide = pd.read_csv(file, keep_default_na=False, na_values=[""])
    names = {x: {f"Answer{x}Text": "AnswerText", f"Misconception{x}Id": ITEM} for x in "ABCD"}
    rows = pd.concat(wide.rename(columns=names[x]).assign(Answer=x) for x in "ABCD")
    rows[ID] = rows.QuestionId.astype(str) + "_" + rows.Answer
    is_right = rows.Answer == rows.CorrectAnswer
    rows["CorrectText"] = rows.QuestionId.map(rows[is_right].set_index("QuestionId").AnswerText)
    return rows[~is_right]


def competition(data):
    train = wrong_answers(data / "train.csv").dropna(subset=ITEM)
    context = {"categories": ["ConstructId", "SubjectId"], "text": TEXT}
    return {
        "events": {"file": train, "user": "QuestionId", "item": ITEM, **context},
        "items": {"file": "misconception_mapping.csv", "id": ITEM, "text": ["MisconceptionName"]},
        "holdout": {"take": "rows", "test": wrong_answers(data / "test.csv"), "id": ID},
        "tracks": {"main": {"users": "sample_submission.csv", "k": 25}},
    }
