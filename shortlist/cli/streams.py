"""Standard output and error as a command sees them: UTF-8 text that can't drive the terminal."""

import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from shortlist.competition.errors import InputError

# All control characters but tab and newline, and the marks that reorder a line's text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Windows reports a closed pipe as EINVAL.
CLOSED_PIPE = errno.EPIPE, errno.EINVAL


def escape_controls(text: str) -> str:
    """Spelled as JSON spells them, so that JSON keeps its value."""
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def valid_text(text: str) -> str:
    """With `?` for each byte of an argument that wasn't UTF-8, which no file could hold."""
    return text.encode(errors="replace").decode()


def require_utf8(argument: str) -> str:
    """For an argument that must be kept exactly, in a file that can hold only text."""
    if valid_text(argument) != argument:
        raise InputError(f"{argument!r} holds a byte that isn't UTF-8. Type it again.")
    return argument


@contextmanager
def plain_streams() -> Iterator[None]:
    """Whatever is printed, by any code, goes through a `_PlainStream`."""
    out, err = (cast(TextIO, _PlainStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


def write_control(text: str) -> None:
    """Write to standard error with no escaping, as only the progress bar may."""
    stream: Any = sys.stderr
    (stream.write_unescaped if isinstance(stream, _PlainStream) else stream.write)(text)
    stream.flush()


class _PlainStream:
    """Shows control characters as escapes, and lets the work go on once its reader has left."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)

    def write(self, text: str) -> int:
        self.write_unescaped(escape_controls(text))
        return len(text)

    def write_unescaped(self, text: str) -> None:
        with self._outliving_the_reader():
            self._stream.write(text)

    def flush(self) -> None:
        with self._outliving_the_reader():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _outliving_the_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python flushes once more as it exits, and would report the failure then.
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if error.errno not in CLOSED_PIPE:
                raise
