"""Read every table in a folder, finding out how each is written."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile, stem
from shortlist.competition.reading.folder import Folder, open_table
from shortlist.competition.reading.forms.json_lines import JsonTable
from shortlist.competition.table_specs import MAX_DECLARED, FileFormat
from shortlist.drafting.document import Guess, Keys
from shortlist.drafting.encodings import guess_encodings
from shortlist.drafting.fields import Field
from shortlist.drafting.hints import HELD_OUT, Hint

logger = logging.getLogger("shortlist")

MAX_FILES = 200
NO_TABLE = re.compile(
    r"\.(md|rst|pdf|docx?|html?|py|ipynb|r|sh|pl|toml|ya?ml|lock|log|np[yz]|pkl|pt|bin|wav|mp[34])$"
    r"|(^|/)(readme|licen[sc]e)[^/]*$|(^|/)(runs|cache)/",  # the last two are Shortlist's own
    re.IGNORECASE,
)
UNNAMED = "column_"  # and a number, for the columns of a file with no header
HASH = re.compile(r"\b(?=\w*\d)([0-9a-f-]{8,}|[0-9A-Z]{8,})")
PANDAS_INDEX = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")


@dataclass(frozen=True, eq=False)
class SurveyedTable:
    """A file's columns, but for those that have no name of their own."""

    file: str  # as the competition file names it
    fields: list[Field]
    layout: Keys = field(default_factory=dict)  # the keys that say how it is written
    data: DataFile | None = None
    lookup: "tuple[SurveyedTable, Field] | None" = None  # the first joined table, and its key
    folder: str = ""  # below the one that all the files are in

    def __len__(self) -> int:
        return len(self.fields[0])

    @property
    def stem(self) -> str:
        return PurePosixPath(stem(self.file)).name

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.fields]

    @property
    def has_header(self) -> bool:
        return "columns" not in self.layout

    def __getitem__(self, name: str) -> Field:
        return self.fields[self.names.index(name)]

    def named(self, *hints: Hint) -> bool:
        """Whether its name fits a hint. A folder's name counts only for test files and answers."""
        held_out = (hint for hint in hints if hint in HELD_OUT)
        return any(h.fits(self.stem) for h in hints) or any(h.fits(self.folder) for h in held_out)

    def others(self, *taken: Field | None) -> list[Field]:
        return [one for one in self.fields if one not in taken]

    def varied(self, *taken: Field | None) -> list[Field]:
        return [one for one in self.others(*taken) if one.distinct > 1]

    def opened(self) -> Any:
        assert self.data
        return _open(self.data, self.layout)

    def joined(self, on: str, other: "SurveyedTable", key: Field) -> "SurveyedTable | None":
        """With the columns of `other`, if its `key` has every value of the column `on`."""
        own = self[on].column
        if not key.is_key or (rows := key.column.cells.get_indexer(own.values)).min() < 0:
            return None
        added = [one for one in other.others(key) if one.name not in self.names]
        fields = self.fields + [Field(one.column.take(rows[own.codes])) for one in added]
        keys: dict[str, Any] = {name: guess.value for name, guess in other.layout.items()}
        keys = {"file": other.file, "on": on} | ({"id": key.name} if key.name != on else {}) | keys
        earlier: Any = self.layout["joins"].value if self.lookup else []
        joins = Guess([*earlier, keys], "More columns of these rows are looked up there.")
        lookup = self.lookup or (other, key)
        return replace(self, fields=fields, layout=self.layout | {"joins": joins}, lookup=lookup)

    def share_in(self, other: "SurveyedTable") -> float:
        """The share of its rows that `other` has too, in the columns that both have."""
        names, both = [name for name in self.names if name in other.names], (self, other)
        frames = (pd.DataFrame({n: t[n].column.categorical() for n in names}) for t in both)
        own, others = (pd.util.hash_pandas_object(frame, index=False) for frame in frames)
        return float(own.isin(others).mean())


def survey(folder: Folder) -> tuple[list[SurveyedTable], dict[str, str]]:
    """The tables, and for each file that can't be read, why."""
    files = _files(folder)
    encodings = guess_encodings({n: f for n, f in files.items() if ".parquet" not in n.lower()})
    folders = {name: PurePosixPath(name).parent.parts for name in files}
    shared = len(
        list(takewhile(lambda level: len({*level}) == 1, zip(*folders.values(), strict=False)))
    )
    tables, unreadable = [], {}
    for name, file in files.items():
        logger.info("looking at %s", name)
        try:
            table = _read(name, file, encodings.get(name, {}))
            tables.append(replace(table, data=file, folder="/".join(folders[name][shared:])))
        except InputError as error:
            unreadable[name] = str(error).replace(f"{folder.root.as_posix()}/", "")
        else:
            _require_few_columns(tables[-1])
    return tables, unreadable


def require_readable_log(folder: Folder, log: SurveyedTable, unreadable: dict[str, str]) -> None:
    """Refuse to take `log` for the log if an unreadable file is likelier, by its name or size."""
    if not unreadable or log.named(Hint.LOG) or log.data is None:
        return
    files = _files(folder)
    for name, problem in unreadable.items():
        if Hint.LOG.fits(PurePosixPath(stem(name)).name) or files[name].size > log.data.size:
            raise InputError(
                f"{folder.root}: no draft was written, as {name} may be the log and can't be read. "
                f"{problem} If the log is {log.file}, say so with --answer events.file={log.file}"
            )


