from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples" / "mq2008.py"


def queries(count, seed):
    """Six documents for each, whose grades follow `f1`. Both files number their queries from 1."""
    random, query = np.random.default_rng(seed), np.arange(1, count + 1).repeat(6)
    grade = random.permuted(np.tile([2, 1, 1, 0, 0, 0], (count, 1)), axis=1).ravel()
    documents = [f"GX{seed}-{number}" for number in range(len(query))]
    features = {"f0": random.random(len(query)), "f1": grade / 3 + random.random(len(query)) / 4}
    return pd.DataFrame({"query_id": query, "doc_id": documents, **features, "relevance": grade})


def test_every_row_of_the_test_comes_back_with_the_highest_grades_first(tmp_path):
    train, test, ids = queries(150, 0), queries(20, 1), ["query_id", "doc_id"]
    train.to_csv(tmp_path / "train.csv", index=False)
    test.drop(columns="relevance").to_csv(tmp_path / "test.csv", index=False)
    test[ids].to_csv(tmp_path / "sample_submission.csv", index=False)
    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), out=tmp_path / "out", effort="quick")
    written = pd.read_csv(run.submission())
    assert [*written.columns] == ids
    assert written.merge(test, how="left").relevance.tolist() == [2, 1, 1, 0, 0, 0] * 20
