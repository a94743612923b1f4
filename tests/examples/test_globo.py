from pathlib import Path

import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/globo.toml"


def clicks(sessions, steps):
    rows = [(s, (s + n) % 30, 1_500_000_000 + 600 * s + n) for s in sessions for n in range(steps)]
    return pd.DataFrame(rows, columns=["session", "article", "time"])


def test_a_sessions_next_click_comes_first(tmp_path):
    clicks(range(300), 2).to_parquet(tmp_path / "train.parquet")
    clicks(range(300, 305), 1).to_parquet(tmp_path / "test.parquet")
    sample = pd.DataFrame({"session": range(300, 305), "articles": "1 2"})
    sample.to_csv(tmp_path / "sample_submission.csv", index=False)

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), model="covisit", out=tmp_path / "out")

    lists = pd.read_csv(run.submission()).articles.str.split()
    assert lists.str[0].tolist() == ["1", "2", "3", "4", "5"]
