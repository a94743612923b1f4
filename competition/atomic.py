"""Write a file whole or not at all, making room for it if the disk is full."""

import errno
import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar
from uuid import uuid4

T = TypeVar("T")

DISK_FULL = errno.ENOSPC, errno.EDQUOT

_room_makers: list[Callable[[], bool]] = []


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that becomes `path` once the block ends well, and otherwise vanishes."""
    with_room(lambda: path.parent.mkdir(parents=True, exist_ok=True))
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with io.BufferedRandom(with_room(lambda: _RoomMakingFile(draft, "x+"))) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with_room(lambda: draft.replace(path))
    except OSError as error:
        if error.errno in DISK_FULL and not error.filename:
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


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
