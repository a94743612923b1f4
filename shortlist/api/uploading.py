"""Check a submission, and send it to Kaggle."""

from collections.abc import Callable
from pathlib import Path

from shortlist.api.data import DataOptions
from shortlist.competition.errors import InputError
from shortlist.runs.predictions import find_predictions, shared_competition, shared_tracks
from shortlist.runs.upload import UploadFile, send_once
from shortlist.store.uploads import Upload
from shortlist.submissions.check import require_acceptable


def upload(
    source: str,
    confirm: Callable[[Path, str], object],
    *,
    track: str | None,
    slug: str | None,
    message: str | None,
    seconds: float,
    retry_rejected: bool,
    where: DataOptions,
    out: Path,
) -> Upload:
    """Send a run's file or another, and wait up to `seconds` for its score.

    `confirm` is told the file and how many uploads are left, and stops the upload by raising.
    """
    found = find_predictions(out, source)
    name, *others = shared_tracks([found], track)
    if others:
        raise InputError(f"choose a track with --track: {', '.join([name, *others])}.")
    if not isinstance(file := found.file or found.submission(name), Path):
        raise InputError(f"run {found.name} has no submission for {name}: it only validated.")
    if found.run and file.absolute() == found.run.validation(name):
        raise InputError(f"{file} holds validation predictions. Upload the run, {found.name}.")
    data = shared_competition([found], *where)
    if not (slug := slug or data.track(name).spec.kaggle):
        raise InputError(
            f"track {name} has no `kaggle` slug. Give the competition's with --kaggle."
        )
    require_acceptable(file, data, data.track(name))
    return send_once(
        UploadFile(file, name, slug, found.run),
        out,
        message or (f"run {found.name}" if found.run else file.name),
        seconds,
        lambda allowance: confirm(file, allowance),
        retry_rejected=retry_rejected,
    )
