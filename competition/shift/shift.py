"""What tells the test from training, and what the folds do about it.

    a column is a placeholder in the test, or numbers the rows    nothing uses it
    the test lies beyond training in a column                     folds are cut at its far end
    the test's values of a column are new                         folds keep whole groups out
    any other column differs                                      validation is weighted

Lists of another length in the test, and its new candidates, are in `holdouts/impressions.py`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.codes import is_whole
from shortlist.competition.data import Data
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.draws import N_FOLDS
from shortlist.competition.reading.date_columns import parts_of
from shortlist.competition.reading.ids import locate
from shortlist.competition.shift import signs
from shortlist.competition.shift.columns import (
    ASKED,
    COPIES,
    LIST_LENGTH,
    OF_USERS,
    Compared,
    Inputs,
    shares,
)
from shortlist.competition.shift.raking import Margin
from shortlist.competition.spec import HoldoutSpec
from shortlist.competition.table import TEST_IMPRESSIONS
from shortlist.competition.text import text_index

# Fewer test requests than this, as in a code competition's stub, show nothing.
FEWEST_REQUESTS = 30
# With fewer groups than this, what holds for the groups of training may well be chance.
FEW_GROUPS = 25


@dataclass(frozen=True)
class FoldColumn:
    """The column that chooses a share of each fold's requests. The rest are drawn at random."""

    column: Compared
    share: float
    direction: int = 0  # 1 for its highest values, -1 for its lowest, and 0 for whole groups

    @classmethod
    def of_new(cls, column: Compared, in_fold: float, in_test: float) -> Self:
        """Enough whole groups to make a fold's values as familiar as the test's."""
        return cls(column, _rounded(1 - in_test / in_fold))

    @property
    def has_few_groups(self) -> bool:
        return not self.direction and self.share == 1 and self.column.distinct < FEW_GROUPS

    def __str__(self) -> str:
        name, most = self.column.name, f"{self.share:.0%} of " * (self.share < 1)
        if self.direction:
            return f"{most}each fold is cut at the far end of {name}"
        if name == COPIES:
            return f"{most}each fold keeps the copies of a row together"
        if name == ASKED:
            return f"{most}each fold keeps whole items out"
        return f"{most}each fold keeps whole groups of {name} out"


