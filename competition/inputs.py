"""What some work read from disk, so that its result can be reused for as long as none changes."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from logging import Handler, LogRecord, getLogger
from pathlib import Path
from typing import NamedTuple

logger = getLogger("shortlist")


class Message(NamedTuple):
    level: int
    text: str
    time: float  # when it was logged


@dataclass
class Inputs:
    """The files that were read and the folders that were searched, and what was logged."""

    states: dict[Path, object] = field(default_factory=dict)  # by absolute path
    messages: list[Message] = field(default_factory=list)
    complete: bool = True  # false if the work may have read anything else

    @property
    def unchanged(self) -> bool:
        return all(state_of(path) == state for path, state in self.states.items())

    def ignore(self, *folders: Path) -> None:
        """Leave out the listings in these folders, and the drafts that have gone from them."""
        roots = [folder.resolve() for folder in folders]
        for path in [*self.states]:
            if not path.is_file() and any(map(path.resolve().is_relative_to, roots)):
                del self.states[path]

    def repeat(self) -> None:
        """Stand in for the work: log its messages, and count its inputs as read."""
        for inputs in _watching:
            inputs.states = self.states | inputs.states
        for message in self.messages:
            logger.log(message.level, "%s", message.text)


_watching: list[Inputs] = []


@contextmanager
def watching_inputs() -> Iterator[Inputs]:
    """Collect the inputs of a block, from all threads. Blocks may be nested."""
    _watching.append(inputs := Inputs())
    logger.addHandler(listener := _Listener(inputs.messages))
    try:
        yield inputs
    finally:
        logger.removeHandler(listener)
        _watching[:] = [other for other in _watching if other is not inputs]


def depend_on(path: Path) -> None:
    """Call this before reading a file or listing a folder, so that no change slips in between."""
    path = path.absolute()
    if waiting := [one for one in _watching if one.complete and path not in one.states]:
        state = state_of(path)
        for inputs in waiting:
            inputs.states[path] = state


def depend_on_anything() -> None:
    """For what can't be watched: the user's code, a pretrained model, a GPU."""
    for inputs in _watching:
        inputs.complete = False


def state_of(path: Path) -> object:
    """A folder's names, or a file's hash: a rewritten file can have the same size and time.

    Anything else, such as a pipe, has a state that never recurs.
    """
    try:
        if path.is_dir():
            return str(path.resolve()), sorted(entry.name for entry in path.iterdir())
        if path.is_file():
            with path.open("rb") as file:
                return path.stat().st_mtime_ns, hashlib.file_digest(file, "sha256").hexdigest()
        if not path.exists():
            return None
    except OSError:
        pass
    return os.urandom(16)


class _Listener(Handler):
    def __init__(self, messages: list[Message]) -> None:
        super().__init__()
        self.messages = messages

    def emit(self, record: LogRecord) -> None:
        if record.module != "cache":  # A full disk or a damaged entry says nothing of the result.
            self.messages.append(Message(record.levelno, record.getMessage(), record.created))
