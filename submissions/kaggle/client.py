"""Calls to Kaggle through the official client.

That client sets no time-outs, prints to standard output, exits when it has no credentials and
quotes them in its errors. Here each failure is a `KaggleError` that is safe to show.
"""

import errno
import io
import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import redirect_stdout, suppress
from http import HTTPStatus
from importlib import import_module
from importlib.metadata import distributions
from threading import Thread
from typing import Any, TypeVar

from packaging.version import Version

from shortlist.competition.errors import InputError
from shortlist.competition.extras import how_to_install, require_extra
from shortlist.submissions.kaggle.credentials import hide, secrets_in, secrets_sent

T = TypeVar("T")

# Colab comes with an older one, which our extra upgrades.
OLDEST_CLIENT = "2.2.5"
CALL_SECONDS = 60.0
POLL_SECONDS = 5.0
# How long a call is retried while Kaggle is busy or unreachable.
RETRY_SECONDS = 20.0
LONGEST_QUOTE = 500
SIGNING_IN = "signing in"

SIGN_IN = "Run `kaggle auth login`, or set KAGGLE_API_TOKEN, or KAGGLE_USERNAME and KAGGLE_KEY."
LONG_TOKEN = (
    "Kaggle's client can't read a KAGGLE_API_TOKEN this long. Save the token in a file, "
    "and set KAGGLE_API_TOKEN to that file's path."
)
JOIN = "Join the competition and accept its rules at https://www.kaggle.com/competitions/{}/rules"

logger = logging.getLogger("shortlist")


class KaggleError(InputError):
    """Kaggle refused, or couldn't be reached. The message holds no credential."""

    def __init__(self, message: str, response: Any = None) -> None:
        super().__init__(message)
        self.response = response
        self.status: int | None = None if response is None else _status(response)


class Unavailable(KaggleError):
    """Kaggle was busy, broken or silent. The same call may work later, or have taken effect."""

    @property
    def retry_after(self) -> int:
        """The seconds that Kaggle asked us to wait."""
        text = "" if self.response is None else self.response.headers.get("Retry-After", "")
        return int(text) if text.isdecimal() else 0


class Client:
    """A signed-in client for one competition."""

    def __init__(self, slug: str, by: str) -> None:
        require_extra("kaggle", "kaggle", "six", by=by)
        client = next(iter(distributions(name="kaggle")), None)
        if client and Version(client.version) < Version(OLDEST_CLIENT):
            problem = f"kaggle {client.version} is older than {OLDEST_CLIENT}"
            raise InputError(f"{problem}: {how_to_install('kaggle')}.")
        self.slug = slug
        self.api: Any = None
        # The import itself signs in, which may use the network.
        self.api = self.call(SIGNING_IN, lambda: import_module("kaggle").KaggleApi())
        self.api.get_response_processor = lambda: _raise_for_code
        with_retries(lambda: self.call(SIGNING_IN, self.api.authenticate))

    def call(
        self,
        doing: str,
        function: Callable[[], T],
        extra_seconds: float = 0,
        advancing: Callable[[], bool] = lambda: False,
    ) -> T:
        """Call with a time-out, which is renewed for as long as the call is `advancing`."""
        seconds = CALL_SECONDS + extra_seconds
        try:
            with redirect_stdout(io.StringIO()):
                return _within(seconds, function, advancing)
        except TimeoutError:
            raise Unavailable(f"Kaggle gave no answer in {seconds:.0f} s while {doing}.") from None
        except SystemExit:
            raise KaggleError(f"found no valid Kaggle credentials. {SIGN_IN}") from None
        except MemoryError:
            raise
        except Exception as error:
            raise self._failure(doing, error) from None

    def quote(self, text: str, sent: Iterable[str] = ()) -> str:
        """Kaggle's words on one short line, less any credential, or secret that was `sent`."""
        line = "".join(filter(str.isprintable, " ".join(text.split())))
        secrets = [*secrets_in(self.api.config_values if self.api else {}), *sent]
        return hide(line, secrets)[:LONGEST_QUOTE]

    def _failure(self, doing: str, error: Exception) -> KaggleError:
        failed, response = f"{self.slug}: {doing} failed", getattr(error, "response", None)
        if response is None:
            if isinstance(error, OSError) and error.strerror:
                # The client first tries the token as a file's name.
                if doing == SIGNING_IN and error.errno == errno.ENAMETOOLONG:
                    return KaggleError(f"{failed}: {LONG_TOKEN}")
                return Unavailable(f"{failed}: {self.quote(error.strerror)}.")
            # The text of such an error can quote a header or a signed address.
            name = type(error).__name__
            return Unavailable(f"{failed}: {name}. Check the connection, and try again.")
        status = _status(response)
        busy = status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
        hints: dict[int, str] = {
            HTTPStatus.UNAUTHORIZED: SIGN_IN,
            HTTPStatus.FORBIDDEN: JOIN.format(self.slug),
            HTTPStatus.NOT_FOUND: "Check the competition's slug.",
        }
        hint = SIGN_IN if doing == SIGNING_IN and not busy else hints.get(status, "")
        words = self.quote(response.text, secrets_sent(response.request))
        answer = f"Kaggle answered {status}: {words} {hint}"
        return (Unavailable if busy else KaggleError)(f"{failed}: {answer.strip()}", response)


def _status(response: Any) -> int:
    """Kaggle sends some errors as an HTTP 200, with the real status as the JSON's `code`."""
    if response.ok and "application/json" in response.headers.get("Content-Type", ""):
        with suppress(KeyError, TypeError, ValueError):
            return max(response.status_code, int(response.json()["code"]))
    return response.status_code


def _raise_for_code(response: Any) -> None:
    """The client takes such an error for an empty answer, unless it has a `message` too."""
    response.status_code = _status(response)
    response.raise_for_status()


def with_retries(ask: Callable[[], T]) -> T:
    """Only for a call that does no harm when it is repeated."""
    return poll(ask, lambda _: True, RETRY_SECONDS)


def poll(ask: Callable[[], T], final: Callable[[T], bool], seconds: float) -> T:
    """The first answer that is final, or the last one. Only a last `Unavailable` is raised."""
    deadline = time.monotonic() + seconds
    while True:
        retry_after = 0
        try:
            answer = ask()
            if final(answer) or time.monotonic() >= deadline:
                return answer
        except Unavailable as error:
            retry_after = error.retry_after
            if time.monotonic() + retry_after >= deadline:
                raise
            logger.info("trying again after this: %s", error)
        time.sleep(max(retry_after, min(POLL_SECONDS, deadline - time.monotonic())))


def _within(seconds: float, function: Callable[[], T], advancing: Callable[[], bool]) -> T:
    """Run in a daemon thread, because a pool's thread that hangs would keep the program alive."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    thread = Thread(target=work, name="kaggle", daemon=True)
    thread.start()
    thread.join(seconds)
    while thread.is_alive() and advancing():
        thread.join(seconds)
    return future.result(timeout=0)
