"""Check a submission, and send it to Kaggle."""

from collections.abc import Callable
from pathlib import Path

from shortlist.api.data import Competition, DataOptions, File
from shortlist.api.results import Run
from shortlist.competition.errors import InputError
from shortlist.outputs.check import check_upload, refuse_errors
from shortlist.runs.predictions import (
    as_predictions,
    competition_for,
    find_predictions,
    shared_competition,
    shared_tracks,
)
from shortlist.runs.upload import UploadFile, send_once
from shortlist.store.uploads import Upload


def upload(
    source: Run | File,
    *,
    track: str | None = None,
    message: str | None = None,
    timeout: float = 300,
    kaggle: str | None = None,
    retry_rejected: bool = False,
    confirm: Callable[[Path, str], object] = lambda _file, _allowance: None,
    competition: Competition | DataOptions | None = None,
    out: File | None = None,
) -> Upload:
    """Check a run's submission or a file, send it, and wait up to `timeout` seconds for its score.

    The same content is never sent twice. `kaggle` is the competition's slug, if not the track's.
    `confirm` is told the file and how many uploads are left, and stops the upload by raising.
    """
    if isinstance(source, Run):
        folder, found = Path(out or source.own_out), as_predictions(source)
    else:
        found = find_predictions(folder := Path(out or "out"), str(source))
    name, *others = shared_tracks([found], track)
    if others:
        raise InputError(f"choose a track with --track: {', '.join([name, *others])}.")
    if not isinstance(file := found.file or found.submission(name), Path):
        raise InputError(f"run {found.name} has no submission for {name}: it only validated.")
    if found.run and found.file and file.absolute() == found.run.validation(name):
        raise InputError(f"{file} holds validation predictions. Upload the run, {found.name}.")
    if found.run and found.run.track(name).written:
        file = found.run.submission(name)
    data = (
        competition_for([found], competition)
        if isinstance(competition, Competition)
        else shared_competition([found], *(competition or DataOptions()))
    )
    if not (slug := kaggle or data.track(name).spec.kaggle):
        raise InputError(
            f"track {name} has no `kaggle` slug. Give the competition's with --kaggle."
        )
    refuse_errors(check_upload(file, data, data.track(name)), file)
    return send_once(
        UploadFile(file, name, slug, found.run),
        folder,
        message or (f"run {found.name}" if found.run else file.name),
        timeout,
        lambda allowance: confirm(file, allowance),
        retry_rejected=retry_rejected,
    )
