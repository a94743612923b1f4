"""OTTO's and Instacart's presets from files to upload, on synthetic data in their layouts."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from shortlist.competition.load import load_competition
from tests.pipeline.contests import write_contest
from tests.pipeline.logs import read_lists
from tests.tiers import slow_but


def explained(cli, row, out, *options):
    outcome = cli("explain", row, "--out", out, "-n", 100, "--json", *options)
    assert outcome.status == 0, outcome.err
    return [one["item"] for one in json.loads(outcome.out)["suggestions"]]


@pytest.mark.slow
def test_otto_gets_a_row_for_each_kind_and_its_own_weighted_recall(track, cli, tmp_path):
    data, out = tmp_path / "otto", tmp_path / "out"
    write_otto(data, sessions=1200, items=400, events=12_000)
    run = track(data, out=out)
    lists, predicted = run.lists("sessions"), run.lists("validation/sessions")
    assert list(lists) == list(read_lists(data / "sample_submission.csv"))
    assert {len(set(items)) for items in lists.values()} == {20}
    assert explained(cli, row := next(iter(lists)), out) == lists[row]

    history = load_competition(data).holdout().history_before("validation")
    opened = dict(zip(history.users.ids, history.sequences.lengths, strict=True))
    sessions = map(json.loads, (data / "train.jsonl").read_text().splitlines())
    events = {str(one["session"]): one["events"] for one in sessions}
    weights = {"clicks": 0.1, "carts": 0.3, "orders": 0.6}
    hits, possible = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for row, listed in predicted.items():
        session, kind = row.split("_")
        later = [str(e["aid"]) for e in events[session][opened[session] :] if e["type"] == kind]
        true = set(later[:1] if kind == "clicks" else later)
        hits[kind] += len(true & set(listed))
        possible[kind] += min(len(true), 20)
    expected = sum(weight * hits[kind] / possible[kind] for kind, weight in weights.items())
    assert run.scores["sessions"]["blend"] == pytest.approx(expected)


def test_otto_finds_the_four_items_that_a_session_keeps_to(track, tmp_path):
    write_otto(data := tmp_path / "otto", sessions=600, items=200, events=6000)
    for file in data.glob("*.jsonl"):
        sessions = [json.loads(line) for line in file.read_text().splitlines()]
        for one in sessions:
            for place, event in enumerate(one["events"]):
                event["aid"] = one["session"] % 50 * 4 + place % 4
        file.write_text("".join(json.dumps(one) + "\n" for one in sessions))
    scores = track(data, "--validate-only").scores["sessions"]
    assert scores["blend"] > 0.9
    assert scores["popularity"] < 0.4


@pytest.mark.slow
def test_each_target_gets_the_items_of_its_own_kind(track, tmp_path):
    # After a first look, everyone views the lamp and the rug, and buys the tea.
    steps = [("door", "view"), ("lamp", "view"), ("rug", "view"), ("tea", "buy")]
    rows = [(f"s{n:04}", *event, step) for n in range(2000) for step, event in enumerate(steps)]
    log = pd.DataFrame(rows, columns=["user", "item", "kind", "step"])
    log = log.assign(day="2024-01-01", line=0)
    tables = {
        "openings.csv": log[:1].assign(user="new"),
        "sample.csv": pd.DataFrame({"user": ["new_view", "new_buy"], "items": "x"}),
    }
    keys = {"events.kind": "kind", "holdout.hide": "rest", "tracks.next.k": 1}
    keys |= {"tracks.next.targets.view.weight": 1, "tracks.next.targets.buy.weight": 2}
    data = write_contest(tmp_path / "data", "session", log, keys, tables)
    run = track(data, "--set", "ranker.trees=30", "--set", "ranker.l2=0")
    assert run.lists("next")["new_view"] in (["lamp"], ["rug"])
    assert run.lists("next")["new_buy"] == ["tea"]


@pytest.mark.slow
def test_instacart_lists_only_reorders_or_none_and_beats_the_last_basket(track, cli, tmp_path):
    data, out = tmp_path / "instacart", tmp_path / "out"
    write_instacart(data, users=300, items=300, lines=15_000, test_orders=80)
    run = track(data, "--set", "ranker.trees=30", out=out)
    orders = pd.read_csv(data / "orders.csv", dtype={"order_id": str, "user_id": str})
    files = data.glob("order_products__*.csv")
    lines = pd.concat(pd.read_csv(file, dtype=str) for file in files).merge(orders)
    by_order = lines.groupby(["user_id", "order_number"]).product_id.agg(set)
    baskets = by_order.groupby("user_id").agg(list)

    lists, owner = run.lists("reorders"), orders.set_index("order_id").user_id
    assert list(lists) == list(read_lists(data / "sample_submission.csv"))
    for order, listed in lists.items():
        assert set() < set(listed) <= {"None"}.union(*baskets[owner[order]])
    assert len({len(listed) for listed in lists.values()}) > 3
    assert explained(cli, order := next(iter(lists)), out) == lists[order]

    def f1(listed, own):
        true = own[-1] & set().union(*own[:-1]) or {"None"}
        return 2 * len(true & set(listed)) / (len(true) + len(listed))

    predicted = run.lists("validation/reorders")
    expected = np.mean([f1(listed, baskets[user]) for user, listed in predicted.items()])
    assert run.scores["reorders"]["blend"] == pytest.approx(expected)
    assert expected > np.mean([f1(baskets[user][-2], baskets[user]) for user in predicted])
    assert (
        explained(cli, user := next(iter(predicted)), out, "--split", "validation")
        == predicted[user]
    )


@pytest.mark.parametrize("rankers", slow_but(["binary", "listnet", "lambdarank"], "binary"))
def test_users_who_never_reorder_get_none_and_the_loyal_their_staple(rankers, track, tmp_path):
    rows = [
        (f"u{user:03}", item, step)
        for user in range(200)
        for step in range(5)
        for item in [f"i{(user + step) % 30}", *["milk"] * (user % 2)]
    ]
    log = pd.DataFrame(rows, columns=["user", "item", "step"]).assign(day="2024-01-01", line=0)
    keys = {"tracks.next": {"metric": "f1", "only_repeats": True, "none": "None"}}
    data = write_contest(tmp_path / "data", "last", log, keys)
    run = track(data, "--set", f"rankers={rankers}", "--set", "ranker.trees=30")
    assert list(run.lists("next").values()) == [["None"], ["milk"]] * 100
    assert run.scores["next"]["blend"] == 1
