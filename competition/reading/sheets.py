"""Some columns of one table, read."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.numbers import parse_numbers
from shortlist.competition.text import fullmatch

log = logging.getLogger("shortlist")

TOTAL = r"(?i)(grand |sub)?totals?:?|sum:?|[合總总][計计]"
FIGURE = r"|[^\pL]*\d[^\pL]*"


@dataclass(frozen=True)
class Sheet:
    file: str
    rows: Ints
    columns: dict[str, Column]
    typed: dict[str, Floats]  # the columns that came as numbers, and never were text
    decimal: str | None = None
    semicolons: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def ids(self, name: str) -> Column:
        return require_ids(self[name])

    def numbers(self, name: str) -> Floats:
        if name in self.typed:
            return self.typed[name]
        return parse_numbers(self[name], self.decimal, self.semicolons)

    def refuse(self, name: str, bad: Bools, problem: str) -> None:
        """Raise an error for the first row that is marked in `bad`, if any is."""
        if bad.any():
            at = int(bad.argmax())
            if name in self.columns:
                raise InputError(self[name].describe(at, problem))
            raise InputError(f"{self.file}, row {self.rows[at]}: {name} {problem}")

    def take(self, kept: Bools) -> Self:
        if kept.all():
            return self
        columns = {name: column.take(kept) for name, column in self.columns.items()}
        typed = {name: numbers[kept] for name, numbers in self.typed.items()}
        return replace(self, rows=self.rows[kept], columns=columns, typed=typed)

    def without_total(self, ids: Sequence[str]) -> Self:
        """Without a spreadsheet's last row of sums, which has no id but the word for them."""
        last = {name: column.values[column.codes[-1:]] for name, column in self.columns.items()}
        labels = [name for name, cell in last.items() if fullmatch(cell, TOTAL).any()]
        others = (name for name in last if name not in labels[:1])
        if not labels or not all(fullmatch(last[n], "" if n in ids else FIGURE)[0] for n in others):
            return self
        log.info("%s, row %d: is a row of totals, and is left out", self.file, self.rows[-1])
        return self.take(np.arange(len(self)) < len(self) - 1)
