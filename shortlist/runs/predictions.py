"""What is compared, blended or uploaded: a run, or predictions from anywhere."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.store.data import open_competition
from shortlist.store.folder import WRITTEN, Run, find_run, open_run
from shortlist.store.scores import scores_beside, track_of
from shortlist.submissions.sources import FileOrTable

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Predictions:
    """A whole run, one file of a run, or a file or table with or without validation's."""

    name: str
    run: Run | None = None
    file: FileOrTable | None = None
    paired: FileOrTable | None = None  # the validation predictions that go with `file`

    @property
    def tracks(self) -> list[str] | None:
        """None for a plain CSV, which doesn't say."""
        if self.run is None:
            return None
        return (
            [track_of(self.file)] if isinstance(self.file, Path) else list(self.run.record.tracks)
        )

    def submission(self, track: str) -> FileOrTable | None:
        if self.run is None:
            return self.file
        return self.run.predicted(track) if self.run.track(track).submission else None

    def validation(self, track: str, fold: int = 0) -> FileOrTable | None:
        if self.run is None:
            return self.paired
        return self.run.validation(track, fold) if self.run.track(track).score else None

    def has_scores(self, track: str) -> bool:
        """Whether the run kept its candidates' scores for every split that it predicts."""
        files = filter(None, [self.submission(track), self.validation(track)])
        return self.run is not None and all(scores_beside(Path(str(f))).is_file() for f in files)

    @property
    def place(self) -> str | None:
        """The absolute name that `find_predictions` finds it by. None for a table in memory."""
        if self.run:
            return str(self.run.path.absolute())
        files = [file for file in (self.file, self.paired) if file is not None]
        if self.file is None or not all(isinstance(file, Path) for file in files):
            return None
        return ",".join(str(Path(str(file)).absolute()) for file in files)

    def tuned(self, track: str) -> bool:
        return self.run is not None and self.run.track(track).tuned

    def leaks(self, track: str) -> list[str]:
        return self.run.track(track).leaks if self.run else []


def as_predictions(source: Run | Predictions) -> Predictions:
    return source if isinstance(source, Predictions) else Predictions(source.id, source)


def find_predictions(out: Path, name: str) -> Predictions:
    """`name` is a run as `find_run` takes it, `FILE`, or `FILE,VALIDATION_FILE`."""
    if Path(name).is_file():
        return _of_file(Path(name))
    first, _, second = name.partition(",")
    if second and Path(first).is_file():
        return Predictions(first, file=Path(first), paired=Path(second))
    if name.lower().endswith((".csv", ".parquet")):
        raise InputError(f"{first}: no such file.")
    run = find_run(out, name)
    return Predictions(run.id, run)


def _of_file(file: Path) -> Predictions:
    folder = file.absolute().parent
    if folder.name == WRITTEN and (folder.parent / "run.json").is_file():
        run = open_run(folder.parent)
        for name, track in run.record.tracks.items():
            if track.written == file.name:
                return Predictions(run.id, run, run.predicted(name))
    root = folder.parent if folder.name == "validation" else folder
    if (root / "run.json").is_file() and track_of(file) in (run := open_run(root)).record.tracks:
        return Predictions(run.id, run, file)
    beside = file.parent / "validation" / file.name
    return Predictions(str(file), file=file, paired=beside if beside.is_file() else None)


def shared_tracks(entries: Sequence[Predictions], track: str | None) -> list[str]:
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
    entries: Sequence[Predictions], data: Path | None, file: str | None, encoding: str | None = None
) -> Competition:
    """The data of the first run, unless `data` names it. Other runs must be of the same."""
    runs = [entry.run for entry in entries if entry.run]
    if not runs:
        if data is None:
            raise InputError(
                "files and tables don't say which data they are for. "
                "Name it with --data or `competition=`."
            )
        return load_competition(data, file, encoding)
    competition = runs[0].competition(data, file, encoding)
    for other in runs[1:]:
        if not other.is_for(competition):
            difference = f"runs {runs[0].id} and {other.id} were made from different data"
            if data is None:
                raise InputError(
                    f"{difference}. To go on, name the data to use with --data or `competition=`."
                )
            logger.warning(difference)
    return competition


def named_competition(
    entries: Sequence[Predictions], data: Path | None, file: str | None, encoding: str | None
) -> Competition:
    """What a command's options name. Whatever they leave open is as in the first run."""
    runs = [entry.run for entry in entries if entry.run]
    if data is None or not runs:
        return shared_competition(entries, data, file, encoding)
    first = runs[0]
    file, encoding = first.competition_file(file), encoding or first.record.encoding
    return open_competition(data, file, encoding, first.opened_in)


def competition_for(entries: Sequence[Predictions], given: Competition | None) -> Competition:
    """The `given` data, with a warning for each run of other data, or else the runs' own."""
    if given is None:
        return shared_competition(entries, None, None)
    for entry in entries:
        if entry.run and not entry.run.is_for(given):
            logger.warning("run %s was made from different data than is used here", entry.name)
    return given
