from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/flightrank.py"
SEGMENT = "legs0_segments0"


def test_each_offer_gets_its_rank_within_the_search(tmp_path):
    rng = np.random.default_rng(0)
    search = np.repeat(np.arange(330), rng.integers(11, 16, 330))
    rows = pd.DataFrame({"Id": np.arange(len(search)), "ranker_id": [f"s{n}" for n in search]})
    rows = rows.assign(profileId=search % 50, companyID=search % 3, searchRoute="MOWLED", taxes=9.0)
    rows = rows.assign(totalPrice=rng.random(len(rows)), pricingInfo_isAccessTP=1.0)
    rows["requestDate"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(search // 5, "D")
    rows[f"{SEGMENT}_marketingCarrier_code"], rows[f"{SEGMENT}_cabinClass"] = "SU", 1.0
    rows[f"{SEGMENT}_flightNumber"] = rng.integers(6, size=len(rows))
    cheapest = rows.totalPrice == rows.groupby("ranker_id").totalPrice.transform("min")
    rows.assign(selected=1 * cheapest)[search < 300].to_parquet(tmp_path / "train.parquet")
    (test := rows[search >= 300]).to_parquet(tmp_path / "test.parquet")
    sample = test[["Id", "ranker_id"]].assign(selected=test.groupby("ranker_id").cumcount() + 1)
    sample.to_parquet(tmp_path / "sample_submission.parquet", index=False)

    few = {"sources": ["popularity"], "features": ["shown"], "rankers": ["binary"]}
    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), settings=few, out=tmp_path / "out")

    written = pd.read_parquet(run.submission())
    in_order = written.assign(selected=written.groupby("ranker_id").selected.transform(np.sort))
    pd.testing.assert_frame_equal(in_order, sample.reset_index(drop=True))
    assert (written.selected[cheapest[search >= 300].to_numpy()] <= 3).mean() > 0.9
