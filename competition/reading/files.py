"""A data file's bytes, plain, gzipped or inside a zip. Nothing is unpacked to disk."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Self, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from shortlist.competition.errors import InputError
from shortlist.competition.table_specs import encoding_problem

# For each file that is read. H&M's largest is 3.5 GB.
MAX_UNPACKED = 16 * 10**9
# No table packs this well, only filler. Small files are exempt.
MAX_RATIO = 500
SMALL = 64 * 10**6

# Stands for bytes that don't fit the encoding. No text can hold it, so its row can be named.
UNDECODABLE = "\udcff"
codecs.register_error(
    "shortlist.mark", lambda error: (UNDECODABLE, cast(UnicodeDecodeError, error).end)
)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class DataFile:
    path: PurePosixPath  # as messages name it; a zip counts as a folder
    size: int  # packed bytes
    opener: Opener
    encoding: str | None = None  # of its text, if the user named one
    parts: tuple["DataFile", ...] = ()  # the files of a Parquet table that is a folder

    @classmethod
    def at(cls, path: Path) -> Self:
        if path.is_dir() and (files := sorted(filter(Path.is_file, path.rglob("*.parquet")))):
            return cls.of_parts(PurePosixPath(path.as_posix()), map(cls.at, files))
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {problem}.")
        return cls(PurePosixPath(path.as_posix()), path.stat().st_size, lambda: path.open("rb"))

    @classmethod
    def of_parts(cls, folder: PurePosixPath, files: Iterable["DataFile"]) -> Self:
        """Without the drafts and checksums that Spark leaves among the parts."""
        parts = tuple(f for f in files if not re.search(r"/[_.]", str(f).removeprefix(str(folder))))
        return cls(folder, sum(part.size for part in parts), io.BytesIO, parts=parts)

    def __str__(self) -> str:
        return str(self.path)

    def encoded(self, encodings: str | None) -> Self:
        """With its own of `encodings`: one `NAME` for all files, or `FILE=NAME,FILE=NAME`."""
        by_file = {}
        for entry in encodings.split(",") if encodings else []:
            file, _, name = entry.rpartition("=")
            if problem := encoding_problem(name):
                raise InputError(f"--encoding: {problem}")
            by_file[stem(Path(file.strip()).name)] = name
        return replace(self, encoding=by_file.get(stem(self.path.name), by_file.get("")))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise InputError(f"{self}: can't be unpacked ({error}). Download it again.") from None

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """In the encoding that was named, or else UTF-16 if it has that mark, or else UTF-8."""
        with self.open() as data:
            marked = data.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding = self.encoding or ("utf_16" if marked else "utf_8")
        with self.open() as data:
            try:
                yield io.TextIOWrapper(data, encoding, "shortlist.mark", newline="")
            except UnicodeError:
                raise self.undecodable(1) from None

    def undecodable(self, row: int) -> InputError:
        return InputError(
            f"{self}, row {row}: isn't text in {self.encoding or 'UTF-8'}. Save the file as UTF-8, "
            f"or name its encoding, such as cp1252, big5, gb18030 or shift_jis: set `encoding` "
            f"for it in the competition file, or give --encoding {self.path.name}=NAME."
        )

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
            return replace(self, opener=self._gunzip)
        if suffix != ".zip":
            return self
        members = self.members()
        members = [
            file for file in members if stem(file.path.name) == stem(self.path.name)
        ] or members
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
        member = DataFile(self.path / name, entry.compress_size, opener, self.encoding)
        return member


def stem(name: str) -> str:
    """What the forms of one table share: `train` for `Train.csv.gz` and `train.parquet`."""
    name = name.lower()
    for suffix in (".gz", ".zip", ".csv", ".tsv", ".parquet"):
        name = name.removesuffix(suffix)
    return name


def is_clutter(name: str) -> bool:
    """Pictures, and what macOS, editors and version control leave beside the data."""
    if name.lower().endswith((".jpg", ".jpeg", ".png")):
        return True
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
