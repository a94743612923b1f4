"""Public benchmarks and real competitions: the score on the hidden answers, beside validation.

python -m benchmarks.suite DATA [--effort default] [--only beauty] [--model popularity]
python -m benchmarks.suite DATA --effort best --set sources+=transformer

DATA holds a folder for each benchmark, one in `contests/` for each competition, and
`answers/NAME.csv` with the hidden labels. Only the scorer reads those, after the run has ended.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import shortlist
from benchmarks.measure import measure_shortlist
from benchmarks.script import run_script
from shortlist.cli.arguments import Overrides
from shortlist.cli.terminal import print_table

BENCHMARKS = [
    *("beauty", "diginetica", "gowalla", "ta-feng", "xmrec", "instacart-sample", "otto-layout")
]
# These come as their organisers laid them out, so `init` is told just what their rules say.
CONTESTS = {
    "amexpert": "--metric map -k 3",
    "event-rec": "--metric map -k 200",
    "zimnat": "--metric logloss",
    "flights": "--metric map -k 5",
    "capillary": "--metric map -k 10 --days 60",
}
# And these are played from their files in examples/.
EXAMPLES = {
    name: next((Path(__file__).parents[1] / "examples").glob(f"{name}.*"))
    for name in ("ebnerd", "eedi", "mq2008", "dacon-jobs", "lastfm", "globo")
}


def find_data(data: Path, name: str, scratch: Path) -> tuple[Path, Path | None]:
    """A data set's folder, and any competition file that it needs. A draft goes into `scratch`."""
    if name in CONTESTS:
        folder, file = data / "contests" / name, scratch / "competition.toml"
        measure_shortlist("init", "--data", folder, "--to", file, *CONTESTS[name].split())
        return folder, file
    return (data / "contests" / name, EXAMPLES[name]) if name in EXAMPLES else (data / name, None)


def measure_one(data: Path, name: str, options: list[str]) -> list[object]:
    with TemporaryDirectory() as out:
        folder, file = find_data(data, name, Path(out))
        options = [*options, *(["--competition", str(file)] if file else [])]
        cost = measure_shortlist("track", "all", "--data", folder, "--out", out, *options)
        competition = shortlist.load(folder, file)
        run = shortlist.open_run(out=out, competition=competition)
        # An example may write a layout of its own, which only its organisers can score.
        predicted = run.predictions() if name in EXAMPLES else run.submission()
        test = shortlist.score(predicted, data / "answers" / f"{name}.csv", competition=competition)
    (record,) = run.record.tracks.values()
    members = {model: score.value for model, score in record.scores.items()}
    validation = members.pop(record.model)
    choose = min if test.metric.lower_is_better else max
    best = choose(members, key=members.__getitem__, default=None)
    member = best and f"{members[best]:.4f} {best}"
    return [
        name,
        str(test.metric),
        float(test),
        validation,
        record.validation_users,
        member,
        *cost.cells(),
    ]


def main(
    data: Path,
    effort: Annotated[str, typer.Option(help="quick, default or best.")] = "default",
    only: Annotated[list[str] | None, typer.Option(help="Only these data sets.")] = None,
    model: Annotated[
        str | None, typer.Option(help="One generator, in place of the recipe.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Run each data set with an empty cache, and score its submission on the hidden answers."""
    rows, options = [], ["--effort", effort, *(["--model", model] if model else [])]
    options += [f"--set={setting}" for setting in overrides or []]
    for name in only or [*BENCHMARKS, *CONTESTS, *EXAMPLES]:
        rows.append(measure_one(data, name, options))
        typer.echo(rows[-1], err=True)
    header = ["data", "metric", "test", "validation", "rows", "best member", "seconds", "peak GB"]
    print_table(header, rows)


if __name__ == "__main__":
    run_script(main)
