from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/atmacup-16.py"


def views(sessions):
    """Session n views two hotels of area n % 15, which has three."""
    hotels = 3 * (sessions.repeat(2) % 15) + np.tile([0, 1], len(sessions))
    ids = [f"s{n}" for n in sessions.repeat(2)]
    return pd.DataFrame({"session_id": ids, "seq_no": [0, 1] * len(sessions), "yad_no": hotels})


def test_ten_columns_without_an_id_follow_the_order_of_the_test_sessions(tmp_path):
    train, test = np.arange(300), np.array([407, 401, 412, 403])
    labels = {"session_id": [f"s{n}" for n in train], "yad_no": 3 * (train % 15) + 2}
    areas = dict.fromkeys(["yad_type", "ken_cd", "lrg_cd", "sml_cd"], np.arange(45) // 3)
    tables = {
        "train_log": views(train),
        "train_label": labels,
        "test_log": views(np.sort(test)),
        "test_session": {"session_id": [f"s{n}" for n in test]},
        "yado": {"yad_no": range(45), "total_room_cnt": 20, **areas},
        "sample_submission": {f"predict_{rank}": [rank] * 4 for rank in range(10)},
    }
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(tmp_path / f"{name}.csv", index=False)

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), model="covisit", out=tmp_path / "out")

    written = pd.read_csv(run.submission())
    assert [*written] == [*tables["sample_submission"]]
    assert (written.nunique(axis=1) == 10).all()
    assert written.iloc[:, :3].eq(3 * (test % 15) + 2, axis=0).any(axis=1).all()
