"""Nothing but the past reaches a validation prediction."""

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.logs import draw_log, write_log

SOURCES = "sources=ease,item-knn,als,naive-bayes,word2vec,repurchase,covisit,attributes"


def rewrite(path, change):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    change(table).to_csv(path, index=False)


def scrambled(table):
    """Every user gets another's list, with each id swapped for another."""
    rng, column = np.random.default_rng(0), table.columns[1]
    ids = sorted(set(" ".join(table[column]).split()))
    swap = dict(zip(ids, rng.permutation(ids), strict=True))
    lists = [" ".join(map(swap.get, cell.split())) for cell in rng.permutation(table[column])]
    return table.assign(**{column: lists})


@pytest.mark.slow
def test_scrambled_labels_change_the_scores_and_the_submission_but_no_prediction(demo, track):
    before = track(demo, "--set", SOURCES)
    for path in demo.glob("val_*.csv"):
        rewrite(path, scrambled)
    after = track(demo, "--set", SOURCES)
    assert len(before.files("validation")) == 4
    assert after.files("validation") == before.files("validation")
    assert after.scores["seen-course"]["blend"] < before.scores["seen-course"]["blend"] / 2
    assert after.files()["seen-course.csv"] != before.files()["seen-course.csv"]


@pytest.mark.slow
def test_a_second_run_on_reordered_rows_gives_the_same_bytes(demo, track):
    before = track(demo, "--set", SOURCES)
    for name in ("users", "courses", "course_chapter_items", "subgroups", "train", "val_seen"):
        rewrite(demo / f"{name}.csv", lambda table: table.sample(frac=1, random_state=1))
    after = track(demo, "--set", SOURCES)
    assert (after.files(), after.files("validation")) == (
        before.files(),
        before.files("validation"),
    )


@pytest.mark.slow
def test_a_track_gives_the_same_file_alone_as_with_the_others(demo, demo_run, track):
    together, alone = demo_run, track(demo, names=["unseen-subgroup"])
    assert alone.files() == {"unseen-subgroup.csv": together.files()["unseen-subgroup.csv"]}


@pytest.mark.slow
@pytest.mark.parametrize("item_table", [False, True])
def test_events_inside_a_dated_validation_window_change_no_prediction(item_table, tmp_path, track):
    log = draw_log()
    late = log.day >= "2024-02-20"
    changed = log[late].iloc[::2].assign(paid=999, channel="phone")
    changed["item"] = np.random.default_rng(0).permutation(changed.item)
    strangers = changed.head(40).assign(user=[f"a{n}" for n in range(40)], item="000-new")
    items = sorted(set(log.item))[5:] if item_table else None
    users = [*sorted(set(log.user)), "newcomer"]  # so that the fold's new users are scored too

    lists = []
    for name, events in {"a": log, "b": pd.concat([strangers, log[~late], changed])}.items():
        data = write_log(tmp_path / name, events, users=users, items=items)
        lists.append(track(data, "--validate-only", "--set", SOURCES).lists("validation/next"))
    both = lists[0].keys() & lists[1].keys()
    assert 50 < len(both) < min(map(len, lists))
    assert {user: lists[0][user] for user in both} == {user: lists[1][user] for user in both}
