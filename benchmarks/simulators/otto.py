"""Synthetic sessions of clicks, carts and orders in the layout of Kaggle's OTTO competition."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.simulators.blocks import write_blocks
from benchmarks.simulators.visits import (
    TRAIN_SESSIONS_PER_TEST,
    Assortment,
    Browsing,
    Runs,
    cut_at_random,
    draw_visits,
)
from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.simulated.files import require_at_least

KINDS = ["clicks", "carts", "orders"]
CLICK, CART, ORDER = range(3)
KIND_SHARES = 0.89, 0.083, 0.027  # near OTTO's own
HABITS = Browsing(move_on=0.15, jump=0.2, go_back=0.25)
SHORTEST_SESSION = 2

# In Unix milliseconds: four weeks of train sessions, then one of test sessions.
WEEK = 7 * 86_400_000
TRAIN_SPAN = 1_659_304_800_000, 1_659_304_800_000 + 4 * WEEK
TEST_SPAN = TRAIN_SPAN[1], TRAIN_SPAN[1] + WEEK
MEDIAN_PAUSE = 60_000


@dataclass(frozen=True)
class DrawnSessions:
    ids: Ints  # (sessions,)
    runs: Runs
    item: Ints  # (events,)
    time: Ints  # (events,)
    kind: Ints  # (events,) positions in KINDS

    def openings(self, rng: np.random.Generator) -> "DrawnSessions":
        runs, kept = cut_at_random(rng, self.runs)
        return DrawnSessions(self.ids, runs, self.item[kept], self.time[kept], self.kind[kept])


def write_otto(folder: Path, *, sessions: int, items: int, events: int, seed: int = 0) -> None:
    """`sessions` and `events` count those of train.jsonl."""
    require_at_least(1, items=items)
    require_at_least(TRAIN_SESSIONS_PER_TEST, sessions=sessions)
    require_at_least(SHORTEST_SESSION * sessions, events=events)
    rng = np.random.default_rng(seed)
    store = Assortment(rng, items, skew=1)
    train_ids = range(sessions)
    test_ids = range(sessions, sessions + sessions // TRAIN_SESSIONS_PER_TEST)

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "train.jsonl").open("wb") as file:
        for block in _draw_sessions(rng, store, train_ids, events, TRAIN_SPAN):
            file.write(_json_lines(block))
    with (folder / "test.jsonl").open("wb") as file:
        test_events = events * len(test_ids) // sessions
        for block in _draw_sessions(rng, store, test_ids, test_events, TEST_SPAN):
            file.write(_json_lines(block.openings(rng)))

    kinds = pa.array(KINDS).take(np.tile(np.arange(len(KINDS)), len(test_ids)))
    rows = _joined(np.repeat(np.arange(test_ids.start, test_ids.stop), len(KINDS)), "_", kinds)
    sample = {"session_type": rows, "labels": pa.repeat("1 2 3", len(rows))}
    write_blocks(folder / "sample_submission.csv", [sample])


def _draw_sessions(
    rng: np.random.Generator, store: Assortment, ids: range, events: int, span: tuple[int, int]
) -> Iterator[DrawnSessions]:
    """They start at even intervals, and none runs past the span's end."""
    start, end = span
    for first, runs in draw_visits(rng, len(ids), events, SHORTEST_SESSION):
        numbers, count = first + np.arange(len(runs.lengths)), len(runs.place)
        kind = np.where(runs.place == 0, CLICK, rng.choice(len(KINDS), count, p=KIND_SHARES))
        # A cart takes the item last clicked, and an order the one last put in the cart, if any.
        item = store.browse(rng, runs, HABITS)[_latest(kind == CLICK)]
        carted = _latest((kind == CART) | (runs.place == 0))
        item = np.where(kind == ORDER, item[carted], item)

        opened = start + (end - start) * numbers // len(ids)
        elapsed = runs.running_total(np.ceil(rng.lognormal(np.log(MEDIAN_PAUSE), 2, count)))
        time = np.minimum(opened[runs.owner] + elapsed.astype(np.int64), end - 1)
        yield DrawnSessions(ids.start + numbers, runs, item, time, kind)


def _latest(marked: Bools) -> Ints:
    """The position of the last marked entry at or before each."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), 0))


def _json_lines(sessions: DrawnSessions) -> pa.Buffer:
    kinds = pa.array(KINDS).take(sessions.kind)
    events = _joined('{"aid":', sessions.item, ',"ts":', sessions.time, ',"type":"', kinds, '"}')
    lists = pa.ListArray.from_arrays(np.append(0, np.cumsum(sessions.runs.lengths)), events)
    lines = _joined('{"session":', sessions.ids, ',"events":[', pc.binary_join(lists, ","), "]}\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _joined(*parts: str | Ints | pa.Array) -> pa.StringArray:
    """Row by row, the parts written one after the other."""
    return pc.binary_join_element_wise(*(pc.cast(part, pa.string()) for part in parts), "")
