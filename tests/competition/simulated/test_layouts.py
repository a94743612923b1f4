import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.simulators import instacart, visits
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from benchmarks.simulators.plain import (
    write_flat,
    write_last,
    write_random,
    write_sessions,
)
from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.competition.table import TEST_EVENTS

WRITERS = {
    "otto": partial(write_otto, sessions=800, items=2000, events=13_000),
    "instacart": partial(write_instacart, users=200, items=3000, lines=32_000, test_orders=70),
    "flat": partial(write_flat, users=1200, items=2000, events=12_000),
    "last": partial(write_last, events=20_000),
    "random": partial(write_random, events=20_000),
    "session": partial(write_sessions, events=20_000),
}


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(visits, "BLOCK_EVENTS", 3000)
    monkeypatch.setattr(instacart, "BLOCK_USERS", 64)


def sessions_in(file):
    sessions = [json.loads(line) for line in file.read_text().splitlines()]
    return pd.json_normalize(sessions, "events", ["session"])


def test_otto_has_the_sessions_and_events_asked_for_and_test_ones_come_later(tmp_path):
    WRITERS["otto"](tmp_path)
    train, test = (sessions_in(tmp_path / f"{name}.jsonl") for name in ("train", "test"))
    assert list(train) == ["aid", "ts", "type", "session"]
    assert len(train) == 13_000
    assert train.session.unique().tolist() == list(range(800))
    assert test.session.unique().tolist() == list(range(800, 900))
    assert (train.groupby("session").size().min(), test.groupby("session").size().min()) == (2, 1)
    assert train.groupby("session").ts.is_monotonic_increasing.all()
    assert train.ts.max() < test.ts.min()
    assert (tmp_path / "sample_submission.csv").read_text().splitlines() == [
        "session_type,labels",
        *(f"{n}_{kind},1 2 3" for n in range(800, 900) for kind in ("clicks", "carts", "orders")),
    ]


def test_ottos_carts_and_orders_are_of_items_that_the_session_has_seen(tmp_path):
    WRITERS["otto"](tmp_path)
    train = sessions_in(tmp_path / "train.jsonl")
    assert train.type.value_counts().index.tolist() == ["clicks", "carts", "orders"]
    assert train.duplicated(["session", "aid"])[train.type != "clicks"].all()


def test_instacarts_orders_and_lines_agree(tmp_path):
    WRITERS["instacart"](tmp_path)
    orders = pd.read_csv(tmp_path / "orders.csv")
    last = orders.groupby("user_id").tail(1)
    assert last.eval_set.value_counts().to_dict() == {"train": 130, "test": 70}
    assert set(orders.drop(last.index).eval_set) == {"prior"}
    assert orders.days_since_prior_order.isna().equals(orders.order_number == 1)

    names = {"prior": "order_products__prior", "train": "order_products__train"}
    files = {
        name: pd.read_csv(tmp_path / f"{file}.csv")
        for name, file in (names | {"test": "sample_submission"}).items()
    }
    for name, table in files.items():
        assert set(table.order_id) == set(orders.order_id[orders.eval_set == name])
    lines = pd.concat([files["prior"], files["train"]]).merge(orders)
    assert 0.9 * 32_000 < len(lines) <= 32_000
    assert not lines.duplicated(["order_id", "product_id"]).any()
    assert set(lines.product_id) <= set(pd.read_csv(tmp_path / "products.csv").product_id)
    first = lines.groupby(["user_id", "product_id"]).order_number.transform("min")
    assert (lines.reordered == (lines.order_number > first)).all()
    assert 0.45 < lines.reordered.mean() < 0.7


@pytest.mark.parametrize("take", ["last", "random", "session"])
def test_a_plain_log_loads_with_its_holdout(tmp_path, take):
    WRITERS[take](tmp_path)
    competition = load_competition(tmp_path)
    assert competition.spec.holdout.take == take
    assert len(competition.log.user.categories) == 2000
    users = (competition.tables.get(TEST_EVENTS) or competition.log).user.categories
    assert set(competition.track("next").rows) == set(users)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["flat", "last", "random", "session"])
def test_co_occurrence_finds_a_hidden_item_far_more_often_than_popularity(tmp_path, name):
    WRITERS[name](tmp_path)
    pairs = pd.read_csv(tmp_path / "events.csv").drop_duplicates(["user", "item"])
    hidden = pairs.groupby("user").sample(1, random_state=0)
    known, shape = pairs.drop(hidden.index), (pairs.user.max() + 1, pairs.item.max() + 1)
    bought = sparse.csr_array((np.ones(len(known)), (known.user, known.item)), shape)

    def hit_rate(scores):
        top = np.argsort(1e9 * bought.toarray() - scores, axis=1)[:, :20]
        return (top == hidden.item.to_numpy()[:, None]).any(axis=1).mean()

    by_co_occurrence = hit_rate((bought @ (bought.T @ bought)).toarray())
    assert by_co_occurrence > max(0.3, 1.5 * hit_rate(bought.sum(axis=0)))


def test_the_flat_catalogue_has_no_best_sellers(tmp_path):
    WRITERS["flat"](tmp_path)
    log = load_competition(tmp_path).log
    assert (len(log), np.ptp(log.time)) == (12_000, 55)
    assert log.item.value_counts().nlargest(20).sum() < 0.05 * len(log)


@pytest.mark.slow
@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_the_seed_alone_decides_the_files(tmp_path, write):
    def files(seed):
        write(tmp_path, seed=seed)
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    assert files(5) == files(5) != files(6)


def test_too_few_events_for_the_sessions_are_refused(tmp_path):
    with pytest.raises(InputError, match="at least 200 events"):
        write_otto(tmp_path, sessions=100, items=10, events=150)
