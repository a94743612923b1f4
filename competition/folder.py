"""Finding a named file in `--data`, wherever and in whatever form a copy has it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Protocol, Self

import pandas as pd

from competition.errors import InputError, suggest
from competition.files import DataFile, is_clutter
from competition.tables import Frame

MAX_DEPTH = 4
MAX_FOLDERS = 5000
WRAPPERS = (".gz", ".zip")
FORMATS = (".csv", ".tsv", ".parquet")


class Sources(Protocol):
    def find(self, name: str) -> DataFile | Frame | None: ...

    def missing(self, name: str) -> InputError: ...


@dataclass(frozen=True)
class Frames:
    frames: Mapping[str, pd.DataFrame]

    def find(self, name: str) -> Frame | None:
        return Frame(name, self.frames[name]) if name in self.frames else None

    def missing(self, name: str) -> InputError:
        return InputError(f"no DataFrame is named {name!r}. {suggest(name, self.frames)}")


@dataclass(frozen=True)
class Folder:
    """A folder or a zip. Zips that lie in a folder are searched when the folder itself fails."""

    root: Path
    files: list[DataFile]

    @classmethod
    def at(cls, root: Path) -> Self:
        if root.is_dir():
            return cls(root, list(map(DataFile.at, _walk(root))))
        if not root.exists():
            raise InputError(f"{root}: no such folder or zip.")
        if root.suffix.lower() != ".zip":
            raise InputError(f"{root}: is a file. Give the folder or zip that holds the data.")
        return cls(root, DataFile.at(root).members())

    def find(self, name: str) -> DataFile | None:
        """The file at exactly that path, or else the only one that could be meant."""
        if (self.root / name).is_file():
            return DataFile.at(self.root / name)
        found = _matches(name, self.files) or _matches(name, self._zipped())
        exact = [file for file in found if file.path == PurePosixPath(self.root.as_posix(), name)]
        if len(found := exact or found) > 1:
            raise InputError(
                f"{name} could be {found[0]} or {found[1]}. "
                "Remove one, or point --data at the folder that you mean."
            )
        return found[0] if found else None

    def missing(self, name: str) -> InputError:
        names = sorted({file.path.name for file in self.files})[:30]
        return InputError(f"{self.root}: has no file {name}. {suggest(name, names)}")

    def _zipped(self) -> list[DataFile]:
        zips = [file for file in self.files if file.path.suffix.lower() == ".zip"]
        return [member for file in zips if self.root.is_dir() for member in file.members()]


def _walk(root: Path) -> Iterator[Path]:
    for count, (folder, folders, names) in enumerate(os.walk(root, followlinks=True)):
        if count == MAX_FOLDERS:
            raise InputError(f"{root}: holds over {MAX_FOLDERS:,} folders. Name the data's own.")
        deepest = len(Path(folder).relative_to(root).parts) == MAX_DEPTH
        folders[:] = [] if deepest else sorted(name for name in folders if not is_clutter(name))
        paths = (Path(folder, name) for name in sorted(names) if not _is_ignored(name))
        yield from filter(Path.is_file, paths)


def _is_ignored(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg", ".png")) or is_clutter(name)


def _matches(name: str, files: list[DataFile]) -> list[DataFile]:
    """Files of that name in any sub-folder or, if there is none, its stand-ins."""
    name = "/" + PurePosixPath(name).as_posix().lower()
    paths = [f"/{file.path}".lower() for file in files]
    for spell in (str, _stem):
        wanted = spell(name)
        found = [f for f, path in zip(files, paths, strict=True) if spell(path).endswith(wanted)]
        if found:
            return found
    return []


def _stem(name: str) -> str:
    for suffix in (*WRAPPERS, *FORMATS):
        name = name.removesuffix(suffix)
    return name
