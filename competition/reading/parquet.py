"""The rows of a Parquet file, or of a folder of its parts."""

from collections.abc import Iterator
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shortlist.competition.reading.files import DataFile

BATCH = 500_000  # rows


def read_header(file: DataFile) -> list[str]:
    part = (file.parts or [file])[0]
    with part.open() as stream:
        return list(dict.fromkeys([*parquet.read_schema(stream).names, *_partition(file, part)]))


def read_blocks(file: DataFile, names: list[str]) -> Iterator[list[pa.Array]]:
    size = 0
    for part in file.parts or [file]:
        shared = _partition(file, part)
        for batch in _batches(part, names):
            size += sum(map(_unpacked_size, batch.columns))
            file.check_size(size)
            shared_cells = {name: pa.repeat(value, len(batch)) for name, value in shared.items()}
            cells = shared_cells | dict(zip(batch.column_names, batch.columns, strict=True))
            if absent := [name for name in names if name not in cells]:
                raise pa.ArrowInvalid(f"its part {part.path.name} has no column {absent[0]!r}")
            yield [cells[name] for name in names]


def _batches(part: DataFile, names: list[str]) -> Iterator[pa.RecordBatch]:
    with part.open() as stream:
        metadata = parquet.read_metadata(stream)
        for number in range(metadata.num_row_groups):
            chunks = list(map(metadata.row_group(number).column, range(metadata.num_columns)))
            chunks = [chunk for chunk in chunks if chunk.path_in_schema.split(".")[0] in names]
            part.check_size(sum(max(c.total_uncompressed_size, c.num_values) for c in chunks))
            # Text that is stored once for many rows stays so until its size has been checked.
            packed = [c.path_in_schema for c in chunks if "DELTA" not in str(c.encodings)]
            # Arrow's threads must not be left holding a Python stream when an error ends the run.
            reader = parquet.ParquetFile(
                stream, metadata=metadata, read_dictionary=packed, pre_buffer=False
            )
            yield from reader.iter_batches(BATCH, [number], names, use_threads=False)


def _partition(file: DataFile, part: DataFile) -> dict[str, str]:
    """The columns that a part has in the names of its folders, as in `day=2021-03-14/`."""
    folders = [name.partition("=") for name in part.path.relative_to(file.path).parent.parts]
    return {name: unquote(value) for name, equals, value in folders if equals}


def _unpacked_size(array: pa.Array) -> int:
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return _unpacked_size(array.flatten())
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return len(array)
