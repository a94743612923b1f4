"""Read every table in a folder, finding out how each is written."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from posixpath import commonpath, dirname
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile, stem
from shortlist.competition.reading.folder import Folder, open_table
from shortlist.competition.table_specs import MAX_DECLARED, FileFormat
from shortlist.drafting.document import Guess, Keys
from shortlist.drafting.fields import Field
from shortlist.drafting.hints import HELD_OUT, Hint

logger = logging.getLogger("shortlist")

MAX_FILES = 200
NO_TABLE = re.compile(
    r"\.(md|rst|pdf|docx?|html?|py|ipynb|r|sh|pl|toml|ya?ml|lock|log|pkl|pt|bin|wav|mp[34])$"
    r"|(^|/)(readme|licen[sc]e)[^/]*$|(^|/)(runs|cache)/",  # the last two are Shortlist's own
    re.IGNORECASE,
)
# Files that only a Python competition file can read, with the function that does.
OTHER_FORMATS = {".npy": "np.load", ".npz": "np.load", ".xlsx": "pd.read_excel"}
OTHER_FORMATS |= {".feather": "pd.read_feather"}
ENCODINGS = ["cp1252", "cp932", "gb18030", "cp950", "cp949", "cp1251"]  # of spreadsheets, by region
NOT_ASCII = rb"(?m)^.*[\x80-\xff].*\n?"  # a whole line
BLOCK = 2**20  # bytes
UNNAMED = "column_"  # and a number, for the columns of a file with no header
HASH = re.compile(r"\b(?=\w*\d)([0-9a-f-]{8,}|[0-9A-Z]{8,})")
PANDAS_INDEX = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")


@dataclass(frozen=True, eq=False)
class SurveyedTable:
    """A file's columns, except those with no name or a repeated one."""

    file: str  # as the competition file names it
    fields: list[Field]
    layout: Keys = field(default_factory=dict)  # the keys that say how it is written
    data: DataFile | None = None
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

    def get(self, name: object) -> Field | None:
        return next((one for one in self.fields if one.name == name), None)

    def named(self, *hints: Hint) -> bool:
        """Whether its name fits a hint. A folder's name counts only for test files and answers."""
        held_out = (hint for hint in hints if hint in HELD_OUT)
        name = PurePosixPath(self.file).name[: len(self.stem)]  # capitals may part its words
        return any(h.fits(name) for h in hints) or any(h.fits(self.folder) for h in held_out)

    def others(self, *taken: Field | None) -> list[Field]:
        return [one for one in self.fields if one not in taken]

    def varied(self, *taken: Field | None) -> list[Field]:
        return [one for one in self.others(*taken) if one.distinct > 1]

    def opened(self) -> Any:
        assert self.data
        return _open(self.data, self.layout)

    def share_in(self, other: "SurveyedTable") -> float:
        """The share of its rows that `other` has too, in the columns that both have."""
        names, both = [name for name in self.names if name in other.names], (self, other)
        frames = (pd.DataFrame({n: t[n].column.categorical() for n in names}) for t in both)
        own, others = (pd.util.hash_pandas_object(frame, index=False) for frame in frames)
        return float(own.isin(others).mean())


@dataclass(frozen=True)
class Survey:
    root: PurePosixPath
    files: dict[str, DataFile]  # by the name that a competition file gives
    tables: list[SurveyedTable]
    unreadable: dict[str, str]  # by file, why


def survey(folder: Folder) -> Survey:
    files = _files(folder)
    found = Survey(PurePosixPath(folder.root.as_posix()), files, [], {})
    shared = commonpath([*map(dirname, files)] or [""])
    for name, file in files.items():
        logger.info("looking at %s", name)
        below = dirname(name).removeprefix(shared)
        try:
            found.tables.append(replace(_read(name, file), data=file, folder=below))
        except InputError as error:
            found.unreadable[name] = str(error).replace(f"{found.root}/", "")
    if not found.tables:
        problem = f"{folder.root}: holds no table that can be read."
        raise InputError(" ".join([problem, *found.unreadable.values()]))
    return found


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


def _read(name: str, file: DataFile) -> SurveyedTable:
    if name != name.encode(errors="replace").decode():
        raise InputError("its name isn't UTF-8, so a competition file can't hold it. Rename it.")
    if file.path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{name}: only a competition file in Python can read this format.")
    layout = {} if ".parquet" in name.lower() else _encoding(file.unwrapped())
    source = _open(file, layout)
    if not isinstance(source, TextTable):
        return _table(name, source.read(_usable(source.header)).columns, layout)

    if len(source.header) == 1 and len(source.header[0].split()) > 1:
        spaced = layout | {"separator": Guess(" ", "Its cells are separated by spaces.")}
        with suppress(InputError):  # as when the one column is `User ID`
            return _read_text(name, file, _open(file, spaced), spaced)
    return _read_text(name, file, source, layout)


def _encoding(file: DataFile) -> Keys:
    """The reader never guesses an encoding. A draft may, as it shows a line to check."""
    foreign, size = b"", 0
    with file.open() as stream:
        while len(foreign) < BLOCK and (block := stream.read(BLOCK) + stream.readline(BLOCK)):
            file.check_size(size := size + len(block))
            foreign += b"" if block.isascii() else b"".join(re.findall(NOT_ASCII, block))
    if file.is_utf_16 or "\ufffd" not in foreign.decode(errors="replace"):
        return {}
    if (match := from_bytes(foreign, threshold=1, cp_isolation=ENCODINGS).best()) is None:
        return {}
    reason = f"The file isn't UTF-8. If this reads wrongly, try another: {str(match)[:60]!r}"
    return {"encoding": Guess(match.encoding, reason)}


def _open(file: DataFile, layout: Keys) -> Any:
    values = {key: guess.value for key, guess in layout.items()}
    return open_table(file, FileFormat.parse(values, str(file)))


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
        layout = layout | {
            "decimal": Guess(",", "Cells are separated by `;`, and numbers hold `,`.")
        }
    return _table(name, columns, layout)


def _table(name: str, columns: dict[str, Column], layout: Keys) -> SurveyedTable:
    fields = [Field(column) for column in columns.values()]
    if not fields or len(fields[0]) == 0:
        raise InputError(f"{name}: has no rows.")
    # A column for each item holds only 0, 1 and blanks, and doesn't count.
    if (count := sum(len(one.column.values) > 3 for one in fields)) > MAX_DECLARED:
        raise InputError(
            f"{name}: has {count:,} columns of numbers, categories or text, over the limit "
            f"of {MAX_DECLARED:,}. Keep the most useful ones."
        )
    return SurveyedTable(name, fields, layout)


def _usable(header: list[str]) -> list[str]:
    """The names that a competition file can ask for, without the row numbers of pandas."""
    names = [name.strip() for name in header]
    return [name for name in names if names.count(name) == 1 and not PANDAS_INDEX.fullmatch(name)]


def _below_first(column: Column) -> Column:
    return column.take(np.arange(1, len(column)))


def _starts_with_header(columns: list[Column]) -> bool:
    """A first row is data if some of its cells resemble those below them."""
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
