"""What `compare`, `blend` and `upload` are pointed at: a run, or a CSV from anywhere."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.store.folder import Run, find_run, open_run

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Entry:
    """A whole run, one file of a run, or a plain CSV with or without its validation file."""

    name: str
    run: Run | None = None
    file: Path | None = None
    paired: Path | None = None  # the validation predictions that go with `file`

    @property
    def tracks(self) -> list[str] | None:
        """None for a plain CSV, which doesn't say."""
        if self.run is None:
            return None
        return [self.file.stem] if self.file else list(self.run.record.tracks)

    def submission(self, track: str) -> Path | None:
        if self.run is None:
            return self.file
        return self.run.submission(track) if self.run.track(track).submission else None

    def validation(self, track: str, fold: int = 0) -> Path | None:
        if self.run is None:
            return self.paired
        return self.run.validation(track, fold) if self.run.track(track).score else None

    def tuned(self, track: str) -> bool:
        return self.run is not None and self.run.track(track).tuned

    def leaks(self, track: str) -> list[str]:
        return self.run.track(track).leaks if self.run else []


def as_entry(source: Run | Entry) -> Entry:
    return source if isinstance(source, Entry) else Entry(source.id, source)


def find_entry(out: Path, name: str) -> Entry:
    """`name` is a run as `find_run` takes it, `FILE`, or `FILE,VALIDATION_FILE`."""
    if Path(name).is_file():
        return _file_entry(Path(name))
    first, _, second = name.partition(",")
    if second and Path(first).is_file():
        return Entry(first, file=Path(first), paired=Path(second))
    if name.lower().endswith((".csv", ".parquet")):
        raise InputError(f"{first}: no such file.")
    run = find_run(out, name)
    return Entry(run.id, run)


def _file_entry(file: Path) -> Entry:
    folder = file.absolute().parent
    root = folder.parent if folder.name == "validation" else folder
    if (root / "run.json").is_file() and file.stem in (run := open_run(root)).record.tracks:
        return Entry(run.id, run, file)
    beside = file.parent / "validation" / file.name
    return Entry(str(file), file=file, paired=beside if beside.is_file() else None)


def shared_tracks(entries: Sequence[Entry], track: str | None) -> list[str]:
    """The track asked for, or else every one that all the entries have."""
    known = [entry.tracks for entry in entries if entry.tracks is not None]
    shared = [name for name in (known or [[]])[0] if all(name in tracks for tracks in known)]
    listed = "; ".join(f"{e.name} has {', '.join(e.tracks)}" for e in entries if e.tracks)
    if known and not shared:
        raise InputError(f"the runs have no track in common: {listed}.")
    if track is not None:
        if known and track not in shared:
            raise InputError(f"{track!r} is not a track of every run: {listed}.")
        return [track]
    if len(known) < len(entries) and len(shared) != 1:
        raise InputError("a plain CSV doesn't say which track it is for. Name it with --track.")
    return shared


def shared_competition(
    entries: Sequence[Entry], data: Path | None, file: str | None, encoding: str | None = None
) -> Competition:
    """The data of the first run, unless `data` names it. Other runs must be of the same."""
    runs = [entry.run for entry in entries if entry.run]
    if not runs:
        if data is None:
            raise InputError("a plain CSV doesn't say which data it is for. Name it with --data.")
        return load_competition(data, file, encoding)
    for other in runs[1:]:
        if other.record.fingerprint != runs[0].record.fingerprint:
            difference = f"runs {runs[0].id} and {other.id} were made from different data"
            if data is None:
                raise InputError(f"{difference}. To go on, name the data to use with --data.")
            logger.warning(difference)
    return runs[0].competition(data, file, encoding)


def named_competition(
    entries: Sequence[Entry], data: Path | None, file: str | None, encoding: str | None
) -> Competition:
    """What a command's options name. Whatever they leave open is as in the first run."""
    runs = [entry.run for entry in entries if entry.run]
    if data is None or not runs:
        return shared_competition(entries, data, file, encoding)
    first = runs[0].record
    return load_competition(data, file or first.competition_file, encoding or first.encoding)


def competition_for(entries: Sequence[Entry], given: Competition | None) -> Competition:
    """The `given` data, with a warning for each run of other data, or else the runs' own."""
    if given is None:
        return shared_competition(entries, None, None)
    for entry in entries:
        if entry.run and entry.run.record.fingerprint != given.fingerprint:
            logger.warning("run %s was made from different data than is used here", entry.name)
    return given
