"""A team's submissions to one competition on Kaggle."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from itertools import count
from pathlib import Path
from typing import Any, Literal

from shortlist.submissions.kaggle.client import (
    JOIN,
    Client,
    KaggleError,
    Unavailable,
    poll,
    with_retries,
)

Status = Literal["pending", "complete", "error"]

# A transfer slower than this, in bytes a second, is taken to have stalled.
SLOWEST_LINE = 50_000
PAGE_SIZE = 20


@dataclass(frozen=True)
class Submission:
    """An upload as Kaggle lists it."""

    ref: int
    status: Status = "pending"
    description: str = ""
    public_score: float | None = None
    private_score: float | None = None  # shown once the competition has ended
    error: str = ""


class Kaggle:
    def __init__(self, slug: str) -> None:
        self.slug, self._client = slug, Client(slug, by="upload")

    def uploads_left(self) -> int:
        """How many are left today. If there is none, the reason is raised."""
        ask = partial(self._client.api.competition_get_submission_limits, self.slug)
        limits = with_retries(lambda: self._client.call("asking for the uploads left", ask))
        if limits.num_allowed_now > 0:
            return limits.num_allowed_now
        if limits.limited_by_total:
            reason = f"your team has used all {limits.num_total} that the whole competition allows."
        elif limits.num_today:
            reason = f"your team has used today's {limits.num_today}. More come at midnight UTC."
        elif limits.num_total:
            reason = "your team has used none today, so it seems to be closed to submissions."
        else:
            reason = f"you seem not to have joined it, or it is closed. {JOIN.format(self.slug)}"
        raise KaggleError(f"nothing was sent, because {self.slug} allows no upload: {reason}")

    def tagged(self, tag: str) -> list[Submission]:
        """The submissions whose description holds `tag`, latest first."""
        return with_retries(lambda: [row for row in self._listing() if tag in row.description])

    def send(self, file: Path, description: str) -> Submission:
        """Raises `Unavailable` only where Kaggle may have taken the file all the same."""
        client = self._client
        submit = partial(
            client.api.competition_submit, str(file), description, self.slug, quiet=True
        )
        try:
            answer = client.call("sending the file", submit, file.stat().st_size / SLOWEST_LINE)
        except Unavailable as error:
            too_early = error.status and error.response.url.endswith("StartSubmissionUpload")
            if too_early or error.status == HTTPStatus.TOO_MANY_REQUESTS:
                raise KaggleError(f"{error} Nothing was sent.") from None
            raise
        # The client returns quietly from a failed transfer.
        if not answer.ref:
            raise KaggleError(f"Kaggle did not take {file}: {client.quote(answer.message)}")
        return Submission(answer.ref, description=description)

    def arrival(self, tag: str, after: int, seconds: float) -> Submission | None:
        """The submission with `tag` and a ref above `after`, if it is listed in time."""

        def look() -> Submission | None:
            return self._first(lambda row: tag in row.description and row.ref > after)

        return poll(look, lambda found: found is not None, seconds)

    def wait(self, sent: Submission, seconds: float) -> Submission:
        """The submission once it is scored or rejected, or as it stands when time is up."""

        def look() -> Submission:
            return self._first(lambda row: row.ref == sent.ref) or sent

        return poll(look, lambda row: row.status != "pending", seconds)

    def _first(self, wanted: Callable[[Submission], bool]) -> Submission | None:
        return next(filter(wanted, self._listing()), None)

    def _listing(self) -> Iterator[Submission]:
        """The team's submissions, latest first."""
        seen: set[int] = set()
        for number in count(1):
            ask = partial(
                self._client.api.competition_submissions,
                self.slug,
                page_number=number,
                page_size=PAGE_SIZE,
            )
            page = self._client.call("listing the uploads", ask) or []
            fresh = [self._submission(row) for row in page if row.ref not in seen]
            yield from fresh
            if len(page) < PAGE_SIZE or not fresh:
                return
            seen.update(submission.ref for submission in fresh)

    def _submission(self, row: Any) -> Submission:
        return Submission(
            ref=row.ref,
            status=row.status.name.lower(),
            description=row.description,
            public_score=_score(row.public_score),
            private_score=_score(row.private_score),
            error=self._client.quote(row.error_description),
        )


def _score(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(score := float(text)):
            return score
    return None
