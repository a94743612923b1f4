"""How time and memory grow with the size of a synthetic competition.

python -m benchmarks.growth hahow hahow-x10 score --data out/synthetic
python -m benchmarks.growth last last-x10 otto-tenth instacart flat
"""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.measure import Cost, measure_shortlist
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
from shortlist.cli.terminal import print_table
from shortlist.competition.simulated.cells import hex_ids, list_cells, random_bytes
from shortlist.competition.simulated.hahow import write_demo


class Case(StrEnum):
    HAHOW = "hahow"
    HAHOW_X10 = "hahow-x10"
    H_AND_M_TENTH = "h-and-m-tenth"
    H_AND_M = "h-and-m"
    OTTO_TENTH = "otto-tenth"
    OTTO = "otto"
    INSTACART = "instacart"
    FLAT = "flat"
    WINDOWS = "windows"
    WINDOWS_X10 = "windows-x10"
    LAST = "last"
    LAST_X10 = "last-x10"
    RANDOM = "random"
    RANDOM_X10 = "random-x10"
    SESSION = "session"
    SESSION_X10 = "session-x10"
    SCORE = "score"


TENFOLD = "-x10"  # ends the name of a case that has ten times the events of another
COURSES = 728  # as many as Hahow has
ID_BYTES = 12
BLOCKS = 20


def write_lists(folder: Path, users: int = 1_000_000) -> None:
    """50 predictions and up to 3 true items for each user, with ids as long as Hahow's."""
    rng = np.random.default_rng(0)
    user_ids, item_ids = (hex_ids(random_bytes(rng, count, ID_BYTES)) for count in (users, COURSES))
    for name, length in {"prediction": 50, "truth": 3}.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            for number, block in enumerate(np.array_split(rng.permutation(users), BLOCKS)):
                # Steps of at most 14 keep 50 of 728 items distinct.
                items = rng.integers(1, 15, (len(block), length)).cumsum(1).ravel()
                rows = np.repeat(np.arange(len(block)), length)
                cells = list_cells(rows, items, item_ids, len(block), " ")
                table = pd.DataFrame({"user": user_ids[block], "items": cells})
                table.to_csv(file, index=False, header=number == 0)


WRITERS: dict[Case, Callable[[Path], object]] = {
    Case.HAHOW: partial(write_demo, users=130_000, courses=COURSES),
    Case.HAHOW_X10: partial(write_demo, users=1_300_000, courses=COURSES),
    Case.H_AND_M_TENTH: partial(write_shop, users=137_000, items=30_000, events=3_000_000),
    Case.H_AND_M: partial(write_shop, users=1_370_000, items=105_000, events=31_000_000),
    Case.OTTO_TENTH: partial(write_otto, sessions=1_300_000, items=600_000, events=22_000_000),
    Case.OTTO: partial(write_otto, sessions=13_000_000, items=1_800_000, events=217_000_000),
    Case.INSTACART: partial(
        write_instacart, users=206_000, items=50_000, lines=35_000_000, test_orders=75_000
    ),
    Case.FLAT: partial(write_flat, users=300_000, items=500_000, events=3_000_000),
    Case.WINDOWS: partial(write_flat, users=10_000, items=5_000, events=100_000),
    Case.WINDOWS_X10: partial(write_flat, users=100_000, items=50_000, events=1_000_000),
    Case.LAST: partial(write_last, events=100_000),
    Case.LAST_X10: partial(write_last, events=1_000_000),
    Case.RANDOM: partial(write_random, events=100_000),
    Case.RANDOM_X10: partial(write_random, events=1_000_000),
    Case.SESSION: partial(write_sessions, events=100_000),
    Case.SESSION_X10: partial(write_sessions, events=1_000_000),
    Case.SCORE: write_lists,
}


def data_for(case: Case, data: Path) -> Path:
    """The case's folder, written if it is missing. It appears only once it is complete."""
    folder = data / case
    if not folder.exists():
        typer.echo(f"writing {folder}", err=True)
        data.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=data) as scratch:
            draft = Path(scratch, case)
            draft.mkdir()
            WRITERS[case](draft)
            draft.rename(folder)
    return folder


def run(case: Case, folder: Path) -> Cost:
    if case is Case.SCORE:
        files = "--prediction", folder / "prediction.csv", "--truth", folder / "truth.csv"
        return measure_shortlist("score", *files)
    with TemporaryDirectory(dir=folder.parent) as out:
        return measure_shortlist("track", "all", "--data", folder, "--out", out)


def main(
    cases: Annotated[list[Case], typer.Argument(help="What to run, one after the other.")],
    data: Annotated[Path, typer.Option(help="Keeps the data for reuse.")] = Path("out/synthetic"),
) -> None:
    """Time `track all` with an empty cache, or `score` on a million users."""
    folders = {case: data_for(case, data) for case in cases}
    costs = {case: run(case, folder) for case, folder in folders.items()}
    rows = [(case, *cost.cells(), f"{cost.cores:.1f}") for case, cost in costs.items()]
    print_table(["synthetic case", "seconds", "peak GB", "busy cores"], rows)
    seconds = {case.value: cost.seconds for case, cost in costs.items()}
    for name in seconds:
        if name + TENFOLD in seconds:
            ratio = seconds[name + TENFOLD] / seconds[name]
            print(f"{name}: ten times the events took {ratio:.1f} times as long.")


if __name__ == "__main__":
    run_script(main)
