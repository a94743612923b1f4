"""MQ2008 (LETOR 4.0), laid out like Expedia's hotel ranking: a row for each query and document,
with numbered features and a grade. The submission is every row of the test, the best first.
"""

from pathlib import Path

import pandas as pd


def competition(data: Path) -> dict:
    columns = pd.read_csv(data / "train.csv", nrows=0).columns
    return {
        "name": "mq2008",
        # With no `user`, a query of the test is never taken for the training query of its number.
        "events": {
            "file": "train.csv",
            "item": "doc_id",
            "grade": "relevance",
            "numbers": [*columns[columns.str.fullmatch(r"f\d+")]],
        },
        "holdout": {"take": "rows", "test": "test.csv", "id": "query_id"},
        "tracks": {"main": {"users": "sample_submission.csv", "metric": "ndcg", "k": 10}},
    }
