from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, CompetitionFile, Encoding, Json, Out, Seed
from shortlist.cli.run_arguments import OneTrack, RunData
from shortlist.cli.terminal import print_json, print_table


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
    from shortlist.runs.blending.run import blend_runs
    from shortlist.runs.blending.weights import parse_weights
    from shortlist.runs.entries import find_entry, named_competition
    from shortlist.store.record import leak_warning

    entries = [find_entry(out, member) for member in members]
    run = blend_runs(
        entries,
        named_competition(entries, data, competition, encoding),
        out=out,
        weights=None if weights is None else parse_weights(weights),
        track=track,
        seed=seed,
        note=note,
    )
    tracks = run.record.tracks
    files = {name: str(run.submission(name)) for name in tracks if tracks[name].submission}
    if as_json:
        results = {
            name: {
                "metric": record.metric,
                **dict.fromkeys(["value", record.metric], record.score and record.score.value),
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
        if record.leaks:
            print(leak_warning(record.leaks))
        print()
    heading = " Files to upload:" if files else ""
    print(f"Saved as run {run.id}.{heading}", *files.values(), sep="\n")
