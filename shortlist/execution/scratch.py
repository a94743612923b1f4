"""Hidden files and folders that are still being written, and how to tell the abandoned ones.

A draft's writer holds a lock on a file beside it. The system releases that lock when the process
ends, however it ends, so a draft whose lock can be taken is dead.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from shortlist.competition.atomic import discard, with_room

ANY_ID = "[0-9a-f]" * 32  # a glob
# A draft with no lock file may be a copy that is arriving, so only its age can tell.
UNLOCKED_DRAFT_SECONDS = 24 * 60 * 60


@contextmanager
def new_draft(
    folder: Path, name: str, keep: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """An unused path, where `{}` in `name` is an id.

    What is left there at the end is deleted, unless `keep` says otherwise.
    """
    with_room(lambda: folder.mkdir(parents=True, exist_ok=True))
    path = folder / name.format(uuid4().hex)
    with _deleting(path, keep):
        yield path


def clear_dead_drafts(folder: Path, name: str, keep: Callable[[Path], bool] | None = None) -> None:
    for path in folder.glob(name.format(ANY_ID)):
        # The Timeout that a live draft's lock raises is an OSError.
        with suppress(OSError):
            age = time.time() - path.stat().st_mtime
            if _lock_file(path).exists() or age > UNLOCKED_DRAFT_SECONDS:
                with _deleting(path, keep):
                    pass


@contextmanager
def _deleting(path: Path, keep: Callable[[Path], bool] | None) -> Iterator[None]:
    """Hold the draft's lock, and delete both afterwards."""
    lock = FileLock(_lock_file(path), timeout=0, thread_local=False)
    with_room(lock.acquire)
    try:
        yield
    finally:
        if not (keep and keep(path)):
            discard(path)
        lock.release()
        with suppress(OSError):
            _lock_file(path).unlink()


def _lock_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")