def _require_few_columns(table: SurveyedTable) -> None:
    """A column for each item, which holds only 0, 1 and blanks, doesn't count."""
    if (count := sum(len(one.column.values) > 3 for one in table.fields)) > MAX_DECLARED:
        raise InputError(
            f"{table.file}: has {count:,} columns of numbers, categories or text, over the limit "
            f"of {MAX_DECLARED:,}. Keep the most useful ones, or move the file away."
        )


def _files(folder: Folder) -> dict[str, DataFile]:
    """By name. Of a table's several forms, such as `x.csv` and `x.csv.gz`, one is enough."""
    root = PurePosixPath(folder.root.as_posix())
    named = [(str(file.path.relative_to(root)), file) for file in folder.files]
    loose = [(name, file) for name, file in named if not name.lower().endswith(".zip")]
    zipped = [pair for one in named if one not in loose for pair in _unzip(*one)]
    forms: dict[str, tuple[str, DataFile]] = {}
    for name, file in [*loose, *zipped]:
        if not NO_TABLE.search(name):
            forms.setdefault(stem(name), (name, file))
    if len(forms) > MAX_FILES:
        raise InputError(f"{root}: holds over {MAX_FILES} files. Name the data's own folder.")
    return dict(forms.values())


def _unzip(name: str, archive: DataFile) -> list[tuple[str, DataFile]]:
    """A zip of one table stands for that table. In any other, the reader finds files by name."""
    with suppress(InputError):
        if len(members := archive.members()) > 1:
            return [(str(member.path.relative_to(archive.path)), member) for member in members]
    return [(name, archive)]


def _read(name: str, file: DataFile, layout: Keys) -> SurveyedTable:
    """`layout` holds the keys that are known so far."""
    if name != name.encode(errors="replace").decode():
        raise InputError("its name isn't UTF-8, so a competition file can't hold it. Rename it.")
    source = _open(file, layout)
    if isinstance(source, JsonTable) and (nested := _nested_field(source)):
        source = JsonTable(source.file, nested)
        layout = layout | {"nested": Guess(nested, "Each line holds a list of events under it.")}
    if not isinstance(source, TextTable):
        return _table(name, source.read(_usable(source.header)).columns, layout)

    if len(source.header) == 1 and len(source.header[0].split()) > 1:
        spaced = layout | {"separator": Guess(" ", "Only spaces part its cells.")}
        with suppress(InputError):  # as when the one column is `User ID`
            return _read_text(name, file, _open(file, spaced), spaced)
    return _read_text(name, file, source, layout)


def _open(file: DataFile, layout: Keys) -> Any:
    values = {key: guess.value for key, guess in layout.items()}
    return open_table(file, FileFormat.parse(values, str(file)))


def _nested_field(source: JsonTable) -> str | None:
    """The field that holds a list of objects, if one does."""
    for name in source.header:
        with suppress(InputError):
            if JsonTable(source.file, name).entries:
                return name
    return None


def _read_text(name: str, file: DataFile, source: TextTable, layout: Keys) -> SurveyedTable:
    """The first row is read as data, to be compared with the rest, unless titles are above it."""
    titles, usable = [title.strip() for title in source.header], _usable(source.header)
    if source.titles:
        columns = source.read(usable).columns
    else:
        numbered = [f"{UNNAMED}{number + 1}" for number in range(len(titles))]
        headerless = layout | {"columns": Guess(numbered, "The first row is data, not a header.")}
        columns = _open(file, headerless).read(numbered).columns
        if _starts_with_header(list(columns.values())):
            titled = zip(titles, columns.values(), strict=True)
            columns = {t: replace(_below_first(one), name=t) for t, one in titled if t in usable}
        else:
            layout = headerless
    if source.separator == ";" and any(map(_has_decimal_commas, columns.values())):
        layout = layout | {"decimal": Guess(",", "Cells are parted by `;`, and numbers hold `,`.")}
    return _table(name, columns, layout)


def _table(name: str, columns: dict[str, Column], layout: Keys) -> SurveyedTable:
    fields = [Field(column) for column in columns.values()]
    if not fields or len(fields[0]) == 0:
        raise InputError(f"{name}: has no rows.")
    return SurveyedTable(name, fields, layout)


def _usable(header: list[str]) -> list[str]:
    """The names that a competition file can ask for, without the row numbers of pandas."""
    names = [name.strip() for name in header]
    return [name for name in names if names.count(name) == 1 and not PANDAS_INDEX.fullmatch(name)]


def _below_first(column: Column) -> Column:
    return column.take(np.arange(1, len(column)))


def _starts_with_header(columns: list[Column]) -> bool:
    """A header's cells are unlike those below them, while a row of data has some that are like."""
    if len(columns[0]) < 2:
        return True
    looks_like_data = False
    for column in columns:
        first, below = str(column.values[column.codes[0]]), Field(_below_first(column))
        has_digit = any(map(str.isdigit, first))
        if first in below.values:
            looks_like_data = True
        elif first and below.numbers is not None and Field(column).numbers is None:
            return True
        elif has_digit and _shape(first) in map(_shape, below.some_cells.values):
            looks_like_data = True
    return not looks_like_data


def _shape(cell: str) -> str:
    """What the ids of one column share: `u17` and `u5` give `u9`, and any two hashes `#`."""
    return re.sub(r"\d+", "9", HASH.sub("#", cell))


def _has_decimal_commas(column: Column) -> bool:
    return Field(column).share_matching(r"-?\d+(,\d+)?") == 1 and not Field(column).is_whole
