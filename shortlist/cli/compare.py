from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, CompetitionFile, Encoding, Json, Out
from shortlist.cli.run_arguments import MetricName, OneTrack, RunData
from shortlist.cli.terminal import print_json, print_table
from shortlist.competition.errors import InputError

if TYPE_CHECKING:
    from shortlist.runs.comparing.comparison import Comparison
    from shortlist.runs.comparing.luck import Difference

VERSUS = "vs"


def compare(
    sides: Annotated[
        list[str],
        Argument(
            metavar="A B",
            help="Runs, or files of validation predictions. For several seeds: A1 A2 vs B1 B2.",
        ),
    ],
    track: OneTrack = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    truth: Annotated[Path | None, Option(help="A CSV of labels, in place of the data.")] = None,
    metric: MetricName = None,
    k: Annotated[int | None, Option("-k", min=1, help="The track's, or else 50.")] = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="With --truth, skip users who have no label.")
    ] = False,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Tell whether B beats A on validation by more than luck, and where."""
    from shortlist.runs.comparing.comparison import compare_on_truth, compare_runs
    from shortlist.runs.entries import find_entry, named_competition

    a, b = ([find_entry(out, name) for name in side] for side in _split_sides(sides))
    if truth and data:
        raise InputError("give --truth or --data, not both: the data has its own labels.")
    if skip_empty and not truth:
        raise InputError("--skip-empty goes with --truth. A track says for itself whom it scores.")
    if not (truth or data or any(entry.run for entry in a + b)):
        raise InputError("to compare plain CSVs, give --data and --track, or --truth.")
    if truth is None:
        loaded = named_competition(a + b, data, competition, encoding)
        results = compare_runs(a, b, loaded, track=track, metric=metric, k=k)
    else:
        result = compare_on_truth(
            a, b, truth, track=track, metric=metric, k=k, skip_empty=skip_empty, encoding=encoding
        )
        results = [result]

    first, second = (" ".join(entry.name for entry in side) for side in (a, b))
    if as_json:
        print_json({"a": first, "b": second, "tracks": [asdict(result) for result in results]})
        return
    print(f"A: {first}\nB: {second}")
    for result in results:
        _print_comparison(result)


def _split_sides(names: list[str]) -> tuple[list[str], list[str]]:
    if names.count(VERSUS) == 1:
        middle = names.index(VERSUS)
        return names[:middle], names[middle + 1 :]
    if len(names) != 2:
        raise InputError(f"give two runs or files, or several a side as in: A1 A2 {VERSUS} B1 B2")
    return names[:1], names[1:]


def _print_comparison(result: "Comparison") -> None:
    from shortlist.store.record import Backtest, leak_warning

    caveat = ", but leakage makes that meaningless" if result.leaks else ""
    title = f"{result.track or 'validation'}, {result.metric_label}"
    print(f"\n{title}: {result.overall.verdict}{caveat}")
    for side, features in result.leaks.items():
        print(f"{side}: {leak_warning(features)}")
    if result.folds:
        _print_differences(result, "fold", {**result.folds, "mean": result.overall})
        a = Backtest.of({name: fold.a for name, fold in result.folds.items()})
        b = Backtest.of({name: fold.b for name, fold in result.folds.items()})
        print(f"Mean ± standard deviation over the folds: A {a}, B {b}")
        if result.segments:
            print()
            _print_differences(result, "segment of the latest fold", result.segments)
    else:
        _print_differences(result, "segment", {"all": result.overall, **result.segments})
    if result.advice:
        print(result.advice)


def _print_differences(result: "Comparison", kind: str, rows: Mapping[str, "Difference"]) -> None:
    a, b = (f"{side} (tuned)" if side in result.tuned else side for side in "AB")
    cells = [
        (
            name,
            row.users,
            row.a,
            row.b,
            f"{row.difference:+.4f}",
            f"{row.low:+.4f} to {row.high:+.4f}",
            row.verdict,
        )
        for name, row in rows.items()
    ]
    print_table([kind, "users", a, b, "B - A", "95% interval", "verdict"], cells)
