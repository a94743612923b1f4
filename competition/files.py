"""A data file's bytes, whether it is plain, gzipped or inside a zip. Nothing is unpacked to disk."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Self, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from competition.errors import InputError

# For each file that is read. H&M's largest is 3.5 GB.
MAX_UNPACKED = 16 * 10**9
# Tables pack 3 to 30 times; only filler packs hundreds of times. Small files are exempt.
MAX_RATIO = 300
SMALL = 256 * 10**6

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class DataFile:
    path: PurePosixPath  # as messages name it; a zip counts as a folder
    size: int  # packed bytes
    opener: Opener

    @classmethod
    def at(cls, path: Path) -> Self:
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {problem}.")
        return cls(PurePosixPath(path.as_posix()), path.stat().st_size, partial(path.open, "rb"))

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise InputError(f"{self}: can't be unpacked ({error}). Download it again.") from None

    def read_text(self, encoding: str) -> str:
        with self.open() as stream:
            return stream.read().decode(encoding)

    def check_size(self, unpacked: int) -> None:
        if unpacked > min(MAX_UNPACKED, max(SMALL, MAX_RATIO * self.size)):
            raise InputError(
                f"{self}: unpacks to more than the limit of {MAX_UNPACKED // 10**9} GB, or of "
                f"{MAX_RATIO} times its packed size. Use a smaller file."
            )

    def members(self) -> list["DataFile"]:
        """The files in this zip."""
        with self.open() as stream, ZipFile(stream) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        return [self._member(entry) for entry in entries if not is_clutter(entry.filename)]

    def unwrapped(self) -> "DataFile":
        """The table itself, if this is a gzip or a zip of one."""
        suffix = self.path.suffix.lower()
        if suffix == ".gz":
            return DataFile(self.path, self.size, self._gunzip)
        if suffix != ".zip":
            return self
        members = self.members()
        if len(members) != 1:
            raise InputError(f"{self}: holds {len(members)} files. Zip the one table alone.")
        return members[0]

    @contextmanager
    def _gunzip(self) -> Iterator[IO[bytes]]:
        with self.opener() as packed, gzip.open(packed) as stream:
            yield cast(IO[bytes], stream)

    def _member(self, entry: ZipInfo) -> "DataFile":
        @contextmanager
        def opener() -> Iterator[IO[bytes]]:
            member.check_size(entry.file_size)
            if entry.flag_bits & 1:
                raise InputError(f"{member}: has a password. Unzip it first.")
            with self.opener() as packed, ZipFile(packed) as archive, archive.open(entry) as stream:
                yield stream

        name = entry.filename.replace("\\", "/").lstrip("/")
        member = DataFile(self.path / name, entry.compress_size, opener)
        return member


def is_clutter(name: str) -> bool:
    """What macOS, editors and version control leave beside the data."""
    return any(part.startswith((".", "__")) for part in PurePosixPath(name).parts)
