"""Send a checked file to Kaggle at most once, and keep the answer."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from shortlist.competition.errors import InputError
from shortlist.runs.folder import Run
from shortlist.runs.uploads import Upload, read_uploads, save_upload
from shortlist.submissions.upload import Kaggle, KaggleError, Submission

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Parcel:
    file: Path
    track: str
    slug: str
    run: Run | None  # where the answer is kept; a plain CSV has no such place

    @cached_property
    def sha256(self) -> str:
        with self.file.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def tag(self) -> str:
        """Ends the description on Kaggle, where a teammate's machine can see it too."""
        return f"[sha256 {self.sha256[:16]}]"

    def sent_in(self, runs: Sequence[Run]) -> Upload | None:
        """An earlier upload of the same bytes that Kaggle didn't reject."""
        for upload in (upload for run in runs for upload in read_uploads(run)):
            same = (upload.sha256, upload.kaggle) == (self.sha256, self.slug)
            if same and upload.status != "error":
                return upload
        return None

    def record(self, submission: Submission) -> Upload:
        upload = Upload(
            track=self.track,
            kaggle=self.slug,
            sha256=self.sha256,
            ref=submission.ref,
            status=submission.status,
            public_score=submission.public_score,
            error=submission.error,
            checked=datetime.now(UTC),
        )
        if self.run:
            save_upload(self.run, upload)
        return upload


def send_once(
    parcel: Parcel,
    history: Sequence[Run],
    message: str,
    seconds: float,
    confirm: Callable[[str], object],
) -> Upload:
    """`confirm` is told how many uploads are left, and stops the upload by raising."""
    own = parcel.sent_in([parcel.run] if parcel.run else [])
    known = own or parcel.sent_in(history)
    if known and known.status == "complete":
        raise _already_sent(parcel, known.ref, known.public_score)
    kaggle = Kaggle(parcel.slug)
    if own:
        logger.info("already sent as submission %d, so only its score is asked for", own.ref)
        return _await_score(parcel, kaggle, Submission(own.ref), seconds)
    for earlier in kaggle.submissions():
        if parcel.tag in earlier.description and earlier.status != "error":
            parcel.record(earlier)
            raise _already_sent(parcel, earlier.ref, earlier.public_score)

    if (left := kaggle.uploads_left()) < 1:
        raise KaggleError(f"{parcel.slug} allows no more uploads today. Nothing was sent.")
    confirm(f"Uploads left today for {parcel.slug}: {left}.")
    sent = kaggle.send(parcel.file, f"{message} {parcel.tag}")
    logger.info("sent as submission %d; waiting for the score", sent.ref)
    parcel.record(sent)
    return _await_score(parcel, kaggle, sent, seconds)


def _await_score(parcel: Parcel, kaggle: Kaggle, sent: Submission, seconds: float) -> Upload:
    upload = parcel.record(kaggle.wait(sent, seconds))
    if upload.status == "error":
        raise KaggleError(f"Kaggle rejected submission {upload.ref}: {upload.error}")
    if upload.status == "pending":
        raise KaggleError(
            f"submission {upload.ref} was sent, but has no score after {seconds:g} s. "
            "Run the same command later to fetch it: nothing is sent twice."
        )
    return upload


def _already_sent(parcel: Parcel, ref: int, score: float | None) -> InputError:
    scored = "" if score is None else f", and scored {score:g}"
    return InputError(
        f"a file with the same content as {parcel.file} was already sent "
        f"as submission {ref}{scored}. Nothing was sent."
    )
