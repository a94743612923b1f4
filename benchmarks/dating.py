"""Estimated purchase dates against the hidden true ones of a synthetic competition.

python -m benchmarks.dating
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.load import load_competition
from shortlist.competition.simulated.hahow import write_demo

WINDOWS = 4  # that the train span reaches into


def main(users: int = 130_000, courses: int = 728) -> None:
    """Compare the estimate with dates drawn evenly over the train span."""
    with TemporaryDirectory() as folder:
        truth = write_demo(Path(folder), users=users, courses=courses)
        history = load_competition(Path(folder)).holdout().history_before("validation")
    events, window = history.events, history.window
    pairs = history.users.ids[events.user], history.items.ids[events.item]
    true = truth.set_index(["user", "item"]).time.loc[list(zip(*pairs, strict=True))].to_numpy()
    even = np.random.default_rng(0).uniform(true.min(), window.start, len(true))

    def sales(times: np.ndarray) -> np.ndarray:
        """Each course's purchases in each of the windows before the cut."""
        windows_ago = ((window.start - times) // window.days).astype(int)
        return np.bincount(
            WINDOWS * events.item + windows_ago, minlength=WINDOWS * len(history.items)
        )

    def misplaced_share(times: np.ndarray) -> float:
        """A sale in the wrong window makes two counts wrong."""
        return abs(sales(times) - sales(true)).sum() / 2 / len(true)

    rows = [
        (name, np.median(abs(times - true)), misplaced_share(times))
        for name, times in {"estimated": events.time, "even": even}.items()
    ]
    print_table(["dates", "median error in days", "share of sales in the wrong window"], rows)


if __name__ == "__main__":
    run_script(main)
