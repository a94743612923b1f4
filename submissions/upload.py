"""One competition on Kaggle, through the official client.

That client sets no time-outs, prints to standard output, exits when it has no credentials and
returns quietly from a failed transfer. Here each of those is a `KaggleError`.
"""

import io
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from threading import Thread
from typing import Any, Literal, TypeVar

from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra

T = TypeVar("T")
Status = Literal["pending", "complete", "error"]

CALL_SECONDS = 60.0
POLL_SECONDS = 5.0
# A transfer slower than this, in bytes a second, is taken to have stalled.
SLOWEST_LINE = 50_000
PAGE_SIZE = 20

SIGN_IN = "Run `kaggle auth login`, or set KAGGLE_API_TOKEN, or KAGGLE_USERNAME and KAGGLE_KEY."
HINTS = {
    401: SIGN_IN,
    403: "Join the competition and accept its rules on kaggle.com.",
    404: "Check the competition's slug.",
}


class KaggleError(InputError):
    """Kaggle refused, or couldn't be reached. The message holds no credential."""


@dataclass(frozen=True)
class Submission:
    """An upload as Kaggle lists it."""

    ref: int
    status: Status = "pending"
    description: str = ""
    public_score: float | None = None
    error: str = ""


class Kaggle:
    def __init__(self, slug: str) -> None:
        require_extra("kaggle", "kaggle", by="upload")
        self.slug = slug
        self._api: Any = None
        # The import itself signs in, which may use the network.
        self._api = self._call("signing in", lambda: import_module("kaggle").KaggleApi())
        self._call("signing in", self._api.authenticate)

    def uploads_left(self) -> int:
        ask = partial(self._api.competition_get_submission_limits, self.slug)
        return self._call("asking for the uploads left", ask).num_allowed_now

    def submissions(self) -> Iterator[Submission]:
        """The team's uploads, latest first."""
        seen: set[int] = set()
        for number in count(1):
            ask = partial(
                self._api.competition_submissions,
                self.slug,
                page_number=number,
                page_size=PAGE_SIZE,
            )
            page = self._call("listing the uploads", ask) or []
            fresh = [self._submission(row) for row in page if row.ref not in seen]
            yield from fresh
            if len(page) < PAGE_SIZE or not fresh:
                return
            seen.update(submission.ref for submission in fresh)

    def send(self, file: Path, description: str) -> Submission:
        submit = partial(
            self._api.competition_submit, str(file), description, self.slug, quiet=True
        )
        answer = self._call("sending the file", submit, file.stat().st_size / SLOWEST_LINE)
        if not answer.ref:
            raise KaggleError(f"Kaggle did not take {file}: {self._clean(answer.message)}")
        return Submission(answer.ref, description=description)

    def wait(self, sent: Submission, seconds: float) -> Submission:
        """The submission once it is scored or rejected, or as it stands when time is up."""
        deadline = time.monotonic() + seconds
        while True:
            sent = next((row for row in self.submissions() if row.ref == sent.ref), sent)
            left = deadline - time.monotonic()
            if sent.status != "pending" or left <= 0:
                return sent
            time.sleep(min(POLL_SECONDS, left))

    def _submission(self, row: Any) -> Submission:
        score = None
        with suppress(ValueError):
            score = float(row.public_score) if math.isfinite(float(row.public_score)) else None
        status, error = row.status.name.lower(), self._clean(row.error_description)
        return Submission(row.ref, status, row.description, score, error)

    def _call(self, doing: str, function: Callable[[], T], extra_seconds: float = 0) -> T:
        seconds = CALL_SECONDS + extra_seconds
        try:
            with redirect_stdout(io.StringIO()):
                return _within(seconds, function)
        except TimeoutError:
            raise KaggleError(f"Kaggle gave no answer in {seconds:.0f} s while {doing}.") from None
        except SystemExit:
            raise KaggleError(f"found no valid Kaggle credentials. {SIGN_IN}") from None
        except Exception as error:
            raise KaggleError(f"{self.slug}: {doing} failed: {self._reason(error)}") from None

    def _reason(self, error: Exception) -> str:
        response = getattr(error, "response", None)
        if response is None:
            # The text of such an error can quote a header or a signed address.
            return f"{type(error).__name__}. Check the connection, and try again."
        hint = HINTS.get(response.status_code, "")
        return (
            f"Kaggle answered {response.status_code}: {self._clean(response.text)} {hint}".strip()
        )

    def _clean(self, text: str) -> str:
        """Kaggle's words on one short line, less any credential that they quote."""
        from kagglesdk.kaggle_env import get_access_token_from_env

        config = self._api.config_values if self._api else {}
        for secret in filter(
            None, [*map(config.get, ("key", "token")), get_access_token_from_env()[0]]
        ):
            text = text.replace(secret, "***")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:500]


def _within(seconds: float, function: Callable[[], T]) -> T:
    """Run in a daemon thread, because a pool's thread that hangs would keep the program alive."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=work, name="kaggle", daemon=True).start()
    return future.result(seconds)
