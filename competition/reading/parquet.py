"""A Parquet file, or a folder of its parts."""

from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.tables import Batch, SourceTable

BATCH_ROWS = 500_000


class ParquetTable(SourceTable):
    def __init__(self, file: DataFile) -> None:
        self.file, self.name, self.parts = file, str(file), file.parts or (file,)
        with self.parts[0].open() as stream:
            self.schema = parquet.read_schema(stream)
        self.header = list(dict.fromkeys([*self.schema.names, *self._partition(self.parts[0])]))

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        names, row, size = [self.header[at] for at in positions], 1, 0
        for part in self.parts:
            for batch in _record_batches(part, names):
                size += sum(map(_unpacked_size, batch.columns))
                self.file.check_size(size)
                cells = {n: pa.repeat(v, len(batch)) for n, v in self._partition(part).items()}
                cells.update(zip(batch.column_names, batch.columns, strict=True))
                if absent := [name for name in names if name not in cells]:
                    raise InputError(f"{part}: has no column {absent[0]!r}, as other parts do.")
                yield row + np.arange(len(batch)), [cells[name] for name in names]
                row += len(batch)

    def _partition(self, part: DataFile) -> dict[str, str]:
        """The columns in the names of its folders, as in `day=2021-03-14/`. They stay text."""
        names = [name.partition("=") for name in part.path.relative_to(self.file.path).parent.parts]
        return {name: unquote(value) for name, equals, value in names if equals}


def _record_batches(part: DataFile, names: list[str]) -> Iterator[pa.RecordBatch]:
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
            yield from reader.iter_batches(BATCH_ROWS, [number], names, use_threads=False)


def _unpacked_size(array: pa.Array) -> int:
    if isinstance(array, pa.ListArray | pa.LargeListArray):
        return _unpacked_size(array.flatten())
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return len(array)
