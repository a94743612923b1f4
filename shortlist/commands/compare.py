from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shortlist.commands.arguments import DEFAULT_OUT, CompetitionFile, Encoding, Json, Out, Seed
from shortlist.commands.run_arguments import OneTrack, RunData
from shortlist.competition.errors import InputError
from shortlist.terminal import print_json, print_table

if TYPE_CHECKING:
    from shortlist.comparing.comparison import Comparison

Side = Annotated[str, Argument(help="A run, or a CSV of validation predictions.")]


def compare(
    a: Side,
    b: Side,
    track: OneTrack = None,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    truth: Annotated[Path | None, Option(help="A CSV of labels, in place of the data.")] = None,
    k: Annotated[int | None, Option("-k", min=1, help="The track's, or else 50.")] = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="With --truth, skip users who have no label.")
    ] = False,
    seed: Seed = 0,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Tell whether B beats A on validation, and where."""
    from shortlist.comparing.comparison import compare_on_file, compare_on_track
    from shortlist.runs.entries import find_entry, shared_competition, shared_tracks

    entries = [find_entry(out, a), find_entry(out, b)]
    run = entries[0].run or entries[1].run
    if truth and data:
        raise InputError("give --truth or --data, not both: the data has its own labels.")
    if skip_empty and not truth:
        raise InputError("--skip-empty goes with --truth. A track says for itself whom it scores.")
    if not (run or truth or data):
        raise InputError("to compare plain CSVs, give --data and --track, or --truth.")
    if truth is None:
        names = shared_tracks(entries, track)
        loaded = shared_competition(entries, data, competition, encoding)
        results = [compare_on_track(entries, loaded, name, k, seed) for name in names]
    else:
        if run:
            track, *others = shared_tracks(entries, track)
            if others:
                raise InputError("--truth holds one track's labels. Name it with --track.")
            k = k or run.track(track).k
        results = [compare_on_file(entries, truth, track, k or 50, skip_empty, seed, encoding)]

    if as_json:
        tracks = [asdict(result) for result in results]
        print_json({"a": entries[0].name, "b": entries[1].name, "tracks": tracks})
        return
    print(f"A: {entries[0].name}\nB: {entries[1].name}")
    for result in results:
        _print_comparison(result)


def _print_comparison(result: "Comparison") -> None:
    overall = result.overall
    rows = [
        (
            name,
            d.users,
            d.a,
            d.b,
            f"{d.difference:+.4f}",
            f"{d.low:+.4f} to {d.high:+.4f}",
            d.verdict,
        )
        for name, d in {"all": overall, **result.segments}.items()
    ]
    a, b = (side + " (tuned)" * (side in result.tuned) for side in "AB")
    title = f"\n{result.track or 'validation'}, MAP@{result.k}: {overall.verdict}"
    print_table(["segment", "users", a, b, "B - A", "95% interval", "verdict"], rows, title)
