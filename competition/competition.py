"""A competition: its data, its tracks, and the holdout that cuts its folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from shortlist.competition.data import Data
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.folds import Folds
from shortlist.competition.history import History
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.holdouts.profile import TestProfile
from shortlist.competition.holdouts.registry import holdout_for
from shortlist.competition.identity import data_fingerprint
from shortlist.competition.python_file import PythonFile
from shortlist.competition.text import text_index
from shortlist.competition.track import Track


@dataclass(frozen=True)
class Origin:
    """Where a competition was loaded from, so that a later command can load it again."""

    data: str | None = None  # an absolute path; None for DataFrames
    competition_file: str | None = None  # an absolute path or a preset, if one was named
    encoding: str | None = None  # as `--encoding` gave it
    python: PythonFile | None = None  # the competition file, if it is in Python
    text_columns: frozenset[str] = frozenset()  # id and category columns that were typed as text

    @property
    def writer(self) -> PythonFile | None:
        """The competition file, if it writes the submissions itself."""
        return self.python if self.python and self.python.writes else None


@dataclass(frozen=True)
class Competition(Data):
    tracks: dict[str, Track]
    origin: Origin = field(default_factory=Origin)
    own_holdout: type[Holdout] | None = None  # from Python, in place of the one in `spec`
    as_read: "Competition | None" = None  # before dates among its numbers were turned into days

    def folds(self, track: Track) -> Folds:
        """The track's test, and the folds to validate and train on."""
        if track.name not in self._folds:
            self._folds[track.name] = Folds(self.holdout(track), track)
        return self._folds[track.name]

    @property
    def has_folds(self) -> bool:
        """Whether any track's folds have been asked for yet."""
        return bool(self._folds)

    def holdout(self, track: Track | None = None) -> Holdout:
        """A track's holdout, or the first track's. Tracks with equal test profiles share one."""
        track = track or next(iter(self.tracks.values()), None)
        if (name := track.name if track else None) not in self._holdouts:
            declared = holdout_for(self.spec)
            test = TestProfile() if track is None else declared.profile(self, track)
            others = self._holdouts.values()
            alike = (other for other in others if fingerprint(other.test) == fingerprint(test))
            self._holdouts[name] = next(alike, None) or (self.own_holdout or declared)(self, test)
        return self._holdouts[name]

    def histories_before(self, history: History) -> list[History]:
        """The older histories that a model of `history` may warm-start from, if any."""
        found = (holdout.histories_before(history) for holdout in [*self._holdouts.values()])
        return next(filter(None, found), [])

    @cached_property
    def _holdouts(self) -> dict[str | None, Holdout]:
        return {}

    @cached_property
    def _folds(self) -> dict[str, Folds]:
        return {}

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the data in stored runs, so no column that is derived from it counts."""
        read = self.as_read or self
        tracks = {n: replace(t, context=read.tracks[n].context) for n, t in self.tracks.items()}
        return data_fingerprint(read, tracks, self.own_holdout)

    def track(self, name: str) -> Track:
        if name not in self.tracks:
            raise InputError(
                f"{self.spec.name} has no track {name!r}. {suggest(name, self.tracks)}"
            )
        return self.tracks[name]

    def titles(self, ids: Sequence[str], groups: str | None = None) -> list[str]:
        """Of items, or of `groups`. Without a title, an item is its id and its categories."""
        if groups:
            known, titles = self.groups[groups].ids, self.groups[groups].names
        else:
            known, titles = self.items.ids, self.items.titles

        def title(id_: str, row: int) -> str:
            if row >= 0 and titles[row]:
                return titles[row]
            categories = "" if row < 0 or groups else self.items.categories_of(row)
            return f"{id_} ({categories})" if categories else id_

        return list(map(title, ids, known.get_indexer(text_index(ids))))
