from typing import Annotated

from typer import Argument, Option, confirm, echo

from shortlist.cli.arguments import DEFAULT_OUT, CompetitionFile, Encoding, Json, Out
from shortlist.cli.run_arguments import OneTrack, RunData
from shortlist.cli.terminal import print_json
from shortlist.competition.errors import InputError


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
    from shortlist.runs import entries
    from shortlist.runs.sending import Parcel, send_once
    from shortlist.submissions.check import require_acceptable

    entry = entries.find_entry(out, source)
    name, *others = entries.shared_tracks([entry], track)
    if others:
        raise InputError(f"choose a track with --track: {', '.join([name, *others])}.")
    if (file := entry.file or entry.submission(name)) is None:
        raise InputError(f"run {entry.name} has no submission for {name}: it only validated.")
    if entry.run and file.absolute() == entry.run.validation(name):
        raise InputError(f"{file} holds validation predictions. Upload the run, {entry.name}.")
    loaded = entries.shared_competition([entry], data, competition, encoding)
    if not (slug := kaggle or loaded.track(name).spec.kaggle):
        raise InputError(
            f"track {name} has no `kaggle` slug. Give the competition's with --kaggle."
        )
    require_acceptable(file, loaded, loaded.track(name))

    def ask(allowance: str) -> None:
        echo(allowance, err=True)
        if not yes:
            confirm(f"Spend one on {file}?", abort=True, err=True)

    description = message or (f"run {entry.name}" if entry.run else file.name)
    parcel = Parcel(file, name, slug, entry.run)
    sent = send_once(parcel, out, description, timeout, ask, retry_rejected=retry_rejected)
    if as_json:
        print_json(sent.model_dump(mode="json"))
        return
    if sent.public_score is None:
        print(f"Kaggle accepted submission {sent.ref}, and shows no public score.")
    else:
        print(f"Public score of submission {sent.ref}: {sent.public_score:g}")
    if sent.private_score is not None:
        print(f"Private score: {sent.private_score:g}")
