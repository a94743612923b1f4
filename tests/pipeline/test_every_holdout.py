"""Every command and every promise of honesty, with each kind of holdout."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.contests import (
    HOLDOUTS,
    log_for,
    numbered,
    planted_log,
    tables_for,
    with_other_labels,
    write_contest,
)
from tests.pipeline.logs import SMALL, read_lists
from tests.tiers import slow_but

ONE_FOLD = "--set", "ranker.windows=1"


def every_holdout(*quick):
    return pytest.mark.parametrize("holdout", slow_but(HOLDOUTS, *quick))


@pytest.fixture
def data(holdout, tmp_path):
    return write_contest(tmp_path / "data", holdout)


@every_holdout("last", "random", "dated-session")
def test_the_blend_finds_the_planted_answer(holdout, track, tmp_path):
    data = write_contest(tmp_path / "data", holdout, planted_log(holdout))
    scores = track(data, "--validate-only").scores["next"]
    assert scores["blend"] > 0.9
    assert scores["popularity"] < 0.2


@every_holdout("last")
def test_the_blend_finds_the_planted_answer_among_given_candidates(holdout, track, tmp_path):
    log = planted_log(holdout)
    # A user's own club, and the four that follow it.
    clubs = log.groupby("user").item.first().astype(int) // 4
    given = clubs.map(lambda club: " ".join(f"{(4 * club + n) % 60:03}" for n in range(20)))
    tables = {"given.csv": given[tables_for(holdout, log)["sample.csv"].user].reset_index()}
    keys = {"tracks.next.candidates": "given.csv"}
    data = write_contest(tmp_path / "data", holdout, log, keys, tables)
    scores = track(data, "--validate-only", *ONE_FOLD).scores["next"]
    assert scores["blend"] > 0.9
    assert scores["popularity"] < 0.5


@every_holdout()
def test_every_command_works(holdout, data, track, cli, tmp_path):
    out = tmp_path / "out"

    def command(*arguments):
        outcome = cli(*arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    plain, run = track(data, "--model", "popularity", out=out), track(data, out=out)
    scores, lists = run.scores["next"], run.lists("next")
    assert list(lists) == list(read_lists(data / "sample.csv"))
    assert {len(set(items)) for items in lists.values()} == {5}

    for split, name in ("test", "next"), ("validation", "validation/next"):
        command("check", run.path / f"{name}.csv", "--data", data, "--split", split)
        user, listed = list(run.lists(name).items())[3]
        found = command("explain", user, "--split", split, "--out", out)
        assert [one["item"] for one in found["suggestions"]] == listed
        assert all(one["reasons"] for one in found["suggestions"])
    assert "moved most by" in cli("explain", user, "--out", out).out

    assert (
        f"{scores['blend']:.4f}" in cli("compare", plain.path.name, run.path.name, "--out", out).out
    )
    command("report", run.path.name, "--out", out)
    assert f"{scores['blend']:.4f}" in (out / "report.html").read_text(encoding="utf-8")
    blended = command("blend", plain.path.name, run.path.name, "--weights", "0,1", "--out", out)
    assert read_lists(out / "runs" / blended["id"] / "next.csv") == lists

    options = "--data", data, "--out", out
    folder = Path(command("backtest", "all", "--folds", 2, *options, *SMALL)["folder"])
    folds = json.loads((folder / "run.json").read_text())["tracks"]["next"]["folds"]
    assert len({fold["name"] for fold in folds}) == 2
    assert read_lists(folder / "validation/next.csv") == run.lists("validation/next")
    assert Path(command("tune", "rp3beta", "--trials", 2, *options)["file"]).exists()
    assert command("stats", "--data", data)
    assert command("runs", "--out", out)

    scored = command("score", "--prediction", run.path / "validation/next.csv", "--data", data)
    assert scored["value"] == pytest.approx(scores["blend"])

    files = command("table", "--folds", 1, *options, *SMALL)["files"]
    validation, test = (pd.read_parquet(file) for file in files[:2])
    assert set(validation.user) <= set(run.lists("validation/next"))
    assert 0 < validation.label.mean() < 0.5
    test[["user", "item"]].assign(score=test.votes).to_csv(mine := tmp_path / "m.csv", index=False)
    submitted = read_lists(out / "runs" / command("submit", mine, *options)["id"] / "next.csv")
    assert list(submitted) == list(lists)
    for user, votes in test.set_index("item").groupby("user").votes:
        assert votes[submitted[user][0]] == votes.max()


@every_holdout("session")
def test_other_labels_change_the_score_but_no_validation_prediction(holdout, data, track, tmp_path):
    other = write_contest(
        tmp_path / "other", holdout, with_other_labels(holdout, log_for(holdout), data)
    )
    runs = [track(folder, "--validate-only", *ONE_FOLD) for folder in (data, other)]
    before, after = (run.lists("validation/next") for run in runs)
    assert len(after) > 30
    assert after == {user: before[user] for user in after}
    assert runs[0].scores["next"]["blend"] != runs[1].scores["next"]["blend"]


@every_holdout()
def test_neither_the_order_of_rows_nor_other_tracks_change_a_byte(holdout, track, tmp_path):
    log = log_for(holdout)
    items = pd.DataFrame({"item": sorted(set(log.item))}).assign(aisle=lambda t: t.item.str[-1])
    aisles = pd.DataFrame({"id": range(10), "name": range(10)})
    keys = {
        "items": {"file": "items.csv", "id": "item", "categories": ["aisle"]},
        "groups.aisle": {"file": "aisles.csv", "id": "id", "name": "name", "category": "aisle"},
    }
    tables = {"items.csv": items, "aisles.csv": aisles}
    alone = track(write_contest(tmp_path / "alone", holdout, log, keys, tables), *ONE_FOLD)

    users = pd.read_csv(tmp_path / "alone/sample.csv").user
    tables["given.csv"] = pd.DataFrame({"user": users, "items": "001 002 003 004 0000 999"})
    tables["items.csv"] = items[::-1]
    others = {
        "a-longer": {"k": 50},
        "b-new-only": {"repeats": False, "metric": "ndcg"},
        "c-aisles": {"groups": "aisle"},
        "d-given": {"candidates": "given.csv"},
    }
    # They are declared first, and so are fitted first.
    keys |= {f"tracks.{name}": {"users": "sample.csv", "k": 5} | o for name, o in others.items()}
    data = write_contest(
        tmp_path / "more", holdout, log.sample(frac=1, random_state=0), keys, tables
    )
    together = track(data, *ONE_FOLD, names=[*others, "next"])
    assert len(together.files()) == 5
    for folder in "", "validation":
        assert together.files(folder)["next.csv"] == alone.files(folder)["next.csv"]


@every_holdout()
def test_given_candidates_are_all_that_a_list_holds(holdout, data, track, cli, tmp_path):
    rng, log = np.random.default_rng(0), log_for(holdout)
    users, items = list(read_lists(data / "sample.csv")), sorted(set(log.item))
    given = {user: [*rng.permutation(items)[:14], "unsold"] for user in users}
    owned = log.item[log.user == users[0]].iloc[0]
    given[users[0]], given[users[1]] = [owned], ["unsold"]
    table = pd.DataFrame({"user": users, "items": [*map(" ".join, given.values())]})
    keys = {"tracks.next": {"candidates": "given.csv", "repeats": False}}
    data = write_contest(tmp_path / "given", holdout, log, keys, {"given.csv": table})
    run = track(data, *ONE_FOLD, out=tmp_path / "out")
    lists = run.lists("next")
    assert all(set(lists[user]) <= set(given[user]) for user in users)
    assert (lists[users[0]], lists[users[1]], len(lists[users[2]])) == ([], ["unsold"], 5)

    user, listed = list(run.lists("validation/next").items())[3]
    found = cli("explain", user, "--split", "validation", "--out", tmp_path / "out", "--json")
    assert [one["item"] for one in json.loads(found.out)["suggestions"]] == listed
    stray = tmp_path / "stray.csv"
    pd.DataFrame({"user": users, "items": "001"}).to_csv(stray, index=False)
    outcome = cli("check", stray, "--data", data)
    assert "candidates" in outcome.out + outcome.err


DAYS = ["2024-01-05", "2024-01-25", "2024-02-05", "2024-02-15", "2024-02-25", "2024-02-28"]
TINY = {
    "one event": [("ann", "a", DAYS[0])],
    "one user": [("ann", item, day) for item, day in zip("abcabd", DAYS, strict=True)],
    "one item": [(f"u{n}", "a", day) for n in range(6) for day in DAYS],
    "one basket": [(f"u{n}", item, DAYS[0]) for n in range(6) for item in "abc"],
    "no item twice": [(f"u{n}", f"i{n}{day}", day) for n in range(6) for day in DAYS],
    "no user twice": [(f"u{n}{day}", f"i{n}", day) for n in range(6) for day in DAYS],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", slow_but(TINY, "one user"))
@every_holdout("windows")
def test_a_degenerate_log_gets_the_default_recipes_lists(holdout, shape, cli, tmp_path):
    # Given splits need a validation user, and sessions one to predict for.
    late = [("new", TINY[shape][0][1], DAYS[-1])] * bool(re.search("splits|session", holdout))
    log = numbered(pd.DataFrame(TINY[shape] + late, columns=["user", "item", "day"]))
    log["step"] = log.groupby("user").day.rank(method="dense")
    data = write_contest(tmp_path / "data", holdout, log, {"tracks.next.k": 50})
    options = "--data", data, "--out", tmp_path / "out"
    outcome = cli("track", "all", *options, "--json")
    assert outcome.status == 0, outcome.err
    lists = read_lists(Path(json.loads(outcome.out)["folder"], "next.csv"))
    assert list(lists) == list(read_lists(data / "sample.csv"))
    user, listed = next(iter(lists.items()))
    assert set(listed) <= set(log.item)
    found = cli("explain", user, *options, "-n", 50, "--json")
    assert [one["item"] for one in json.loads(found.out)["suggestions"]] == listed