@dataclass(frozen=True)
class Shift:
    """By default, there is none."""

    ids: pd.Index = field(default_factory=text_index)  # (requests,) of training
    dropped: dict[str, str] = field(default_factory=dict)  # why, by column or side table
    by: FoldColumn | None = None
    weighted: list[Compared] = field(default_factory=list)
    columns: list[Compared] = field(default_factory=list)  # all that were compared
    # The share of the test's candidates that are new items, and that have a new value, by column.
    new_items: float = 0.0
    new_values: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, inputs: Inputs, keys: HoldoutSpec, part: Ints | None, items: FoldColumn | None
    ) -> Self:
        """`part` is each request's random fold, or None if the folds are cut by time already.

        `items` is given if the test asks for new ones.
        """
        every = [*inputs.context, *inputs.candidates, *inputs.of_users, *inputs.side_rows]
        for name in keys.keep:
            _named("keep", name, every)
        by = _given_column([*inputs.context, *inputs.of_users], keys)
        lengths = [] if inputs.lengths is None else [inputs.lengths]
        if not (compared := [*lengths, *every]) or len(compared[0].test) < FEWEST_REQUESTS:
            return cls(inputs.ids, by=by or items, columns=every)

        kept = {*keys.keep, keys.cut_by, keys.group_by}
        dropped = {name: why for name, why in _unusable(inputs).items() if name not in kept}
        dropped |= {name: why for name, why in _derived(dropped, every) if name not in kept}
        context, candidates, of_users = (
            [column for column in columns if column.name not in dropped]
            for columns in (inputs.context, inputs.candidates, inputs.of_users)
        )
        if by is None and part is not None:
            later = [c for c in candidates if abs(signs.share_beyond(c)) >= signs.LEAST_BEYOND]
            by = _far_end([*context, *map(inputs.by_request, later)])
            by = by or items or _groups(context, of_users, inputs.near_copies(dropped), part)
        # The time, and the column that the folds are cut by, differ by design.
        others = [c for c in context if not c.is_time and not (by and c is by.column)]
        weighted = [column for column in (*others, *lengths) if _differs(column, by)]
        new_items = inputs.items.share_new if inputs.items else 0.0
        codes = [c for c in candidates if c.values is not None or is_whole(c.train)]
        new_values = {c.name: c.share_new for c in codes if c.share_new >= signs.LEAST_GAP}
        return cls(inputs.ids, dropped, by, weighted, [*every, *lengths], new_items, new_values)

    def without_dropped(self, data: Data) -> Data:
        """As if the test lacked the dropped columns, and the data the dropped side tables."""
        users, sides, tables = data.users, dict(data.side_tables), dict(data.tables)
        for name in self.dropped.keys() & sides.keys():
            users = sides.pop(name).removed_from(users)
        own = [name for name in self.dropped if name.startswith(OF_USERS)]
        users = users.without({name.removeprefix(OF_USERS) for name in own})
        if shown := tables.get(TEST_IMPRESSIONS):
            tables[TEST_IMPRESSIONS] = replace(
                shown,
                numbers={n: c for n, c in shown.numbers.items() if n not in self.dropped},
                categories={n: c for n, c in shown.categories.items() if n not in self.dropped},
            )
        return Data(data.spec, tables, sides, users, data.items, data.groups)

    def values(self, requests: pd.Index) -> Floats:
        """(requests,) of the column that chooses the folds; NaN for those of the test."""
        assert self.by
        return np.append(self.by.column.train, np.nan)[locate(requests, self.ids)]

    def margins(self, requests: pd.Index, *, resized: bool) -> dict[str, Margin]:
        """By column, what some training requests are raked to.

        Lists that were `resized` have the test's lengths already.
        """
        columns = [c for c in self.weighted if not (resized and c.name == LIST_LENGTH)]
        return {
            c.name: Margin(c.bins[0][locate(requests, self.ids)], shares(c.bins[1]))
            for c in columns
        }

    @property
    def notes(self) -> list[str]:
        """What differed, and what was done about it."""
        notes = [
            f"{name} {why}, so it is left out. To use it all the same, list it in holdout.keep"
            for name, why in self.dropped.items()
        ]
        if by := self.by:
            cause = "lies beyond training" if by.direction else "has new values"
            cause = "asks for items without labels" if by.column.name == ASKED else cause
            notes.append(f"the test {cause}, so {by}")
            if by.has_few_groups:
                notes.append(f"the score is rough, as there are only {by.column.distinct} groups")
        return notes

    def table(self) -> pd.DataFrame:
        """Train beside test for the columns that differ, the most different first."""
        done = dict.fromkeys((column.name for column in self.weighted), "weighted")
        done |= dict.fromkeys(self.dropped, "left out")
        if by := self.by:
            done[by.column.name] = "cut by" if by.direction else "grouped by"
        rows = [
            (c.name, c.summary(c.train), c.summary(c.test), c.distance, done.get(c.name, "–"))
            for c in self.columns
            if c.name in done or (len(c.train) and len(c.test) and c.differs)
        ]
        table = pd.DataFrame(rows, columns=["column", "train", "test", "distance", "folds"])
        return table.sort_values("distance", ascending=False, kind="stable", ignore_index=True)


def _unusable(inputs: Inputs) -> dict[str, str]:
    """The columns and side tables that the test doesn't really have, and why."""
    found, of_candidates = {}, {column.name for column in inputs.candidates}
    for column in (*inputs.context, *inputs.candidates, *inputs.of_new_users):
        if not column.is_time and signs.is_placeholder(column):
            # One value for all of a list's candidates can't tell them apart, whatever it means.
            if column.name in of_candidates or not signs.is_subpopulation(column):
                found[column.name] = f"is {column.usual(column.test)} in the test"
        elif signs.numbers_the_rows(column):
            found[column.name] = "only numbers the rows"
        elif column.name in of_candidates and signs.cant_be_cut_by(column, inputs):
            found[column.name] = "has new values in the test, which no fold can imitate"
    for rows in filter(signs.runs_past_the_labels, inputs.side_rows):
        found[rows.name] = "has more rows for training users than for the test's, and no `time`"
    return found


