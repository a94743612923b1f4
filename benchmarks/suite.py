"""The default and `best` on public benchmarks, beside the published figures.

python -m benchmarks.suite DATA [--effort default] [--only beauty]

DATA holds a folder for each data set, and `answers/NAME.csv` with its hidden labels. Only the
scorer reads those, after the run has ended.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.measure import measure_shortlist
from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.load import load_competition
from shortlist.competition.metrics.scoring import score_lists
from shortlist.store.folder import find_run
from shortlist.submissions.read import read_pair

# docs/results.md gives their sources, and says how their protocols differ from ours.
PUBLISHED = {
    "beauty": "0.0611 BSARec",
    "diginetica": "0.1907 COTREC",
    "gowalla": "0.1872 SimpleX",
    "ta-feng": "0.1526 DNNTSP",
    "xmrec": None,
    "instacart-sample": None,
    "otto-layout": None,
}


def measure_one(data: Path, name: str, effort: str) -> list[object]:
    with TemporaryDirectory() as out:
        options = "--data", data / name, "--out", out, "--effort", effort
        cost = measure_shortlist("track", "all", *options)
        run = find_run(Path(out), "latest")
        (track,) = load_competition(data / name).tracks.values()
        lists = read_pair(run.submission(track.name), data / "answers" / f"{name}.csv")
    scores = run.scores[track.name]
    blend = scores.pop("blend")
    member = max(scores, key=lambda model: scores[model])
    answers = score_lists(*lists, track.metric).value
    validation = [blend, f"{scores[member]:.4f} {member}"]
    return [name, str(track.metric), effort, answers, PUBLISHED[name], *validation, *cost.cells()]


def main(
    data: Path,
    effort: Annotated[list[str] | None, typer.Option(help="By default, default and best.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Only these data sets.")] = None,
) -> None:
    """Run each data set with an empty cache, and score its submission on the hidden answers."""
    rows = []
    for name in only or PUBLISHED:
        for level in effort or ["default", "best"]:
            rows.append(measure_one(data, name, level))
            typer.echo(rows[-1], err=True)
    header = ["data", "metric", "effort", "answers", "published", "validation", "best member"]
    print_table([*header, "seconds", "peak GB"], rows)


if __name__ == "__main__":
    run_script(main)
