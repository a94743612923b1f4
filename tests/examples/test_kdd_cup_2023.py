from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/kdd-cup-2023.py"


def sessions(starts):
    """Each session walks along the catalogue."""
    earlier = [str(np.array([f"B{n}", f"B{n + 1}"])) for n in starts]
    return pd.DataFrame({"prev_items": earlier, "locale": np.where(starts < 60, "DE", "JP")})


def test_each_session_gets_a_list_in_parquet_in_the_order_of_the_test(tmp_path):
    starts, asked = np.tile(np.arange(118), 4), np.array([90, 3, 41, 3, 77, *range(10, 18)])
    train = sessions(starts).assign(next_item=[f"B{n + 2}" for n in starts])
    train.to_csv(tmp_path / "sessions_train.csv", index=False)
    sessions(asked).to_csv(tmp_path / "sessions_test_task1.csv", index=False)
    products = pd.DataFrame({"id": [f"B{n}" for n in range(120)], "title": "a mug", "brand": "x"})
    products = pd.concat([products[:62].assign(locale="DE"), products[60:].assign(locale="JP")])
    products.to_csv(tmp_path / "products_train.csv", index=False)
    sample = tmp_path / "sample_submission.parquet"
    pd.DataFrame({"next_item_prediction": [["B0", "B1"]] * len(asked)}).to_parquet(sample)

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), model="covisit", out=tmp_path / "out")

    assert parquet.read_schema(run.submission()).equals(parquet.read_schema(sample))
    lists = pd.read_parquet(run.submission()).next_item_prediction
    assert lists.map(len).tolist() == [100] * len(asked)
    assert all(f"B{n + 2}" in items[:4] for n, items in zip(asked, lists, strict=True))
