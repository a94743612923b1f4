"""Competitions of matching queries with documents, from `init` to the submission."""

import numpy as np
import pandas as pd
import pytest

DOCUMENTS, WORDS = 400, 6


def catalogue():
    """Documents, and a function that describes some of them by three of their words."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(w) for w in rng.choice([*"abcdefghijklmnop"], (900, 6))])
    words = rng.choice(vocabulary, (DOCUMENTS, WORDS))
    ids = [f"d{number:03}x" for number in range(DOCUMENTS)]

    def queries(items, prefix):
        text = [" ".join(rng.choice(words[item], 3, replace=False)) for item in items]
        own = [f"{prefix}{number}x" for number in range(len(items))]
        return pd.DataFrame({"query_id": own, "wording": text, "doc_id": np.take(ids, items)})

    return pd.DataFrame({"doc_id": ids, "body": [*map(" ".join, words)]}), queries


def as_rows(train, test):
    return {"train": train, "test": test.drop(columns="doc_id")}


def as_users(train, test):
    lists = train[["query_id"]].assign(doc_id=train.doc_id + " " + np.roll(train.doc_id, 1))
    return {"links": lists, "queries": pd.concat([train, test]).drop(columns="doc_id")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "trained", "asked"),
    [
        pytest.param(as_rows, np.arange(390), np.arange(390, 400), id="a-few-new-items"),
        pytest.param(as_rows, np.arange(400) % 40, np.arange(40, 140), id="only-the-tests-are-new"),
        pytest.param(as_users, np.arange(300), np.arange(300, 400), id="text-in-a-table-of-users"),
    ],
)
def test_items_that_never_had_a_label_are_found(cli, tmp_path, layout, trained, asked):
    documents, queries = catalogue()
    test, data, out = queries(asked, "b"), tmp_path / "data", tmp_path / "out"
    sample = test[["query_id"]].assign(doc_id="d000x d001x d002x")
    tables = layout(queries(trained, "a"), test) | {"docs": documents, "sample_submission": sample}
    data.mkdir()
    for name, table in tables.items():
        table.to_csv(data / f"{name}.csv", index=False)

    rules, to = tmp_path / "rules.toml", tmp_path / "submission.csv"
    assert cli("init", "--data", data, "--to", rules, "--metric", "map", "-k", "3").status == 0
    options = "--competition", rules, "--out", out, "--effort", "quick", "--submit-only"
    assert cli("track", "main", "--data", data, *options, "--to", to).status == 0
    firsts = pd.read_csv(to).set_index("query_id").doc_id.str.split().str[0]
    assert (firsts[test.query_id].to_numpy() == test.doc_id).mean() > 0.9
