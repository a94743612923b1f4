"""Write a seeded synthetic competition of any size.

python benchmarks/synthetic.py hahow OUT --users 130000 --courses 728
python benchmarks/synthetic.py h-and-m OUT --users 137000 --items 30000 --events 3000000
"""

from pathlib import Path

from script import run_script

from shortlist.competition.errors import InputError
from shortlist.competition.simulated.h_and_m import write_shop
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


def _require_empty(folder: Path) -> None:
    # The synthetic files have the real ones' names, and would overwrite them.
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Name a new or empty folder.")


if __name__ == "__main__":
    run_script(hahow, h_and_m)
