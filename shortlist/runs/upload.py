"""Send a checked file to Kaggle at most once, and keep the answer."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.execution.printable import valid_text
from shortlist.store.folder import Run, list_runs
from shortlist.store.uploads import Upload, read_uploads, save_upload
from shortlist.submissions.kaggle.client import KaggleError, Unavailable
from shortlist.submissions.kaggle.upload import Kaggle, Submission

# A file that Kaggle has not listed for this long never arrived.
ARRIVAL_SECONDS = 60.0

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class UploadFile:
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
        """A hash that ends the description on Kaggle, so that teammates see duplicates too."""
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
            private_score=submission.private_score,
            error=submission.error,
            checked=datetime.now(UTC),
        )
        if self.run:
            save_upload(self.run, upload)
        return upload


def send_once(
    outgoing: UploadFile,
    out: Path,
    message: str,
    seconds: float,
    confirm: Callable[[str], object],
    *,
    retry_rejected: bool = False,
) -> Upload:
    """Send the file unless Kaggle has it, and wait up to `seconds` for its score.

    `confirm` is told how many uploads are left, and stops the upload by raising.
    """
    known = outgoing.sent_in([outgoing.run] if outgoing.run else []) or outgoing.sent_in(
        list_runs(out)
    )
    if known and known.status == "complete":
        scored = "" if known.public_score is None else f", and scored {known.public_score:g}"
        raise InputError(
            f"a file with the same content as {outgoing.file} was already sent "
            f"as submission {known.ref}{scored}. Nothing was sent."
        )
    kaggle = Kaggle(outgoing.slug)
    with _only_sender(outgoing, out) as attempt:
        sent = Submission(known.ref) if known else _find_attempt(outgoing, kaggle, attempt)
        earlier = [] if sent else kaggle.tagged(outgoing.tag)
        if sent := sent or _already_sent(earlier, retry_rejected):
            logger.info("already sent as submission %d, so only its score is asked for", sent.ref)
        else:
            confirm(f"Uploads left today for {outgoing.slug}: {kaggle.uploads_left()}.")
            attempt.begin(after=max((submission.ref for submission in earlier), default=0))
            sent = _send(outgoing, kaggle, attempt, message, seconds)
            logger.info("sent as submission %d; waiting for the score", sent.ref)
        upload = _await_outcome(outgoing, kaggle, sent, seconds)
        attempt.end()
    if upload.status == "error":
        raise KaggleError(
            f"Kaggle rejected submission {upload.ref}: {upload.error} "
            "(If the fault was not the file's, --retry-rejected sends it once more.)"
        )
    return upload


@dataclass(frozen=True)
class _Attempt:
    """A file that exists from just before sending until the outcome is known.

    It tells a later command to wait for a submission that Kaggle may not list yet.
    """

    path: Path

    def begin(self, after: int) -> None:
        """`after` is the ref of the last submission of the same content before this one, or 0."""
        with atomic(self.path) as file:
            file.write(b"%d" % after)

    @property
    def after(self) -> int:
        return int(self.path.read_bytes())

    def end(self) -> None:
        self.path.unlink(missing_ok=True)


@contextmanager
def _only_sender(outgoing: UploadFile, out: Path) -> Iterator[_Attempt]:
    path = out / "sending" / fingerprint(outgoing.slug, outgoing.sha256)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_suffix(".lock"), timeout=0):
            yield _Attempt(path)
    except Timeout:
        raise InputError(
            f"another command is uploading the content of {outgoing.file}. Nothing was sent."
        ) from None


def _find_attempt(outgoing: UploadFile, kaggle: Kaggle, attempt: _Attempt) -> Submission | None:
    """What became of an earlier command's attempt, if there was one and it arrived."""
    if not attempt.path.exists():
        return None
    logger.info("looking for an earlier attempt, for up to %g s", ARRIVAL_SECONDS)
    return kaggle.arrival(outgoing.tag, attempt.after, ARRIVAL_SECONDS)


def _already_sent(earlier: Sequence[Submission], retry_rejected: bool) -> Submission | None:
    """The earlier submission that makes sending needless. One not rejected comes first."""
    accepted = [submission for submission in earlier if submission.status != "error"]
    return next(iter(accepted if retry_rejected else accepted or earlier), None)


def _send(
    outgoing: UploadFile, kaggle: Kaggle, attempt: _Attempt, message: str, seconds: float
) -> Submission:
    try:
        return kaggle.send(outgoing.file, f"{valid_text(message)} {outgoing.tag}")
    except Unavailable as error:
        logger.warning("%s Looking whether the file arrived all the same.", error)
        with suppress(KaggleError):
            if sent := kaggle.arrival(outgoing.tag, attempt.after, min(seconds, ARRIVAL_SECONDS)):
                return sent
        raise KaggleError(
            f"it is not known whether Kaggle took {outgoing.file}. "
            "Run the same command later: it sends the file only if it never arrived."
        ) from None
    except KaggleError:
        attempt.end()
        raise


def _await_outcome(
    outgoing: UploadFile, kaggle: Kaggle, sent: Submission, seconds: float
) -> Upload:
    upload, problem = outgoing.record(sent), f"has no score after {seconds:g} s."
    if upload.status == "pending":
        try:
            upload = outgoing.record(kaggle.wait(sent, seconds))
        except KaggleError as error:
            problem = f"its score is not known. {error}"
    if upload.status == "pending":
        raise KaggleError(
            f"submission {upload.ref} was sent, but {problem} "
            "Run the same command later to fetch it: nothing is sent twice."
        )
    return upload
