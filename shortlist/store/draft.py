"""A run's folder is written as a hidden draft, and published by one rename."""

import errno
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from shortlist.competition.atomic import (
    atomic,
    copy_file,
    on_full_disk,
    publish,
    unpublished,
    with_room,
)
from shortlist.competition.errors import InputError
from shortlist.execution.cache import evict_half
from shortlist.execution.printable import valid_text
from shortlist.execution.scratch import clear_dead_drafts, new_draft
from shortlist.store.code import KeptCode
from shortlist.store.folder import COMPETITION, RECIPE, Run, fold_file
from shortlist.store.record import RunRecord

if TYPE_CHECKING:
    from shortlist.competition.competition import Competition

DRAFT = ".draft-{}"


@dataclass(frozen=True)
class UnfinishedRun:
    """A hidden folder that takes `<track>.csv` and `validation/<track>.csv`."""

    path: Path

    def validation(self, track: str, fold: int = 0) -> Path:
        """Where to write a fold's predictions. Its folder is made."""
        file = fold_file(self.path, track, fold)
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def keep(self, competition: "Competition", code: KeptCode | None = None) -> None:
        """Copy the user's Python files."""
        copies = {RECIPE / path: source for path, source in (code or KeptCode()).copies().items()}
        if python := competition.origin.python:
            name = Path(competition.origin.competition_file or "").name
            copies[Path(COMPETITION, name)] = python.source
        for path, source in copies.items():
            with atomic(self.path / path) as file:
                file.write(source)

    def finish(self, record: RunRecord) -> Run:
        record = record.model_copy(update={"note": valid_text(record.note)})
        _write_json(self.path / "scores.json", record.scores)
        _write_json(self.path / "run.json", record.model_dump(mode="json"))
        while True:
            path = self.path.with_name(f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3])
            try:
                # No rename replaces a folder with files in it, so an id has only one winner.
                publish(self.path, path)
                return Run(path.name, path, record)
            except OSError as error:
                if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                    raise unpublished(self.path, path, error) from None


@contextmanager
def new_run(out: Path) -> Iterator[UnfinishedRun]:
    """A draft folder, which is deleted on exit unless it was finished.

    While it is open, a write that finds the disk full evicts entries from the cache in `out`.
    """
    if out.is_file():
        raise InputError(f"{out} is a file. Name a folder for the runs.")
    clear_dead_drafts(out / "runs", DRAFT, keep=_is_finished)
    with (
        on_full_disk(partial(evict_half, out / "cache")),
        new_draft(out / "runs", DRAFT, keep=_is_finished) as path,
    ):
        with_room(lambda: (path / "validation").mkdir(parents=True))
        yield UnfinishedRun(path)


def copy_run(run: Run, files: Iterable[Path], out: Path, note: str, started: float) -> Run:
    """A new run with these files of `run`. `started` is a reading of `time.monotonic`."""
    with new_run(out) as draft:
        for name in files:
            if name != Path("run.json"):  # which marks a draft as finished
                copy_file(run.path / name, draft.path / name)
        seconds = time.monotonic() - started
        facts: dict[str, object] = {"note": note, "seconds": {"total": seconds}}
        facts["started"] = datetime.now(UTC) - timedelta(seconds=seconds)
        return draft.finish(run.record.model_copy(update=facts))


def _is_finished(draft: Path) -> bool:
    """The record is written last."""
    return (draft / "run.json").exists()


def _write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    with atomic(path) as file:
        # A byte of a path that isn't UTF-8 becomes a JSON escape, which reads back as that byte.
        file.write(text.encode(errors="backslashreplace"))
