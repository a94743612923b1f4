"""The commands for a file of predictions: `score`, `check`, `submit` and `upload`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, confirm, echo

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    DataTrack,
    Encoding,
    Json,
    MetricName,
    OneTrack,
    Out,
    RunData,
)
from shortlist.cli.terminal import as_typed, print_json
from shortlist.competition.errors import InputError


def score(
    prediction: Annotated[Path, Option(help="Users and their lists, or user,item,score rows.")],
    truth: Annotated[
        Path | None, Option(help="Users and their true ids, if not the track's validation labels.")
    ] = None,
    metric: MetricName = None,
    k: Annotated[
        int | None, Option("-k", "--k", help="How many ids count: the track's k, or else 50.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="A competition, whose track gives the metric and k.")
    ] = None,
    track: DataTrack = None,
    competition: CompetitionFile = None,
    column: Annotated[
        str | None, Option("--col", help="The column of ids, where a file has several.")
    ] = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="Leave out users whose truth is empty.")
    ] = False,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Score a prediction file against the truth, by MAP@50 unless told otherwise."""
    from shortlist.api import caveat_lines, load, score

    if data is None and (truth is None or track or competition):
        raise InputError("give --truth, or --data for a track's metric and validation labels.")
    loaded = load(data, competition, encoding, out=out) if data else None
    if truth is None:
        # One encoding for all files is the data's, as a run's own files are UTF-8.
        encoding = ",".join(entry for entry in (encoding or "").split(",") if "=" in entry)
    result = score(
        prediction,
        truth or loaded,
        competition=loaded,
        k=k,
        skip_empty=skip_empty,
        metric=metric,
        track=track,
        column=column,
        encoding=encoding,
    )
    if as_json:
        named = {"metric": result.metric.name, "value": result, "caveats": result.caveats}
        users = {"missing": result.missing, "extra": result.extra, "empty": result.empty}
        print_json({**named, "k": result.metric.k, "users": result.users, **users})
    else:
        print(f"{result.metric} over {result.users:,} users\n{result:.10f}")
        for line in caveat_lines(result.caveats):
            echo(line, err=True)  # so that the score stays the last line of the output


def check(
    file: Annotated[Path, Argument(help="The submission.")],
    data: Data,
    track: DataTrack = None,
    split: Annotated[
        Literal["test", "validation"], Option(help="Whose predictions the file holds.")
    ] = "test",
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Say whether Kaggle would accept a file, and whether it wastes slots."""
    from shortlist.api import check, load

    found = check(file, load(data, competition, encoding, out=out), track, split)
    errors, warnings = (
        found.problem[found.level == level].tolist() for level in ("error", "warning")
    )
    if as_json:
        print_json({"ok": not errors, "errors": errors, "warnings": warnings})
    else:
        for level, problem in found.itertuples(index=False):
            print(f"{level}: {problem}")
        print(f"Kaggle would {'refuse' if errors else 'accept'} {file}")
    if errors:
        raise Exit(1)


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
    from shortlist.api import caveat_lines, load, submit

    run = submit(file, load(data, competition, encoding, out=out), track, out=out, note=note)
    (record,) = run.record.tracks.values()
    submission = as_typed(run.submission(), out) if record.submission else None
    if as_json:
        value = record.score and record.score.value
        score = {"metric": record.metric, "value": value, "caveats": record.caveats}
        print_json({"id": run.id, **score, "submission": submission})
        return
    if record.score:
        scored = f"{record.metric_label} on the validation users: {record.score.value:.4f}"
        print(scored, *caveat_lines(record.caveats), sep="\n")
    upload = f" File to upload:\n{submission}" if record.submission else ""
    print(f"Saved as run {run.id}.{upload}")


def upload(
    source: Annotated[str, Argument(metavar="RUN|FILE", help="A run, or a submission file.")],
    track: OneTrack = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Don't ask before sending.")] = False,
    message: Annotated[str | None, Option(help="The description to show on Kaggle.")] = None,
    timeout: Annotated[int, Option(min=0, help="Seconds to wait for the score.")] = 300,
    kaggle: Annotated[
        str | None, Option(help="The competition's slug, if not the track's.")
    ] = None,
    retry_rejected: Annotated[
        bool, Option("--retry-rejected", help="Send a file again that Kaggle rejected.")
    ] = False,
    data: RunData = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    as_json: Json = False,
) -> None:
    """Check a submission, send it to Kaggle and record its score."""
    from shortlist.api import DataOptions, upload

    def ask(file: Path, allowance: str) -> None:
        echo(allowance, err=True)
        if not yes:
            confirm(f"Spend one on {file}?", abort=True, err=True)

    sent = upload(
        source,
        track=track,
        kaggle=kaggle,
        message=message,
        timeout=timeout,
        retry_rejected=retry_rejected,
        confirm=ask,
        competition=DataOptions(data, competition, encoding),
        out=out,
    )
    if as_json:
        print_json(sent.model_dump(mode="json"))
        return
    if sent.public_score is None:
        print(f"Kaggle accepted submission {sent.ref}, and shows no public score.")
    else:
        print(f"Public score of submission {sent.ref}: {sent.public_score:g}")
    if sent.private_score is not None:
        print(f"Private score: {sent.private_score:g}")