def _derived(dropped: Iterable[str], columns: list[Compared]) -> Iterator[tuple[str, str]]:
    """The calendar parts and spans of dropped dates, which a filler date makes look real."""
    for name in dropped:
        table = OF_USERS * name.startswith(OF_USERS)
        names = [c.name.removeprefix(table) for c in columns if c.name.startswith(table)]
        for part in parts_of(name.removeprefix(table), names):
            yield table + part, f"comes from {name}"


def _differs(column: Compared, by: FoldColumn | None) -> bool:
    """Where whole groups differ, each of them is one piece of evidence."""
    if by is None or by.direction or len(column.test) != len(by.column.test):
        return column.differs
    train, test = (np.unique(c, return_index=True)[1] for c in (by.column.train, by.column.test))
    return column.take(train, test).differs


def _far_end(columns: list[Compared]) -> FoldColumn | None:
    """The column in which most of the test lies beyond training, if enough of it does."""
    beyond = [(signs.share_beyond(column), column) for column in columns]
    share, column = max(beyond, key=lambda pair: round(abs(pair[0]), 1), default=(0.0, None))
    if column is None or abs(share) < signs.LEAST_BEYOND:
        return None
    return FoldColumn(column, _rounded(abs(share)), int(np.sign(share)))


def _groups(
    context: list[Compared], of_users: list[Compared], near_copies: Iterable[Compared], part: Ints
) -> FoldColumn | None:
    """The column whose values are the most familiar to a random fold, against to the test."""
    context = [column for column in context if not column.is_time]
    best, widest = None, 0.0
    for column in [*context, *of_users, *_copies(context), *near_copies]:
        in_fold, in_test = signs.familiarity(column, part)
        enough = column.distinct >= N_FOLDS
        if enough and in_fold - in_test > widest and signs.are_new(column, in_fold, in_test):
            best, widest = FoldColumn.of_new(column, in_fold, in_test), in_fold - in_test
    return best


def _copies(columns: list[Compared]) -> Iterator[Compared]:
    """Columns whose values are the same just for the copies, or near-copies, of a row.

    Those either differ only in columns that hardly ever repeat, or have numbers in the same bins.
    """
    repeating = [c.codes for c in columns if c.distinct <= (1 - signs.LEAST_GAP) * len(c.train)]
    rounded = [c.bins if c.values is None else c.codes for c in columns]
    for codes in repeating, rounded:
        if len(codes) > 1:
            train, test = map(_row_hashes, zip(*codes, strict=True))
            yield Compared(COPIES, train, test)


def _row_hashes(columns: tuple[Ints, ...]) -> Floats:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False)
    return (hashes.to_numpy() >> np.uint64(12)) * 1.0  # the top 52 bits, which a float holds


def _given_column(columns: list[Compared], keys: HoldoutSpec) -> FoldColumn | None:
    if keys.group_by:
        return FoldColumn(_named("group_by", keys.group_by, columns), 1.0)
    if keys.cut_by:
        column = _named("cut_by", keys.cut_by, [c for c in columns if c.is_ordered])
        return FoldColumn(column, 1.0, -1 if signs.share_beyond(column) < 0 else 1)
    return None


def _named(key: str, name: str, columns: list[Compared]) -> Compared:
    by_name = {column.name: column for column in columns}
    if name not in by_name:
        kind = "number or time" if key == "cut_by" else "column"
        raise InputError(
            f"holdout.{key}: {name!r} is no declared {kind} that the test's requests have too. "
            f"{suggest(name, by_name)}"
        )
    return by_name[name]


def _rounded(share: float) -> float:
    """To a twentieth, so that a few more test rows don't move the folds."""
    return round(20 * share) / 20
