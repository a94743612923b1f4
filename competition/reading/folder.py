"""Finding a named table in `--data`, wherever and in whatever form a copy has it."""

import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.inputs import depend_on
from shortlist.competition.reading.delimited import TextTable
from shortlist.competition.reading.files import DataFile, is_clutter, stem
from shortlist.competition.reading.forms.json_lines import JsonTable, is_json
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.reading.parquet import ParquetTable
from shortlist.competition.reading.tables import SourceTable
from shortlist.competition.table_specs import EventsSpec, FileFormat

log = logging.getLogger("shortlist")

MAX_DEPTH = 4
MAX_FOLDERS = 5000
# The demo's files have Hahow's names, and must not pass for those of a folder that it was run in.
DEMO_FOLDER = "demo-data"


def open_table(
    file: DataFile, file_format: FileFormat | None = None, expected: Sequence[str] = ()
) -> SourceTable:
    file_format = file_format or FileFormat()
    file = replace(file.unwrapped(), encoding=file_format.encoding or file.encoding)
    nested = file_format.nested if isinstance(file_format, EventsSpec) else None
    table: SourceTable
    if file.parts or ".parquet" in file.path.name.lower():
        table = ParquetTable(file)
    elif nested or is_json(file):
        table = JsonTable(file, nested)
    else:
        table = TextTable(file, file_format, expected)
    table.require_within_limit()
    return table


@dataclass(frozen=True)
class Frames:
    """A frame for each file that the competition names. Any other is looked for in `folder`."""

    frames: Mapping[str, Any]
    folder: "Folder | None" = None

    def __contains__(self, name: str) -> bool:
        return name in self.frames or (self.folder is not None and name in self.folder)

    def table(self, name: str, file_format: FileFormat, expected: Sequence[str]) -> SourceTable:
        if name in self.frames:
            return FrameTable(name, self.frames[name])
        if self.folder is None:
            raise InputError(f"no DataFrame is named {name!r}. {suggest(name, self.frames)}")
        return self.folder.table(name, file_format, expected)


@dataclass(frozen=True)
class Folder:
    """A folder or a zip. Zips inside it are searched only for files that aren't found loose."""

    root: Path
    files: list[DataFile]
    encoding: str | None = None  # as `--encoding` gives it

    @classmethod
    def at(cls, root: Path, encoding: str | None = None) -> Self:
        depend_on(root)
        if root.is_dir():
            return cls(root, list(map(DataFile.at, _walk(root))), encoding)
        if not root.exists():
            raise InputError(f"{root}: no such folder or zip.")
        if root.suffix.lower() != ".zip":
            raise InputError(f"{root}: is a file. Give the folder or zip that holds the data.")
        return cls(root, _members(DataFile.at(root)), encoding)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def table(self, name: str, file_format: FileFormat, expected: Sequence[str]) -> SourceTable:
        if file := self.find(name):
            return open_table(file.with_encoding(self.encoding), file_format, expected)
        held = ", ".join(sorted({file.path.name for file in self.files})[:30]) or "none"
        advice = " Save Excel files as CSV." if ".xls" in held.lower() else ""
        raise InputError(f"{self.root}: has no file {name}. It holds {held}.{advice}")

    def find(self, name: str) -> DataFile | None:
        """The file at that path, in any format, or else the only such file in a sub-folder."""
        depend_on((self.root / name).parent)
        if (self.root / name).is_file() or any((self.root / name).glob("*.parquet")):
            return DataFile.at(self.root / name)
        path = PurePosixPath(self.root.as_posix(), name)
        found = _stand_ins(name, self.files) or _stand_ins(name, self._zipped)
        found = [file for file in found if file.path.parent == path.parent] or found
        if len({file.path.parent for file in found}) == 1:
            found = [file for file in found if file.path.name == path.name] or found
        if len(found) > 1:
            raise InputError(
                f"{name} could be {found[0]} or {found[1]}. "
                "Remove one, or point --data at the folder that you mean."
            )
        return found[0] if found else None

    def unpack(self, target: Path) -> Path:
        """Copy a zip's files to `target`. Returns it, or the one folder that holds them all."""
        for file in (part for table in self.files for part in table.parts or [table]):
            path = target / file.path.relative_to(self.root.as_posix())
            if not path.resolve().is_relative_to(target.resolve()):
                raise InputError(f"{file}: lies outside its zip. Download the data again.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as copy, file.open() as packed:
                shutil.copyfileobj(packed, copy)
        held = [*target.iterdir()]
        return held[0] if len(held) == 1 and held[0].is_dir() and not held[0].suffix else target

    @cached_property
    def _zipped(self) -> list[DataFile]:
        members = []
        for file in self.files:
            if file.path.suffix.lower() == ".zip":
                try:
                    members += _members(file)
                except InputError as error:
                    log.warning("%s", error)
        return members


Sources = Folder | Frames


def _walk(root: Path) -> Iterator[Path]:
    for count, (folder, folders, names) in enumerate(os.walk(root, followlinks=True)):
        if count == MAX_FOLDERS:
            raise InputError(f"{root}: holds over {MAX_FOLDERS:,} folders. Name the data's own.")
        deepest = len(Path(folder).relative_to(root).parts) == MAX_DEPTH
        wanted = (name for name in folders if name != DEMO_FOLDER and not is_clutter(name))
        folders[:] = [] if deepest else sorted(wanted)
        for name in folders:
            depend_on(Path(folder, name))
        for name in [name for name in folders if name.lower().endswith(".parquet")]:
            folders.remove(name)
            if any(Path(folder, name).rglob("*.parquet")):
                yield Path(folder, name)
        paths = (Path(folder, name) for name in sorted(names) if not is_clutter(name))
        yield from filter(Path.is_file, paths)


def _members(archive: DataFile) -> list[DataFile]:
    """A zip's files, with the parts in each Parquet folder as one."""
    files, parts = [], defaultdict(list)
    for file in archive.members():
        inside = file.path.parents[: -len(archive.path.parents) - 1]
        if folder := next((up for up in inside if up.suffix == ".parquet"), None):
            parts[folder].append(file)
        else:
            files.append(file)
    return files + [DataFile.of_parts(*table) for table in parts.items()]


def _stand_ins(name: str, files: list[DataFile]) -> list[DataFile]:
    """The files in any sub-folder that are `name`, or the same table in another format."""
    wanted = stem(f"/{PurePosixPath(name)}")
    return [file for file in files if stem(f"/{file.path}").endswith(wanted)]
