"""What Kaggle said of a run's files. Each upload is a file of its own beside `run.json`."""

import logging
from datetime import datetime

from pydantic import BaseModel, FiniteFloat

from shortlist.competition.atomic import atomic
from shortlist.store.folder import Run
from shortlist.submissions.kaggle.upload import Status

logger = logging.getLogger("shortlist")


class Upload(BaseModel):
    track: str
    kaggle: str  # the competition's slug
    sha256: str  # of the file
    ref: int  # Kaggle's number for it
    status: Status
    public_score: FiniteFloat | None = None
    private_score: FiniteFloat | None = None
    error: str = ""
    checked: datetime  # when the status was known to hold


def save_upload(run: Run, upload: Upload) -> None:
    with atomic(run.path / "uploads" / f"{upload.ref}.json") as file:
        file.write(upload.model_dump_json(indent=2).encode() + b"\n")


def read_uploads(run: Run) -> list[Upload]:
    """Oldest first."""
    uploads = []
    for path in (run.path / "uploads").glob("[!.]*.json"):
        try:
            uploads.append(Upload.model_validate_json(path.read_bytes()))
        except (OSError, ValueError):
            logger.warning("skipping %s, which is damaged", path)
    return sorted(uploads, key=lambda upload: upload.ref)


def public_score(run: Run, track: str) -> float | None:
    """The latest that Kaggle gave."""
    scores = (upload.public_score for upload in read_uploads(run)[::-1] if upload.track == track)
    return next((score for score in scores if score is not None), None)
