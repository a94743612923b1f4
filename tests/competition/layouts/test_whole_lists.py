"""A sample may ask for longer lists than the metric counts: often for every row that was shown."""

import numpy as np
import pandas as pd
import pytest

import shortlist

FEW = {"sources": ["popularity"], "features": ["shown"], "rankers": ["binary"]}


def searches(shortest=4):
    """Training and test rows. The item with the greatest `fit` is taken."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(shortest, 9, 460)
    items = np.concatenate([rng.permutation(30)[:length] for length in lengths])
    rows = pd.DataFrame({"id": np.repeat(range(460), lengths), "item": items})
    rows["fit"] = rng.random(len(rows))
    rows["taken"] = 1 * (rows.fit == rows.groupby("id").fit.transform("max"))
    return rows[rows.id < 400], rows[rows.id >= 400].drop(columns="taken")


def load(train, test, sample, k=2, **track):
    spec = {
        "events": {"file": "train", "item": "item", "taken": "taken", "numbers": ["fit"]},
        "holdout": {"take": "rows", "test": "test", "id": "id"},
        "tracks": {"main": {"users": "sample", "k": k, **track}},
    }
    return shortlist.from_frames(spec, {"train": train, "test": test, "sample": sample})


def in_cells(rows):
    return rows.item.astype(str).groupby(rows.id).agg(" ".join).reset_index()


def written(run):
    file = pd.read_csv(run.submission(), dtype={"item": str})
    return file.assign(item=file.item.str.split()).explode("item").astype(int)


def pairs(rows):
    return sorted(zip(rows.id, rows.item, strict=True))


@pytest.mark.parametrize("shortest", [4, 8], ids=["uneven", "even"])
@pytest.mark.parametrize("cells", [False, True], ids=["rows", "cells"])
def test_every_shown_row_is_written_in_order_of_score(cells, shortest, tmp_path):
    train, test = searches(shortest)
    data = load(train, test, in_cells(test) if cells else test[["id", "item"]])
    run = shortlist.run(data, settings=FEW, out=tmp_path)
    assert pairs(file := written(run)) == pairs(test)
    scores = run.candidates().set_axis(["id", "item", "rank", "score"], axis=1)
    scores = scores.astype({"id": int, "item": int})
    assert (file.merge(scores, how="left").groupby("id").score.diff().dropna() <= 0).all()
    assert run.predictions().score.notna().all()
    assert shortlist.check(run.submission(), data).empty


def test_the_validation_score_stops_at_k(tmp_path):
    train, test = searches()
    data = load(train, test, test[["id", "item"]], metric="hit")
    run = shortlist.run(data, model="popularity", out=tmp_path)
    listed, labels = run.predictions(split="validation", fold=None), data.labels(fold=None)
    ranks = listed.merge(labels[listed.columns[:2]])["rank"]
    assert len(ranks) == len(labels)
    assert run.scores["main"]["popularity"] == pytest.approx((ranks <= 2).mean())


def test_a_model_of_your_own_keeps_its_order_past_k(tmp_path):
    train, test = searches()
    data = load(train, test, test[["id", "item"]])
    run = shortlist.submit(test.set_axis(["user", "item", "score"], axis=1), data, out=tmp_path)
    by_fit = test.sort_values(["id", "fit"], ascending=[True, False])
    assert written(run).item.tolist() == by_fit.item.tolist()


def test_an_item_that_is_shown_twice_gets_both_its_rows(tmp_path):
    train, test = searches()
    test = pd.concat([test, test[:1]])
    data = load(train, test, test[["id", "item"]])
    run = shortlist.run(data, model="popularity", out=tmp_path)
    assert pairs(written(run)) == pairs(test)
    assert shortlist.check(run.submission(), data).empty


def test_k_may_be_past_the_end_of_every_list(tmp_path):
    train, test = searches(8)
    run = shortlist.run(
        load(train, test, test[["id", "item"]], 12), model="popularity", out=tmp_path
    )
    assert pairs(written(run)) == pairs(test)


def test_check_counts_the_rows_of_each_id(tmp_path):
    train, test = searches()
    sample = test[["id", "item"]]
    sample[1:].to_csv(tmp_path / "short.csv", index=False)
    found = shortlist.check(tmp_path / "short.csv", load(train, test, sample))
    count = (sample.id == 400).sum()
    assert found.level.tolist() == ["error"]
    assert f"'400' has {count - 1} rows with an item, but {count} in the sample" in found.problem[0]


def test_a_sample_that_lists_everything_leaves_the_lengths_to_f1(tmp_path):
    train, test = searches()
    run = shortlist.run(
        load(train, test, in_cells(test), 8, metric="f1"), settings=FEW, out=tmp_path
    )
    assert len(written(run)) < len(test) / 2


@pytest.mark.parametrize(
    "sample", ["user,top1,top2,top3\n1,5,5,5", "user,item\n1,5\n1,5\n1,5\n2,5\n2,5\n3,5\n3,5"]
)
def test_a_sample_with_more_ranks_than_k_gets_them_all_filled(sample, tmp_path):
    log = pd.DataFrame({"user": np.repeat(range(40), 3), "item": np.arange(120) % 17})
    log.to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "sample.csv").write_text(sample)
    (tmp_path / "competition.toml").write_text(
        "events = { file = 'log.csv', user = 'user', item = 'item' }\n"
        "holdout = { take = 'random', share = 0.3 }\n"
        "tracks.main = { users = 'sample.csv', k = 1 }"
    )
    run = shortlist.run(shortlist.load(tmp_path), model="popularity", out=tmp_path / "out")
    file = pd.read_csv(run.submission())
    assert file.user.tolist() == pd.read_csv(tmp_path / "sample.csv").user.tolist()
    assert file.notna().all(axis=None)


@pytest.mark.parametrize("layout", ["rows", "pairs"])
def test_a_list_past_the_limit_of_k_is_in_order_to_its_end(layout, tmp_path):
    train, _ = searches()
    fit = np.random.default_rng(1).permutation(1203) / 1203
    test = pd.DataFrame({"id": [400] * 1200 + [401] * 3, "item": range(1203), "fit": fit})
    sample = test[["id", "item"]].assign(**{"score": 0.5} if layout == "pairs" else {})
    data = load(train, test, sample)
    run = shortlist.submit(test.set_axis(["user", "item", "score"], axis=1), data, out=tmp_path)
    file = pd.read_csv(run.submission())
    if layout == "pairs":
        file = file.sort_values(["id", "score"], ascending=[True, False])
    by_fit = test.sort_values(["id", "fit"], ascending=[True, False])
    assert file.item.tolist() == by_fit.item.tolist()


def test_a_sample_of_pairs_gets_a_rank_for_every_shown_row(tmp_path):
    train, test = searches()
    data = load(train, test, test[["id", "item"]].assign(score=0.5))
    run = shortlist.run(data, settings=FEW, out=tmp_path)
    file = pd.read_csv(run.submission()).sort_values(["id", "score"], ascending=[True, False])
    assert file.score.tolist() == pytest.approx(1 / (1 + file.groupby("id").cumcount()))
    scores = run.candidates().set_axis(["id", "item", "rank", "own"], axis=1)
    ranked = file.merge(scores.astype({"id": int, "item": int}))
    assert len(ranked) == len(test)
    assert (ranked.groupby("id").own.diff().dropna() <= 0).all()
    assert shortlist.check(run.submission(), data).empty
