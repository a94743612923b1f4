from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from shortlist.cli.arguments import CompetitionFile, Data, Encoding, Json
from shortlist.cli.run_arguments import DataTrack, choose_track
from shortlist.cli.terminal import print_json


def check(
    file: Annotated[Path, Argument(help="The submission.")],
    data: Data,
    track: DataTrack = None,
    split: Annotated[
        Literal["test", "validation"], Option(help="Whose predictions the file holds.")
    ] = "test",
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Say whether Kaggle would accept a file, and whether it wastes slots."""
    from shortlist.competition.load import load_competition
    from shortlist.submissions.check import check_submission

    loaded = load_competition(data, competition, encoding)
    findings = check_submission(file, loaded, choose_track(loaded, track), split)
    if as_json:
        print_json({"ok": not findings.errors, **asdict(findings)})
    else:
        for kind, lines in (("error", findings.errors), ("warning", findings.warnings)):
            for line in lines:
                print(f"{kind}: {line}")
        print(f"Kaggle would {'refuse' if findings.errors else 'accept'} {file}")
    if findings.errors:
        raise Exit(1)
