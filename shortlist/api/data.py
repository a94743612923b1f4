"""A competition, from a folder or from DataFrames."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from shortlist.api.display import Displayable
from shortlist.api.frames.events import events_frame, side_frame
from shortlist.competition import competition as core
from shortlist.competition.errors import InputError, require_whole, suggest
from shortlist.competition.folds import MAX_FOLDS
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.lists import IdLists
from shortlist.competition.load import competition_from_frames
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.naming import Naming, lists_frame
from shortlist.competition.track import Track
from shortlist.competition.validation import VALIDATION_FOLD, Validation
from shortlist.execution.memory import within_memory
from shortlist.store.data import open_competition

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True, repr=False, eq=False)
class Competition(Displayable, core.Competition):
    """The data and its rules. Fold 0 is the validation fold, and higher numbers are earlier."""

    @cached_property
    def naming(self) -> Naming:
        return Naming.of(self)

    def history(
        self, fold: int | None = None, track: str | None = None, *, table: str | None = None
    ) -> pd.DataFrame:
        """The events before a fold, as a function is handed them. By default, all of them.

        `track` may be left out unless the tracks hide different events in that fold. With
        `table`, it is that side table as the fold has it.
        """
        tracks = [*self.tracks.values()] if track is None else [self.track(track)]
        holdouts = {id(one): one for one in map(self.holdout, tracks)}
        first, *others = holdouts.values() or [self.holdout()]
        events = self._frame(first, fold, table)
        if fold is not None and not all(
            events.equals(self._frame(one, fold, table)) for one in others
        ):
            raise InputError(
                f"the tracks hide different events in fold {fold}, so one's history holds "
                f"another's labels. Name one with `track=`: {', '.join(self.tracks)}."
            )
        return events

    def _frame(self, holdout: Holdout, fold: int | None, table: str | None) -> pd.DataFrame:
        history = holdout.history
        if fold is not None:
            require_whole("fold", fold, 0, MAX_FOLDS)
            if (cut := holdout.nth_cut(fold)) is None:
                raise InputError(f"{self.spec.name} has no fold {fold}. The latest is fold 0.")
            history = cut.history
        if table is None:
            return events_frame(history, self.naming)
        if table not in history.side_tables:
            raise InputError(f"there is no table {table!r}. {suggest(table, history.side_tables)}")
        return side_frame(history.side_tables[table], self.naming)

    def labels(
        self, track: str | None = None, fold: int | None = 0, *, weights: bool = False
    ) -> pd.DataFrame:
        """A row for each true pair of a fold, with any `grade`. `weights` adds a `weight`.

        With `fold=None`, those of all the folds that a run is scored on, by `validation_fold`.
        """
        chosen = self.one_track(track)
        truth = (validation := self.validation(chosen, fold)).truth
        frame = lists_frame(truth, chosen, self.naming).drop(columns="rank")
        if truth.grades is not None:
            frame["grade"] = truth.grades.astype(int)
        if fold is None:
            frame[VALIDATION_FOLD] = validation.fold_numbers[truth.rows]
        if weights:
            frame["weight"] = 1.0 if truth.weights is None else truth.weights[truth.rows]
        return frame

    def truth(self, track: Track, fold: int) -> IdLists:
        return self.validation(track, fold).truth

    def validation(self, track: Track, fold: int | None) -> Validation:
        if fold is not None:
            require_whole("fold", fold, 0, MAX_FOLDS)
        return self.folds(track).require_validation(fold)

    def one_track(self, name: str | None) -> Track:
        """The name may be left out if there is only one."""
        if name is None and len(self.tracks) != 1:
            raise InputError(
                f"name a track with --track or `track=`: {', '.join(self.tracks) or 'none'}."
            )
        return self.track(next(iter(self.tracks)) if name is None else name)

    def _headline(self) -> str:
        log = self.log
        return (
            f"Competition {self.spec.name}: {len(log):,} events, {len(log.user.categories):,} "
            f"users, {len(log.item.categories):,} items; tracks: {', '.join(self.tracks) or 'none'}"
        )

    def _table(self) -> pd.DataFrame:
        rows = {
            name: {"metric": str(track.metric), "rows to predict": len(track.rows)}
            for name, track in self.tracks.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(columns="track")


class DataOptions(NamedTuple):
    """--data, --competition and --encoding. Any that is None is taken from the run's record."""

    data: Path | None = None
    competition: str | None = None
    encoding: str | None = None


