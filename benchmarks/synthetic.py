"""Write a seeded synthetic competition of any size.

python -m benchmarks.synthetic hahow OUT --users 130000 --courses 728
python -m benchmarks.synthetic h-and-m OUT --users 137000 --items 30000 --events 3000000
python -m benchmarks.synthetic otto OUT --sessions 130000 --items 100000 --events 2200000
python -m benchmarks.synthetic session OUT --events 1000000
python -m benchmarks.synthetic wide OUT --layout rows --columns 200
"""

from pathlib import Path

from benchmarks.script import run_script
from benchmarks.simulators.h_and_m import write_shop
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from benchmarks.simulators.plain import (
    write_flat,
    write_last,
    write_random,
    write_sessions,
)
from benchmarks.simulators.wide import LAYOUTS, write_wide
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.simulated.hahow import write_demo


def hahow(folder: Path, users: int = 130_000, courses: int = 728, seed: int = 0) -> None:
    """Undated purchases in given splits, in Hahow's layout."""
    _require_empty(folder)
    write_demo(folder, users=users, courses=courses, seed=seed)


def h_and_m(
    folder: Path,
    users: int = 137_000,
    items: int = 30_000,
    events: int = 3_000_000,
    days: int = 728,
    seed: int = 0,
) -> None:
    """A dated log with repeat purchases, in H&M's layout."""
    _require_empty(folder)
    write_shop(folder, users=users, items=items, events=events, days=days, seed=seed)


def otto(
    folder: Path,
    sessions: int = 130_000,
    items: int = 100_000,
    events: int = 2_200_000,
    seed: int = 0,
) -> None:
    """Sessions of clicks, carts and orders, in OTTO's layout."""
    _require_empty(folder)
    write_otto(folder, sessions=sessions, items=items, events=events, seed=seed)


def instacart(
    folder: Path,
    users: int = 20_600,
    items: int = 50_000,
    lines: int = 3_500_000,
    test_orders: int = 7_500,
    seed: int = 0,
) -> None:
    """Grocery orders and their lines, in Instacart's layout."""
    _require_empty(folder)
    write_instacart(
        folder, users=users, items=items, lines=lines, test_orders=test_orders, seed=seed
    )


def flat(
    folder: Path, users: int = 30_000, items: int = 50_000, events: int = 300_000, seed: int = 0
) -> None:
    """A dated log over a catalogue with no best sellers."""
    _require_empty(folder)
    write_flat(folder, users=users, items=items, events=events, seed=seed)


def last(folder: Path, events: int = 100_000, seed: int = 0) -> None:
    """Ordered events, of which each user's next is hidden."""
    _require_empty(folder)
    write_last(folder, events=events, seed=seed)


def random(folder: Path, events: int = 100_000, seed: int = 0) -> None:
    """Pairs in no order, of which a random fifth is hidden."""
    _require_empty(folder)
    write_random(folder, events=events, seed=seed)


def session(folder: Path, events: int = 100_000, seed: int = 0) -> None:
    """Whole sessions, and the openings of new ones."""
    _require_empty(folder)
    write_sessions(folder, events=events, seed=seed)


def wide(
    folder: Path,
    layout: str = "rows",
    rows: int = 8_000,
    columns: int = 200,
    categories: float = 0.5,
    seed: int = 0,
    answers: Path | None = None,
) -> None:
    """A wide table of rows, lists or users. --answers is a CSV file for the test's true items."""
    _require_empty(folder)
    if layout not in LAYOUTS:
        raise InputError(f"there is no layout {layout!r}. {suggest(layout, LAYOUTS)}")
    true = write_wide(folder, layout, rows=rows, columns=columns, categories=categories, seed=seed)
    if answers:
        true.to_csv(answers, index=False)


def _require_empty(folder: Path) -> None:
    # The synthetic files have the real ones' names, and would overwrite them.
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Name a new or empty folder.")


if __name__ == "__main__":
    run_script(hahow, h_and_m, otto, instacart, flat, last, random, session, wide)
