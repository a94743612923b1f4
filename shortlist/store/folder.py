"""A stored run's folder, and how it is found by name."""

import json
import logging
import shlex
from dataclasses import dataclass, field, replace
from filecmp import cmp
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.user_code import is_python
from shortlist.store.record import FORMAT, RunRecord, TrackRecord

if TYPE_CHECKING:
    from shortlist.competition.competition import Competition

PARQUET_SUBMISSION = ".submission.parquet"  # as TRACK.parquet holds the scores
RECIPE = "recipe"  # the folder for the copy of a recipe file
COMPETITION = "competition"  # and for that of a competition file in Python
WRITTEN = "written"  # the folder for what that file's `write` makes

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Run:
    id: str
    path: Path
    record: RunRecord
    # The user's own `out`, wherever the run was found. Only its cache is safe to read.
    opened_in: Path | None = field(default=None, compare=False)

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """{track: {model: score in the track's metric}}"""
        return self.record.scores

    @property
    def note(self) -> str:
        try:
            return (self.path / "note.txt").read_text(encoding="utf-8", errors="replace").strip()
        except FileNotFoundError:
            return self.record.note

    def set_note(self, note: str) -> None:
        """It goes in a file of its own, so that `run.json` is never rewritten."""
        with atomic(self.path / "note.txt") as file:
            file.write(note.encode(errors="replace"))

    def track(self, name: str) -> TrackRecord:
        if name not in self.record.tracks:
            hint = suggest(name, self.record.tracks)
            raise InputError(f"run {self.id} has no track {name!r}. {hint}")
        return self.record.tracks[name]

    @property
    def recipe_copy(self) -> Path | None:
        """The run's copy of its recipe file."""
        recipe = self.record.recipe
        return self.path / RECIPE / Path(recipe.name).name if recipe else None

    def submission(self, track: str) -> Path:
        """The file to upload."""
        written = self.track(track).written
        return self.path / WRITTEN / Path(written).name if written else self.predicted(track)

    def predicted(self, track: str) -> Path:
        """The predictions for the test, in a layout that Shortlist can read."""
        parquet = self.path / f"{track}{PARQUET_SUBMISSION}"
        return parquet if parquet.is_file() else self.path / f"{track}.csv"

    def validation(self, track: str, fold: int = 0) -> Path:
        """The predictions for the validation fold, or for an earlier fold of a backtest."""
        return fold_file(self.path, track, fold)

    def is_for(self, competition: "Competition") -> bool:
        """Whether the run was made from this data, or data with the same metrics and labels."""

        def has_same_labels(name: str, record: TrackRecord) -> bool:
            track = competition.tracks.get(name)
            if not (track and record.labels and record.metric_label == str(track.metric)):
                return False
            validation = competition.folds(track).validation(None if record.out_of_fold else 0)
            return validation is not None and validation.fingerprint == record.labels

        return competition.fingerprint == self.record.fingerprint or all(
            starmap(has_same_labels, self.record.tracks.items())
        )

    def competition_file(self, named: str | None) -> str | None:
        """The file that the user `named`, or else the run's own, unless that would run code.

        Nothing in a run's folder can prove that it is the user's and not a teammate's.
        """
        recorded = self.record.competition_file
        if named or not (recorded and is_python(recorded)):
            return named or recorded
        original, copy = Path(recorded), self.path / COMPETITION / Path(recorded).name
        changed = copy.is_file() and not (original.is_file() and cmp(original, copy, shallow=False))
        raise InputError(
            f"run {self.id} has a competition file in Python, which is run only if you name it. "
            f"If you trust it, add --competition {shlex.quote(str(copy if changed else original))} "
            "(in Python, `open_run(..., competition=load(DATA, FILE))`)."
        )

    def competition(
        self, data: Path | None = None, file: str | None = None, encoding: str | None = None
    ) -> "Competition":
        """The data that the run was made from. Data whose labels differ must be named in `data`."""
        from shortlist.store.data import open_competition  # `runs` needs no cache

        source = data or self.record.data
        if source is None:
            raise InputError(f"run {self.id} was not made from a folder. Name one with --data.")
        if data is None and not Path(source).exists():
            raise InputError(
                f"the data of run {self.id} is no longer at {source}. Say where it is with --data."
            )
        competition = open_competition(
            Path(source),
            self.competition_file(file),
            encoding or self.record.encoding,
            self.opened_in,
        )
        if competition.fingerprint != self.record.fingerprint:
            change = f"the data in {source} is not what run {self.id} was made from"
            if self.is_for(competition):
                change += ", but its validation labels are the same"
            elif data is None:
                raise InputError(
                    f"{change}. Give --data, with the original or with this folder to accept it."
                )
            logger.warning(change)
        return competition


def open_run(path: Path) -> Run:
    file = path / "run.json"
    try:
        fields = json.loads(file.read_bytes())
        version = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise InputError(
                f"{file} is in format {version}, and this Shortlist reads up to format {FORMAT}. "
                "Upgrade Shortlist to open it."
            )
        return Run(path.resolve().name, path, RunRecord.model_validate(fields))
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise InputError(f"{file} is damaged: {key}: {problem['msg']}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{file} can't be read: {error}") from None


def list_runs(out: Path) -> list[Run]:
    """Every run that can be opened, oldest first."""
    runs = []
    for path in _folders(out):
        try:
            runs.append(open_run(path))
        except InputError as error:
            logger.warning("skipping a run: %s", error)
    return runs


def find_run(out: Path, name: str) -> Run:
    """The run with this id, or start of an id, or folder; or the `latest`."""
    return replace(open_run(_find_folder(out, name)), opened_in=out.absolute())


def _find_folder(out: Path, name: str) -> Path:
    if name != "latest" and (Path(name) / "run.json").exists():
        return Path(name)
    folders = _folders(out)
    if not folders:
        raise InputError(
            f"can't find {name!r}: {out / 'runs'} holds no runs. Make one with `track`, "
            "or name another folder with --out."
        )
    if name == "latest":
        return folders[-1]
    matches = [path for path in folders if path.name == name]
    matches = matches or [path for path in folders if path.name.startswith(name)]
    if not matches:
        raise InputError(f"there is no run {name!r} in {out / 'runs'}. `runs` lists them.")
    if len(matches) > 1:
        ids = ", ".join(path.name for path in matches[-3:])
        raise InputError(
            f"{len(matches)} runs start with {name!r}, such as {ids}. Give more of it."
        )
    return matches[0]


def fold_file(run: Path, track: str, fold: int) -> Path:
    folder = run / "folds" / str(fold) if fold else run / "validation"
    return folder / f"{track}.csv"


def _folders(out: Path) -> list[Path]:
    paths = (out / "runs").glob("[!.]*")
    return sorted(path for path in paths if path.is_dir())