@within_memory()
def load(
    data: File,
    competition: File | None = None,
    encoding: str | None = None,
    *,
    metric: type[Metric] | None = None,
    holdout: type[Holdout] | None = None,
    out: File | None = None,
) -> Competition:
    """A competition from its folder or zip. `competition` is a TOML or Python file, or a preset.

    `metric` and `holdout` are classes of your own, in place of those that the competition names.
    With `out`, it is taken from that folder's cache, if the `track` command has left it there.
    """
    if not isinstance(data, str | PathLike):
        raise InputError("`load` takes a folder or a zip. For DataFrames, use `from_frames`.")
    named = None if competition is None else str(competition)
    loaded = open_competition(Path(data), named, encoding, None if out is None else Path(out))
    return adopted(loaded, metric=metric, holdout=holdout)


@within_memory()
def from_frames(
    spec: Mapping[str, Any],
    frames: Mapping[str, Any],
    *,
    metric: type[Metric] | None = None,
    holdout: type[Holdout] | None = None,
) -> Competition:
    """A competition from a competition file's keys, and a DataFrame for each file they name."""
    return adopted(competition_from_frames(spec, frames), metric, holdout)


def adopted(
    loaded: core.Competition,
    metric: type[Metric] | None = None,
    holdout: type[Holdout] | None = None,
) -> Competition:
    """Wrap a loaded competition for the API."""
    if isinstance(loaded, Competition) and metric is None and holdout is None:
        return loaded  # with the folds that it has cut
    parts = {field.name: getattr(loaded, field.name) for field in fields(loaded)}
    if metric is not None:
        require_metric(metric)
        parts["tracks"] = {n: replace(t, own_metric=metric) for n, t in loaded.tracks.items()}
    if holdout is not None:
        parts["own_holdout"] = require_subclass(holdout, Holdout)
        _require_one_log(loaded)
    return Competition(**parts)


def _require_one_log(competition: core.Competition) -> None:
    """A user's holdout splits only [events], so it would silently ignore other files' events."""
    spec = competition.spec
    if spec.splits or (spec.holdout and spec.holdout.test):
        key = "[splits]" if spec.splits else f'holdout.take = "{spec.take}"'
        raise InputError(
            f"`holdout=` can't go with {key}, whose events are in several files. List them all "
            'in events.file, and declare [windows] or holdout.take = "last" instead.'
        )


def require_competition(competition: object, verb: str) -> None:
    if not isinstance(competition, Competition):
        raise InputError(f"`{verb}` takes a competition. Make one with `load` or `from_frames`.")


def require_metric(metric: Any) -> None:
    require_subclass(metric, Metric, "name", "title")
    if METRICS.get(metric.name, metric) is not metric:
        raise InputError(f"the name {metric.name!r} is a built-in metric's. Choose another.")


def require_subclass(kind: Any, base: type, *attributes: str) -> Any:
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{kind!r:.80} must be a subclass of {base.__name__}: the class itself.")
    lacking = [name for name in attributes if not isinstance(getattr(kind, name, None), str)]
    lacking += sorted(kind.__abstractmethods__) if inspect.isabstract(kind) else []  # type: ignore[attr-defined]
    if lacking:
        raise InputError(f"{kind.__name__} must set `{lacking[0]}`, as a {base.__name__} does.")
    return kind
