"""The file of a cache entry: a checksum, a pickle, any arrays kept apart, and where those lie.

Arrays that are kept apart are mapped from the file, which is several times faster than copying
them, and holds the file open. There is no fsync: an entry that a power cut damages fails its check.
"""

import mmap
import pickle
import zlib
from array import array
from functools import partial
from pathlib import Path
from typing import IO, Any

CHECKSUM_BYTES, NUMBER_BYTES, READ_BYTES = 4, 8, 1 << 20
ALIGNMENT = 64


class Damaged(Exception):
    pass


class TooLarge(Exception):
    pass


def write_entry(path: Path, result: object, history: object, largest: float, apart: bool) -> int:
    """The size of the new file. References to `history`, unless that is None, aren't stored."""
    buffers, spans = list[pickle.PickleBuffer](), array("q")
    with path.open("xb") as file:
        entry, set_apart = _Writer(file, largest), buffers.append if apart else None
        # Without a history, the plain Pickler spares a Python call for each object in the result.
        kind = pickle.Pickler if history is None else partial(_Saver, history)
        kind(entry, pickle.HIGHEST_PROTOCOL, buffer_callback=set_apart).dump(result)
        arrays = [buffer.raw() for buffer in buffers]
        if entry.size + sum(map(len, arrays)) > largest:
            raise TooLarge
        for content in arrays:
            entry.write(bytes(-entry.size % ALIGNMENT))
            spans.extend([entry.size, entry.size + len(content)])
            entry.write(content)
        entry.write(spans.tobytes() + len(spans).to_bytes(NUMBER_BYTES))
        file.seek(0)
        file.write(entry.checksum.to_bytes(CHECKSUM_BYTES))
    return entry.size


def read_entry(path: Path, history: object) -> Any:
    with path.open("rb") as file:
        stored, checksum = file.read(CHECKSUM_BYTES), 0
        while chunk := file.read(READ_BYTES):
            checksum = zlib.crc32(chunk, checksum)
        if stored != checksum.to_bytes(CHECKSUM_BYTES) or file.tell() == CHECKSUM_BYTES:
            raise Damaged
        buffers = _mapped_arrays(file)
        file.seek(CHECKSUM_BYTES)
        loader = _Loader(file, buffers=buffers)
        loader.history = history
        return loader.load()


def _mapped_arrays(file: IO[bytes]) -> list[memoryview]:
    """A change to one of them stays in memory."""
    end = file.seek(-NUMBER_BYTES, 2)
    if not (numbers := int.from_bytes(file.read())):
        return []
    whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    spans = whole[end - numbers * NUMBER_BYTES : end].cast("q")
    return [whole[start:stop] for start, stop in zip(spans[::2], spans[1::2], strict=True)]


class _Saver(pickle.Pickler):
    def __init__(self, history: object, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.history = history

    def persistent_id(self, value: object) -> str | None:
        return "history" if value is self.history else None


class _Loader(pickle.Unpickler):
    history: object

    def persistent_load(self, _: Any) -> object:
        return self.history


class _Writer:
    """Computes the checksum while writing, and stops once the entry is too large to keep."""

    def __init__(self, file: IO[bytes], largest: float) -> None:
        self.file, self.largest = file, largest
        self.size, self.checksum = file.seek(CHECKSUM_BYTES), 0

    def write(self, data: bytes | memoryview) -> None:
        self.size += memoryview(data).nbytes
        if self.size > self.largest:
            raise TooLarge
        self.checksum = zlib.crc32(data, self.checksum)
        self.file.write(data)
