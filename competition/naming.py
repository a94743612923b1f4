"""Ids as the user's own frames hold them, so that a merge with those just works.

Inside, every id is text. Going out, ids are integers if all are written as plain integers, which
is how pandas reads such a CSV, unless they came from a DataFrame or Parquet column of text. An id
such as `007` isn't a plain integer, so its zeros are never lost.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate
from shortlist.competition.reading.typed import as_text, from_pandas
from shortlist.competition.table import TEST_EVENTS, VALIDATION
from shortlist.competition.table_specs import EventsSpec
from shortlist.competition.text import arrow, fullmatch, text_index
from shortlist.competition.track import Track

PLAIN_INTEGER = r"0|-?[1-9]\d{0,18}"


@dataclass(frozen=True)
class Naming:
    """The user's names for the event columns, and which id and category columns hold integers."""

    events: EventsSpec
    integers: frozenset[str]
    users: list[pd.Index] = field(compare=False, repr=False)  # the ids in each file that has any
    text_rows: bool  # whether the ids of rows that aren't users stay text, even if all are digits

    @classmethod
    def of(cls, competition: Competition) -> Self:
        events, tracks = competition.spec.events, competition.tracks.values()
        others = (competition.tables.get(name) for name in (VALIDATION, TEST_EVENTS))
        logs = [*filter(None, [competition.log, *others])]
        values = {
            events.user: [
                competition.users.ids,
                *(log.user.categories for log in logs),
                *(track.users for track in tracks),
            ],
            events.item: competition.item_ids,
        }
        for name, column in competition.log.categories.items():
            values.setdefault(name, [column.categories])
        if events.kind and competition.log.kind is not None:
            values[events.kind] = [competition.log.kind.categories]
        untyped = values.keys() - competition.origin.text_columns
        integers = frozenset(name for name in untyped if _are_integers(values[name]))
        request = competition.spec.holdout and competition.spec.holdout.id
        text_rows = (
            request in competition.origin.text_columns if request else events.user not in integers
        )
        return cls(events, integers, values[events.user], text_rows)

    @property
    def user(self) -> str:
        return self.events.user

    @property
    def item(self) -> str:
        return self.events.item

    def values(self, column: str, text: pd.Index, positions: Ints | None = None) -> pd.Index:
        """The values of a column at `positions`, of which -1 stands for a missing one."""
        if positions is None:
            return _numbers(text) if column in self.integers else text
        used, inverse = _distinct(positions, len(text))
        values = self.values(column, text[used]).array
        if column in self.integers and (positions < 0).any():
            values = pd.array(values, "Int64")
        return pd.Index(values.take(inverse, allow_fill=True))

    def cells(self, cells: pd.Categorical, like: str | None) -> pd.Index:
        """Another table's column, with the type of the events' column `like` if it holds ids."""
        naming, name = self, like or ""
        if like is None and _are_integers([cells.categories]):
            naming = replace(self, integers=frozenset([name]))
        return naming.values(name, text_index(cells.categories), cells.codes)

    def row_column(self, track: Track) -> str:
        return track.row_column(self.user)

    def rows(self, track: Track, rows: pd.Index) -> pd.Index:
        if self.row_column(track) == self.user:
            return self.values(self.user, rows)
        return _numbers(rows) if not self.text_rows and _are_integers([rows]) else rows

    def listed_column(self, track: Track) -> str:
        return track.listed_column(self.item)

    def listed(self, track: Track, ids: pd.Index) -> pd.Index:
        if track.spec.groups:
            return _numbers(ids) if _are_integers([ids]) else ids
        return self.values(self.item, ids)


def lists_frame(lists: IdLists, track: Track, naming: Naming) -> pd.DataFrame:
    """A row for each entry, with its `rank` in its list from 1."""
    rows = lists.rows
    return pd.DataFrame(
        {
            naming.row_column(track): naming.rows(track, lists.users)[rows],
            naming.listed_column(track): naming.listed(track, lists.ids)[lists.codes],
            "rank": np.arange(len(rows)) - lists.offsets[rows] + 1,
        }
    )


def positions_of(values: pd.Index, ids: pd.Index) -> Ints:
    """(values,) where each of the user's ids, of whatever type, is among our `ids`, or -1."""
    codes, text = as_ids(values)
    return np.append(locate(text, ids), -1)[codes]


def as_ids(values: pd.Index) -> tuple[Ints, pd.Index]:
    """As `pd.factorize`, with the distinct values as text."""
    codes, distinct = pd.factorize(values)
    return codes, text_index(as_text(from_pandas(pd.Series(distinct))))


def _distinct(positions: Ints, size: int) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse, but without sorting, and with -1 left as it is."""
    used = occurring(positions[positions >= 0], size)
    return np.flatnonzero(used), np.append(np.cumsum(used) - 1, -1)[positions]


def _are_integers(columns: Iterable[pd.Index]) -> bool:
    return all(_numbers(column).dtype == np.int64 for column in columns)


def _numbers(text: pd.Index) -> pd.Index:
    """As integers, except for a word among them, such as `None` for an empty basket."""
    plain = fullmatch(text, PLAIN_INTEGER)
    try:
        numbers = arrow(text[plain]).cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:  # beyond 64 bits
        return text
    if plain.all():
        return pd.Index(numbers)
    mixed = text.to_numpy(object, copy=True)
    mixed[plain] = numbers
    return pd.Index(mixed, dtype=object)
