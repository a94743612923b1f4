"""Finding a named file in `--data`, wherever and in whatever form a copy has it."""

import logging
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.files import DataFile, is_clutter, stem
from shortlist.competition.reading.tables import Frame, Table, open_table
from shortlist.competition.table_specs import Layout

log = logging.getLogger("shortlist")

MAX_DEPTH = 4
MAX_FOLDERS = 5000
# The demo's files have Hahow's names, and must not pass for those of a folder that it was run in.
DEMO_FOLDER = "demo-data"


class Sources(ABC):
    @abstractmethod
    def find(self, name: str) -> DataFile | Frame | None: ...

    @abstractmethod
    def missing(self, name: str) -> InputError: ...

    def table(self, name: str, layout: Layout, expected: Sequence[str]) -> Table:
        if (source := self.find(name)) is None:
            raise self.missing(name)
        return open_table(source, layout, expected)


@dataclass(frozen=True)
class Frames(Sources):
    frames: Mapping[str, Any]

    def find(self, name: str) -> Frame | None:
        return Frame(name, self.frames[name]) if name in self.frames else None

    def missing(self, name: str) -> InputError:
        return InputError(f"no DataFrame is named {name!r}. {suggest(name, self.frames)}")


@dataclass(frozen=True)
class Folder(Sources):
    """A folder or a zip. The zips inside it are searched only for what it lacks."""

    root: Path
    files: list[DataFile]
    encoding: str | None = None  # as `--encoding` gives it

    @classmethod
    def at(cls, root: Path, encoding: str | None = None) -> Self:
        if root.is_dir():
            return cls(root, list(map(DataFile.at, _walk(root))), encoding)
        if not root.exists():
            raise InputError(f"{root}: no such folder or zip.")
        if root.suffix.lower() != ".zip":
            raise InputError(f"{root}: is a file. Give the folder or zip that holds the data.")
        return cls(root, _members(DataFile.at(root)), encoding)

    def find(self, name: str) -> DataFile | None:
        """The file at that path or its stand-in, or else the only one further down."""
        if (self.root / name).is_file() or any((self.root / name).glob("*.parquet")):
            return DataFile.at(self.root / name).encoded(self.encoding)
        path = PurePosixPath(self.root.as_posix(), name)
        found = _forms(name, self.files) or _forms(name, self._zipped)
        found = [file for file in found if file.path.parent == path.parent] or found
        if len({file.path.parent for file in found}) == 1:
            found = [file for file in found if file.path.name == path.name] or found
        if len(found) > 1:
            raise InputError(
                f"{name} could be {found[0]} or {found[1]}. "
                "Remove one, or point --data at the folder that you mean."
            )
        return found[0].encoded(self.encoding) if found else None

    def missing(self, name: str) -> InputError:
        names = sorted({file.path.name for file in self.files})[:30]
        advice = " Save Excel files as CSV." * any(".xls" in name.lower() for name in names)
        return InputError(
            f"{self.root}: has no file {name}. It holds {', '.join(names) or 'none'}.{advice}"
        )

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


def _walk(root: Path) -> Iterator[Path]:
    for count, (folder, folders, names) in enumerate(os.walk(root, followlinks=True)):
        if count == MAX_FOLDERS:
            raise InputError(f"{root}: holds over {MAX_FOLDERS:,} folders. Name the data's own.")
        deepest = len(Path(folder).relative_to(root).parts) == MAX_DEPTH
        wanted = (name for name in folders if name != DEMO_FOLDER and not is_clutter(name))
        folders[:] = [] if deepest else sorted(wanted)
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


def _forms(name: str, files: list[DataFile]) -> list[DataFile]:
    """The files in any sub-folder that are `name`, or a stand-in for it."""
    wanted = stem(f"/{PurePosixPath(name)}")
    return [file for file in files if stem(f"/{file.path}").endswith(wanted)]
