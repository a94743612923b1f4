"""A table is a file or a frame whose header is known. A sheet is some of its columns, read."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.numbers import parse_numbers
from shortlist.competition.reading.typed import ARROW_TEXT, as_dictionary
from shortlist.competition.text import fullmatch

log = logging.getLogger("shortlist")

HEAD_ROWS = 1000
MAX_COLUMNS = 10_000
TOTAL = r"(?i)(grand |sub)?totals?:?|sum:?|[合總总][計计]"
FIGURE = r"|[^\pL]*\d[^\pL]*"  # an empty cell, or digits and no letters
NO_VALUE = "is missing. Fill it in or remove the row."
NOT_ALPHANUMERIC = re.compile(r"[\W_]+")

# The numbers of some rows, and their cells in each chosen column.
Batch = tuple[Ints, list[pa.Array]]


def plain_name(name: str) -> str:
    """A column's name, ignoring its case and spacing."""
    return NOT_ALPHANUMERIC.sub("", name.casefold()) or name.strip()


@dataclass(frozen=True)
class Sheet:
    file: str
    rows: Ints  # as a spreadsheet numbers them
    columns: dict[str, Column] = field(default_factory=dict)
    numeric: dict[str, Floats] = field(default_factory=dict)  # those that never were text
    decimal: str | None = None
    semicolons: bool = False  # whether `;` splits the file's cells, so `1,234` may be a fraction

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self.columns or name in self.numeric

    def ids(self, name: str) -> Column:
        return require_ids(self[name])

    def numbers(self, name: str) -> Floats:
        if name in self.numeric:
            return self.numeric[name]
        return parse_numbers(self[name], self.decimal, self.semicolons)

    def refuse(self, name: str, bad: Bools, problem: str) -> None:
        """Raise an error for the first row that is marked in `bad`, if any is."""
        if bad.any():
            at = int(bad.argmax())
            if name in self.columns:
                raise InputError(self[name].describe(at, problem))
            raise InputError(f"{self.file}, row {self.rows[at]}: {name} {problem}")

    def take(self, kept: Ints | Bools) -> Self:
        if kept.dtype == bool and kept.all():
            return self
        columns = {name: column.take(kept) for name, column in self.columns.items()}
        numeric = {name: numbers[kept] for name, numbers in self.numeric.items()}
        return replace(self, rows=self.rows[kept], columns=columns, numeric=numeric)

    def without_total(self, ids: Sequence[str]) -> Self:
        """Without a spreadsheet's last row of sums, which has no id but the word for them."""
        last = {name: column.values[column.codes[-1:]] for name, column in self.columns.items()}
        labels = [name for name, cell in last.items() if fullmatch(cell, TOTAL).any()]
        others = (name for name in last if name not in labels[:1])
        if not labels or not all(fullmatch(last[n], "" if n in ids else FIGURE)[0] for n in others):
            return self
        log.info("%s, row %d: is a row of totals, and is left out", self.file, self.rows[-1])
        return self.take(np.arange(len(self)) < len(self) - 1)


class SourceTable(ABC):
    """Each format gives its header, and its rows in batches."""

    name: str
    header: list[str]  # as written
    separator: str | None = None
    advice = "Correct the name."  # for a column that is missing

    @abstractmethod
    def batches(self, positions: list[int]) -> Iterator[Batch]:
        """The columns at `positions`, with the types that the format gives them."""

    def position(self, name: str) -> int | None:
        """Where a column is, whatever the case and spacing of its name."""
        for spell, places in self._places.items():
            found = places.get(spell(name), [])
            if len(found) > 1:
                raise InputError(f"{self.name}: has two columns named {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    @cached_property
    def _places(self) -> dict[Callable[[str], str], dict[str, list[int]]]:
        """Each column's position, by its exact name and by its `plain_name`."""
        places: dict[Callable[[str], str], dict[str, list[int]]] = {str.strip: {}, plain_name: {}}
        for spell, own in places.items():
            for at, cell in enumerate(self.header):
                own.setdefault(spell(cell), []).append(at)
        return places

    def require_within_limit(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise InputError(
                f"{self.name}: has {len(self.header):,} columns, over the limit of "
                f"{MAX_COLUMNS:,}. Drop those that you don't need or, for a column for each item, "
                "write a row for each user and item instead."
            )

    def read(self, names: Iterable[str], numbers: Collection[str] = ()) -> Sheet:
        """The named columns, without the rows that are empty in all of them.

        Those in `numbers` are kept from becoming text, if the table has them as numbers.
        """
        parts = list(self.sheets(names := list(dict.fromkeys(names)), numbers))
        rows = np.concatenate([part.rows for part in parts])
        sheet = Sheet(self.name, rows, semicolons=self.separator == ";")
        for name in names:
            if any(name in part.numeric for part in parts):
                sheet.numeric[name] = np.concatenate([p.numbers(name) for p in parts], dtype=float)
                sheet.refuse(name, np.isinf(sheet.numeric[name]), "is infinite. Correct it.")
            else:
                sheet.columns[name] = Column.concatenate([part[name] for part in parts], rows)
            for part in parts:  # so that a long log is never held twice
                del (part.numeric if name in part.numeric else part.columns)[name]
            pa.default_memory_pool().release_unused()
        return sheet

    def head(self, names: Sequence[str]) -> Sheet:
        """The first rows of the named columns."""
        for rows, arrays in self.batches(list(map(self.required_position, names))):
            for start in range(0, len(rows), HEAD_ROWS):
                cells = (array[start : start + HEAD_ROWS] for array in arrays)
                named = dict(zip(names, cells, strict=True))
                if len(sheet := self._sheet(rows[start : start + HEAD_ROWS], named, ())):
                    return sheet
        return next(self.sheets(names))

    def sheets(self, names: Sequence[str], numbers: Collection[str] = ()) -> Iterator[Sheet]:
        """What `read` gives, a batch at a time. The first has no rows."""
        positions = list(map(self.required_position, names))
        yield self._sheet(np.arange(0), dict.fromkeys(names, pa.array([], ARROW_TEXT)), numbers)
        for rows, arrays in self.batches(positions):
            yield self._sheet(rows, dict(zip(names, arrays, strict=True)), numbers)

    def _sheet(self, rows: Ints, arrays: dict[str, pa.Array], numbers: Collection[str]) -> Sheet:
        sheet, empty = Sheet(self.name, rows.astype(np.int32)), np.ones(len(rows), bool)
        for name, array in arrays.items():
            # A narrower float becomes text, so that its 0.1 is the same as a CSV's.
            if name in numbers and (pa.types.is_integer(array.type) or array.type == pa.float64()):
                sheet.numeric[name] = array.to_numpy(zero_copy_only=False)
                empty &= np.isnan(sheet.numeric[name])
                continue
            sheet.columns[name] = self.column(name, sheet.rows, array)
            if empty.any():
                empty &= sheet[name].blank
        return sheet.take(~empty)

    def column(self, name: str, rows: Ints, array: pa.Array) -> Column:
        try:
            return Column.of(self.name, name, rows, as_dictionary(array))
        except pa.ArrowException as error:
            raise InputError(
                f"{self.name}: the column {name!r} holds cells of type {array.type} that can't "
                "be read. Give it text in UTF-8, numbers or dates, or plain lists of ids."
            ) from error

    def required_position(self, name: str) -> int:
        if (at := self.position(name)) is None:
            found = ", ".join(cell.strip()[:40] for cell in self.header[:50])
            raise InputError(f"{self.name}: has no column {name!r}, only {found}. {self.advice}")
        return at
