from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import DEFAULT_OUT, CompetitionFile, Data, Encoding, Json, Out
from shortlist.cli.run_arguments import DataTrack, choose_track
from shortlist.cli.terminal import print_json


def submit(
    file: Annotated[
        str,
        Argument(help="user,item,score rows or lists, as TEST.csv or TEST.csv,VALIDATION.csv."),
    ],
    data: Data,
    track: DataTrack = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    note: Annotated[str, Option(help="A note to keep with the new run.")] = "",
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Turn an outside model's scores into a run with a checked submission. Nothing is uploaded."""
    from shortlist.competition.load import load_competition
    from shortlist.runs.blending.run import submit_file
    from shortlist.runs.entries import find_entry

    entry, loaded = find_entry(out, file), load_competition(data, competition, encoding)
    name = choose_track(loaded, track).name
    run = submit_file(entry, loaded, track=name, out=out, note=note)
    record = run.track(name)
    submission = str(run.submission(name)) if record.submission else None
    if as_json:
        value = record.score and record.score.value
        print_json(
            {"id": run.id, "metric": record.metric, "value": value, "submission": submission}
        )
        return
    if record.score:
        print(f"{record.metric_label} on the validation users: {record.score.value:.4f}")
    upload = f" File to upload:\n{submission}" if record.submission else ""
    print(f"Saved as run {run.id}.{upload}")
