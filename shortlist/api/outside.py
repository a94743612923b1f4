"""Runs and other models' predictions, as the API's functions are handed them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from shortlist.api.data import Competition, DataOptions, adopted
from shortlist.api.results import Run
from shortlist.competition.errors import InputError
from shortlist.competition.spec import Split
from shortlist.runs.predictions import (
    Predictions,
    as_predictions,
    find_predictions,
    named_competition,
    shared_tracks,
)
from shortlist.submissions.sources import FileOrTable, Source, file_or_table

# A run or its id, a file of predictions, an `Outside`, or a table.
RunOrPredictions: TypeAlias = Any


@dataclass(frozen=True, repr=False, eq=False)
class Outside:
    """Another model's predictions for the test and, to be scored, for the validation fold.

    Those for validation must come from a model that saw the track's `history(0)` alone. Where
    validation is out-of-fold, give each fold's from its own `history(fold)`,
    with a column `validation_fold`.
    """

    test: Source | None = None
    validation: Source | None = None
    name: str = "outside"

    def __post_init__(self) -> None:
        if self.test is None and self.validation is None:
            raise InputError(f"{self.name} needs predictions for the test or for validation.")
        if self.test is self.validation:
            raise InputError(
                f"{self.name} has one table for both the test and validation. The latter needs "
                "its own, from a model that hasn't seen the validation labels."
            )

    def __repr__(self) -> str:
        splits = [name for name in ("test", "validation") if getattr(self, name) is not None]
        return f"<Outside {self.name!r}: {' and '.join(splits)} predictions>"


def gather(
    members: Sequence[RunOrPredictions],
    split: Split,
    competition: Competition | DataOptions | None,
    track: str | None,
    out: Path,
) -> tuple[list[Predictions], Competition, str | None]:
    """Resolve members to predictions, with their data and track. A bare table is for `split`."""
    stored = {at: found for at, one in enumerate(members) if (found := find_stored(one, out))}
    data = data_of([*stored.values()], competition)
    runs = [found for found in stored.values() if found.run]
    if track is None and len(runs) < len(members):
        shared = shared_tracks(runs, None) if runs else []
        track = shared[0] if len(shared) == 1 else data.one_track(None).name
    gathered: list[Predictions] = []
    for at, member in enumerate(members):
        if at not in stored:
            outside = member if isinstance(member, Outside) else Outside(**{split: member})
            if any(earlier.name == outside.name for earlier in gathered):
                outside = replace(outside, name=f"{outside.name} {at + 1}")
            stored[at] = _of_outside(outside)
        elif stored[at].run is None:
            files = Outside(stored[at].file, stored[at].paired, stored[at].name)
            stored[at] = _of_outside(files)
        gathered.append(stored[at])
    return gathered, data, track


def find_stored(member: RunOrPredictions, out: Path) -> Predictions | None:
    """The run or file that a member names, or None for a table in memory."""
    if isinstance(member, Run):
        return as_predictions(member)
    if not isinstance(member, str | PathLike):
        return None
    found = find_predictions(out, str(member))
    return replace(found, run=Run.of(found.run)) if found.run else found


def data_of(members: Sequence[Predictions], given: Competition | DataOptions | None) -> Competition:
    """The given data, or else the runs' data, preferring a run that has it in memory."""
    if isinstance(given, Competition):
        return given
    members = sorted(members, key=lambda one: not (isinstance(one.run, Run) and one.run.made_from))
    return adopted(named_competition(members, *(given or DataOptions())))


def _of_outside(outside: Outside) -> Predictions:
    def read(split: Split) -> FileOrTable | None:
        source, name = getattr(outside, split), f"{outside.name}'s {split} table"
        return None if source is None else file_or_table(source, name)

    return Predictions(outside.name, file=read("test"), paired=read("validation"))
