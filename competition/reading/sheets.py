"""The columns that the competition file declares for one table, read and typed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from shortlist.competition.arrays import Floats
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.numbers import parse_numbers
from shortlist.competition.reading.tables import TextTable, open_table
from shortlist.competition.table_specs import FileSpec


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, Column]
    decimal: str | None
    semicolons: bool

    @classmethod
    def read(
        cls,
        sources: Sources,
        spec: FileSpec,
        names: Iterable[str | None],
        list_separator: str | None = None,
    ) -> Self:
        if (source := sources.find(spec.file)) is None:
            raise sources.missing(spec.file)
        declared = [name for name in names if name is not None]
        table = open_table(source, spec, declared)
        semicolons = isinstance(table, TextTable) and table.dialect.separator == ";"
        return cls(table.read(declared, list_separator or " "), spec.decimal, semicolons)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def ids(self, name: str) -> Column:
        return require_ids(self[name])

    def numbers(self, name: str) -> Floats:
        return parse_numbers(self[name], self.decimal, self.semicolons)
