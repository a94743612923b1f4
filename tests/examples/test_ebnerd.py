from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples/ebnerd.py"
LIKED = 900  # the one article that is ever clicked


def write_part(folder, start, count, rng):
    folder.mkdir()
    shown = [rng.permutation([LIKED, *rng.permutation(30)[: 2 + n % 4]]) for n in range(count)]
    times = pd.Timestamp(start) + pd.to_timedelta(rng.integers(7 * 24, size=count), "h")
    rows = {"impression_id": rng.permutation(count) + 1000, "impression_time": times}
    rows |= {"user_id": rng.integers(20, size=count), "article_ids_inview": shown}
    rows |= {"read_time": 3.0, "scroll_percentage": np.nan, "device_type": 1, "age": np.nan}
    rows |= {"is_sso_user": False, "is_subscriber": True, "gender": 0.0, "postcode": np.nan}
    if folder.name == "train":
        rows |= {"article_id": np.nan, "article_ids_clicked": [[LIKED]] * count}
    pd.DataFrame(rows).to_parquet(folder / "behaviors.parquet")
    earlier = pd.date_range(end=start, periods=3).to_numpy()[:2]
    read = {"impression_time": earlier, "article_id": [1, LIKED], "read_time": [5.0, 9.0]}
    read["scroll_percentage"] = [50.0, np.nan]
    history = {f"{name}_fixed": [cells] * 20 for name, cells in read.items()}
    pd.DataFrame({"user_id": range(20), **history}).to_parquet(folder / "history.parquet")
    return dict(zip(rows["impression_id"], shown, strict=True))


def test_each_line_ranks_the_articles_in_the_order_shown(tmp_path):
    rng = np.random.default_rng(0)
    write_part(tmp_path / "train", "2023-05-18", 300, rng)
    test = write_part(tmp_path / "test", "2023-05-25", 12, rng)
    places = {id_: [*range(1, len(shown) + 1)] for id_, shown in test.items()}
    sample = "".join(f"{id_} {str(own).replace(' ', '')}\n" for id_, own in places.items())
    (tmp_path / "sample_predictions.txt").write_text(sample)

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), model="popularity", out=tmp_path / "out")

    lines = [line.split(" ") for line in run.submission().read_text().splitlines()]
    assert [int(id_) for id_, _ in lines] == [*test]
    for id_, cell in lines:
        ranks = [*map(int, cell.strip("[]").split(","))]
        assert sorted(ranks) == places[int(id_)]
        assert test[int(id_)][ranks.index(1)] == LIKED
