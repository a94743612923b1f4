"""Synthetic competitions of a log, a sample and a competition file, for each kind of holdout."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulators.blocks import Arrays, write_blocks
from benchmarks.simulators.visits import (
    TRAIN_SESSIONS_PER_TEST,
    Assortment,
    Browsing,
    cut_at_random,
    draw_visits,
)
from shortlist.competition.simulated.files import require_at_least, write_tables

EVENTS_PER_USER = 10
EVENTS_PER_ITEM = 20
FEWEST_EVENTS = 1_000
SHORTEST_HISTORY = 3
FIRST_DAY, DAYS = np.datetime64("2024-01-01"), 56

WANDERING = Browsing(move_on=0.2, jump=0.1, go_back=0)
RETURNING = Browsing(move_on=0.2, jump=0.1, go_back=0.2)
LOYAL = Browsing(move_on=0, jump=0.03, go_back=0)

COMPETITION_FILE = """\
name = "synthetic"

[events]
file = "events.csv"
user = "user"
item = "item"
{holdout}

[tracks.next]
users = "sample_submission.csv"
{track}
"""


@dataclass(frozen=True)
class Shoppers:
    rng: np.random.Generator
    store: Assortment
    habits: Browsing

    def log(self, users: range, events: int, *, cut: bool = False) -> Iterator[pd.DataFrame]:
        """Blocks of `user`, `position` and `item`. With `cut`, each user's events end early."""
        for first, visits in draw_visits(self.rng, len(users), events, SHORTEST_HISTORY):
            block = pd.DataFrame(
                {
                    "user": users.start + first + visits.owner,
                    "position": 1 + visits.place,
                    "item": self.store.browse(self.rng, visits, self.habits),
                }
            )
            yield block[cut_at_random(self.rng, visits)[1]] if cut else block


def write_flat(folder: Path, *, users: int, items: int, events: int, seed: int = 0) -> None:
    """A dated log with no best sellers, in which only co-occurrence can score."""
    require_at_least(1, users=users, items=items)
    require_at_least(SHORTEST_HISTORY * users, events=events)
    rng = np.random.default_rng(seed)

    def dated(block: pd.DataFrame) -> Arrays:
        dates = FIRST_DAY + rng.integers(DAYS, size=len(block))
        return {"user": block["user"], "item": block["item"], "date": dates}

    holdout = 'time = "date"\n\n[windows]\ndays = 7'
    _write_rules(folder, range(users), holdout, "k = 12\nrepeats = false")
    log = Shoppers(rng, Assortment(rng, items, skew=0), LOYAL).log(range(users), events)
    write_blocks(folder / "events.csv", map(dated, log))


def write_last(folder: Path, *, events: int, seed: int = 0) -> None:
    """Ordered events, of which each user's next is hidden."""
    shoppers, users = _sized_for(events, WANDERING, seed)
    holdout = 'order = "position"\n\n[holdout]\ntake = "last"'
    _write_rules(folder, users, holdout, 'k = 10\nmetric = "ndcg"')
    write_blocks(folder / "events.csv", shoppers.log(users, events))


def write_random(folder: Path, *, events: int, seed: int = 0) -> None:
    """Pairs in no order, of which a random fifth is hidden. An event's repeats are left out."""
    shoppers, users = _sized_for(events, WANDERING, seed)
    holdout = '\n[holdout]\ntake = "random"\nshare = 0.2'
    _write_rules(folder, users, holdout, 'k = 20\nmetric = "recall"')
    pairs = (
        block[["user", "item"]].drop_duplicates().sort_values(["user", "item"])
        for block in shoppers.log(users, events)
    )
    write_blocks(folder / "events.csv", pairs)


def write_sessions(folder: Path, *, events: int, seed: int = 0) -> None:
    """Whole sessions, and the openings of new ones, whose next event is hidden."""
    shoppers, train = _sized_for(events, RETURNING, seed)
    test = range(train.stop, train.stop + len(train) // TRAIN_SESSIONS_PER_TEST)
    holdout = 'order = "position"\n\n[holdout]\ntake = "session"\ntest = "test_events.csv"'
    _write_rules(folder, test, holdout, 'k = 20\nmetric = "mrr"\nrepeats = true')
    write_blocks(folder / "events.csv", shoppers.log(train, events))
    openings = shoppers.log(test, EVENTS_PER_USER * len(test), cut=True)
    write_blocks(folder / "test_events.csv", openings)


def _sized_for(events: int, habits: Browsing, seed: int) -> tuple[Shoppers, range]:
    """Both the catalogue and the number of users grow in step with the events."""
    require_at_least(FEWEST_EVENTS, events=events)
    rng = np.random.default_rng(seed)
    store = Assortment(rng, events // EVENTS_PER_ITEM, skew=1)
    return Shoppers(rng, store, habits), range(events // EVENTS_PER_USER)


def _write_rules(folder: Path, users: range, holdout: str, track: str) -> None:
    write_tables(folder, {"sample_submission": pd.DataFrame({"user": users, "items": "1 2"})})
    text = COMPETITION_FILE.format(holdout=holdout, track=track)
    (folder / "competition.toml").write_text(text, encoding="utf-8")
