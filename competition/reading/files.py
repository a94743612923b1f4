"""A data file's bytes, plain, gzipped or inside a zip. Nothing is unpacked to disk."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Self, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

import pyarrow as pa

from shortlist.competition.errors import InputError
from shortlist.competition.inputs import depend_on
from shortlist.competition.table_specs import encoding_problem

MAX_UNPACKED = 16 * 10**9  # bytes of each file that is read; H&M's largest has 3.5 GB
MAX_RATIO = 500  # no table packs this well, only filler
SMALL = 64 * 10**6  # bytes, up to which a file may pack as well as it likes
MAX_ROW = 16_000_000  # characters

# Stands for bytes that don't fit the encoding. No text can hold it, so its row can be named.
UNDECODABLE = "\udcff"
codecs.register_error(
    "shortlist.mark", lambda error: (UNDECODABLE, cast(UnicodeDecodeError, error).end)
)


@dataclass(frozen=True)
class DataFile:
    path: PurePosixPath  # as messages name it; a zip counts as a folder
    size: int  # packed bytes
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    encoding: str | None = None  # of its text, if the user named one
    parts: tuple["DataFile", ...] = ()  # the files of a Parquet table that is a folder

    @classmethod
    def at(cls, path: Path) -> Self:
        def opener() -> IO[bytes]:
            depend_on(path)
            return path.open("rb")

        for folder, _, _ in os.walk(path):
            depend_on(Path(folder))
        if path.is_dir() and (files := sorted(filter(Path.is_file, path.rglob("*.parquet")))):
            return cls.of_parts(PurePosixPath(path.as_posix()), map(cls.at, files))
        if not path.is_file():
            problem = "is not a regular file" if path.exists() else "no such file"
            raise InputError(f"{path}: {problem}.")
        return cls(PurePosixPath(path.as_posix()), path.stat().st_size, opener)

    @classmethod
    def of_parts(cls, folder: PurePosixPath, files: Iterable["DataFile"]) -> Self:
        """Without the drafts and checksums that Spark leaves among the parts."""
        parts = tuple(f for f in files if not re.search(r"/[_.]", str(f).removeprefix(str(folder))))
        return cls(folder, sum(part.size for part in parts), io.BytesIO, parts=parts)

    def __str__(self) -> str:
        return str(self.path)

    def with_encoding(self, option: str | None) -> Self:
        """From `--encoding`: one `NAME` for all files, or `FILE=NAME,FILE=NAME`."""
        by_file = {}
        for entry in option.split(",") if option else []:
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
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self}: can't be read: {error}") from error

    @property
    def is_utf_16(self) -> bool:
        with self.open() as stream:
            return stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

    def text_blocks(self, size: int) -> Iterator[str]:
        """Its text, `size` characters and the rest of their line at a time."""
        encoding, unpacked = self.encoding or ("utf_16" if self.is_utf_16 else "utf_8"), 0
        with self.open() as data:
            stream = io.TextIOWrapper(data, encoding, "shortlist.mark", newline="")
            try:
                while text := stream.read(size) + stream.readline(MAX_ROW + 1):
                    self.check_size(unpacked := unpacked + len(text))
                    yield text.removeprefix("\ufeff")
            except UnicodeError:  # UTF-16 was named, but its mark is missing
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
        if self.path.suffix.lower() == ".gz":
            return replace(self, opener=self._gunzip)
        if self.path.suffix.lower() != ".zip":
            return self
        members = self.members()
        namesakes = [file for file in members if stem(file.path.name) == stem(self.path.name)]
        if len(namesakes or members) != 1:
            raise InputError(f"{self}: holds {len(members)} files. Zip the one table alone.")
        return (namesakes or members)[0]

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


def arrow_buffer(text: str) -> pa.Buffer:
    """In memory of Arrow's own, which any of its threads can free, even while Python exits."""
    stream = pa.BufferOutputStream()
    stream.write(text.encode())
    return stream.getvalue()


def stem(name: str) -> str:
    """The name without its format: `train` for `Train.csv.gz` and `train.parquet`."""
    return re.sub(r"(\.parquet)?(\.tsv)?(\.csv)?(\.zip)?(\.gz)?$", "", name.lower())


def is_clutter(name: str) -> bool:
    """Pictures, and what macOS, editors and version control leave beside the data."""
    return bool(re.search(r"(^|/)(\.[^/]|__MACOSX)|\.(?i:jpe?g|png)$", name))
