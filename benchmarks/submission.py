"""A check on the submission pass, which has no score: what do its files recommend?

python -m benchmarks.submission [RUN] [--out DIR]

The top slots should go to unsold items about as often as purchases did in earlier windows.
"""

from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.arrays import NO_ITEM
from shortlist.competition.competition import Competition
from shortlist.competition.track import Track
from shortlist.store.folder import Run, find_run
from shortlist.submissions.read import read_predictions

TOP, WINDOWS, SHOWN = 10, 3, 10


def describe(run: Run, competition: Competition, track: Track) -> None:
    folds = competition.folds(track)
    history = folds.history("test")
    items = history.items
    top = read_predictions(run.submission(track.name)).top(track.rows, items.ids, TOP)

    shares = []
    for fold in reversed([*islice(folds.training_folds(None), WINDOWS)]):
        own = fold.take(fold.rows_of(track.spec.audience)) if track.spec.audience else fold
        bought = own.labels.indices
        shares.append((f"purchases, {fold.name}", 1 - fold.history.sold[bought].mean()))
    for n in (3, TOP):
        listed = top[:, :n][top[:, :n] != NO_ITEM]
        shares.append((f"top {n} slots, {folds.name('test')}", 1 - history.sold[listed].mean()))
    print_table([track.name, "share to unsold items"], shares)

    reach = np.bincount(listed, minlength=len(items)) / len(track.rows)
    names = competition.titles(items.ids.tolist())
    rows = (
        (names[item], reach[item], history.buyers[item])
        for item in np.argsort(-reach, kind="stable")[:SHOWN]
    )
    print_table(["item", f"share of lists with it in the top {TOP}", "buyers so far"], rows, " ")
    print()


def main(run: Annotated[str, typer.Argument()] = "latest", out: Path = Path("out")) -> None:
    """For each track of items in a run."""
    found = find_run(out, run)
    competition = found.competition()
    for name, record in found.record.tracks.items():
        if record.submission and (track := competition.track(name)).spec.groups is None:
            describe(found, competition, track)


if __name__ == "__main__":
    run_script(main)
