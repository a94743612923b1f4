"""Write a file whole or not at all, making room for it if the disk is full."""

import errno
import io
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar
from uuid import uuid4

from shortlist.competition.errors import InputError

T = TypeVar("T")

DISK_FULL = errno.ENOSPC, errno.EDQUOT
# In seconds, between tries of a rename that is refused.
RENAME_WAITS = 0.05, 0.1, 0.25, 0.5, 1, 2

_room_makers: list[Callable[[], bool]] = []


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that becomes `path` once the block ends well, and otherwise vanishes.

    If it is whole and can't take that name, it is kept, and the error says where.
    """
    with_room(lambda: path.parent.mkdir(parents=True, exist_ok=True))
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with io.BufferedRandom(with_room(lambda: _RoomMakingFile(draft, "x+"))) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except BaseException as error:
        discard(draft)
        if isinstance(error, OSError) and error.errno in DISK_FULL and not error.filename:
            error.filename = str(path)
        raise
    try:
        publish(draft, path)
    except OSError as error:
        raise unpublished(draft, path, error) from None


def copy_file(source: Path, path: Path) -> None:
    with source.open("rb") as original, atomic(path) as copy:
        shutil.copyfileobj(original, copy)


def publish(draft: Path, path: Path) -> None:
    """Move a finished file or folder to `path`. A file replaces another, and a folder doesn't.

    Windows refuses a rename while a program, such as a virus scanner, has a file in it open. That
    usually passes, and the file can still be copied.
    """
    rename = partial(draft.rename if draft.is_dir() else draft.replace, path)
    for wait in RENAME_WAITS:
        with suppress(PermissionError):
            with_room(rename)
            return
        time.sleep(wait)
    try:
        with_room(rename)
    except PermissionError:
        if path.is_file():  # A copy that failed halfway would destroy it.
            raise
        with_room(partial(_copy, draft, path))
        discard(draft)


def unpublished(draft: Path, path: Path, error: OSError) -> InputError:
    return InputError(
        f"can't write {path}: {error.strerror or error}. The finished work is kept as {draft}. "
        "Close any program that has either open, then give it that name."
    )


def _copy(draft: Path, path: Path) -> None:
    """To a name that is free, which it takes first so that a failure deletes only its own work."""
    if draft.is_dir():
        path.mkdir()
    else:
        path.touch(exist_ok=False)
    try:
        if draft.is_dir():
            shutil.copytree(draft, path, dirs_exist_ok=True)
        else:
            shutil.copyfile(draft, path)
    except BaseException:
        discard(path)
        raise


def discard(path: Path) -> None:
    """Delete as much of a file or folder as the system allows."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def nameless_file(folder: Path) -> Iterator[IO[bytes]]:
    """For what is too large for memory. It is gone once it is neither open nor mapped."""
    with_room(lambda: folder.mkdir(parents=True, exist_ok=True))
    with (
        with_room(partial(TemporaryFile, dir=folder)) as handle,
        io.BufferedRandom(_RoomMakingFile(handle.fileno(), "r+", closefd=False)) as file,
    ):
        yield file


@contextmanager
def on_full_disk(make_room: Callable[[], bool]) -> Iterator[None]:
    """Offer a way to free space, to all threads. `make_room` says whether it deleted anything."""
    _room_makers.append(make_room)
    try:
        yield
    finally:
        _room_makers.remove(make_room)


def with_room(step: Callable[[], T]) -> T:
    """Repeat a step that finds the disk full, for as long as more room can be made."""
    while True:
        try:
            return step()
        except OSError as error:
            if error.errno not in DISK_FULL or not any(make() for make in _room_makers):
                raise


class _RoomMakingFile(io.FileIO):
    """Unbuffered, so a write that fails has written nothing and can be repeated."""

    def write(self, data: Any) -> int:
        return with_room(lambda: os.write(self.fileno(), data))
