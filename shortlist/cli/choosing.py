"""The commands that choose what to upload: `compare`, `alike` and `blend`."""

from collections.abc import Mapping
from dataclasses import asdict
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Encoding,
    Json,
    MetricName,
    OneTrack,
    Out,
    RunData,
    Seed,
    SegmentsBy,
)
from shortlist.cli.terminal import as_typed, print_caveats, print_json, print_table
from shortlist.competition.errors import InputError

if TYPE_CHECKING:
    from shortlist.api import Comparison, Difference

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
    by: SegmentsBy = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="With --truth, skip users who have no label.")
    ] = False,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Tell whether B beats A on validation by more than luck, and where."""
    from shortlist.api import DataOptions, compare

    found = compare(
        *_split_sides(sides),
        track=track,
        metric=metric,
        k=k,
        by=by,
        competition=DataOptions(data, competition, encoding),
        truth=truth,
        skip_empty=skip_empty,
        out=out,
    ).details
    a, b = " ".join(found.a), " ".join(found.b)
    if as_json:
        print_json({"a": a, "b": b, "tracks": [*map(asdict, found.tracks)]})
        return
    print(f"A: {a}\nB: {b}")
    for result in found.tracks:
        _print_comparison(result)


def _split_sides(names: list[str]) -> tuple[list[str], list[str]]:
    if names.count(VERSUS) == 1:
        middle = names.index(VERSUS)
        return names[:middle], names[middle + 1 :]
    if len(names) != 2:
        raise InputError(f"give two runs or files, or several a side as in: A1 A2 {VERSUS} B1 B2")
    return names[:1], names[1:]


def _print_comparison(result: "Comparison") -> None:
    from shortlist.api import Backtest, leak_warning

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
            _print_differences(result, "segment, over the folds", result.segments)
    else:
        _print_differences(result, "segment", {"all": result.overall, **result.segments})
    print_caveats(result.caveats)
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


def alike(
    members: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Runs or submissions; by default the best five recipes."),
    ] = None,
    track: OneTrack = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Show how alike runs are, to choose finals that won't fail together."""
    from shortlist.api import DataOptions, alike

    where = DataOptions(data, competition, encoding)
    found = alike(members or (), track=track, competition=where, out=out)
    results = {}
    for name, split in found.attrs["splits"].items():
        table = found.loc[name]
        scores = {run: None if isnan(score) else score for run, score in table.score.items()}
        results[name] = {"split": split, "scores": scores, "alike": table[table.index].to_dict()}
    if as_json:
        print_json(results)
        return
    for name, result in results.items():
        rows = [
            (number, run, result["scores"][run], *(f"{value:.2f}" for value in others.values()))
            for number, (run, others) in enumerate(result["alike"].items(), 1)
        ]
        files = "submissions" if result["split"] == "test" else "validation predictions"
        title = f"{name}: how alike the {files} are, where 1 is the same"
        print_table(
            ["#", "run", "score", *(str(row[0]) for row in rows)], rows, title, unbroken="run"
        )
        print()


def blend(
    members: Annotated[
        list[str],
        Argument(help="Runs, or CSVs as SUBMISSION.csv or SUBMISSION.csv,VALIDATION.csv."),
    ],
    weights: Annotated[
        str | None, Option(help="One for each member, as in 2,1. Searched if not given.")
    ] = None,
    track: OneTrack = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    note: Annotated[str, Option(help="A note to keep with the new run.")] = "",
    seed: Seed = 0,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Fuse runs, submissions or tables of scores into a new run."""
    from shortlist.api import DataOptions, blend, leak_warning

    given = None if weights is None else _parse_weights(weights)
    run = blend(
        members,
        given,
        track=track,
        competition=DataOptions(data, competition, encoding),
        out=out,
        seed=seed,
        note=note,
    )
    tracks = run.record.tracks
    files = {
        name: as_typed(run.submission(name), out) for name in tracks if tracks[name].submission
    }
    if as_json:
        results = {
            name: {
                "metric": record.metric,
                "value": record.score and record.score.value,
                "caveats": record.caveats,
                "leaks": record.leaks,
                "tuned": record.tuned,
                "weights": record.weights["all"],
                "submission": files.get(name),
            }
            for name, record in tracks.items()
        }
        print_json({"id": run.id, "tracks": results})
        return
    for name, record in tracks.items():
        scores = run.scores[name]
        rows: list[tuple[object, ...]] = [
            (member, weight, scores.get(member)) for member, weight in record.weights["all"].items()
        ]
        label = "blend (tuned, cross-validated)" if record.tuned else "blend"
        rows.append((label, None, scores.get(record.model)))
        print_table(["member", "weight", record.metric_label], rows, name)
        print_caveats(record.caveats)
        if record.leaks:
            print(leak_warning(record.leaks))
        print()
    heading = " Files to upload:" if files else ""
    print(f"Saved as run {run.id}.{heading}", *files.values(), sep="\n")


def _parse_weights(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--weights is {text!r}, but must be numbers, as in 2,1.") from None
