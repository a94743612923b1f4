"""A run's Parquet files of `user`, `item` and `score`, written and read a part at a time.

A row's candidates are together, the best first, and never in two of the file's row groups.
"""

from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from shortlist.competition.arrays import NO_ITEM, Ints, changes
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.text import arrow, text_index
from shortlist.competition.track import Track
from shortlist.features.matrix.best import Best
from shortlist.store.folder import PARQUET_SUBMISSION

GROUP_SLOTS = 1_000_000
IDS = ["user", "item"]
_TEXT = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema([*((name, _TEXT) for name in IDS), ("score", pa.float32())])


def submission_file(folder: Path, track: Track) -> Path:
    return folder / (track.name + (".csv" if track.sample.parquet is None else PARQUET_SUBMISSION))


def track_of(predictions: Path) -> str:
    """The track that a run's file is named for."""
    name = predictions.name.removesuffix(PARQUET_SUBMISSION)
    return predictions.stem if name == predictions.name else name


def scores_beside(predictions: Path) -> Path:
    return predictions.with_name(f"{track_of(predictions)}.parquet")


class ScoreWriter:
    def __init__(self, file: IO[bytes], rows: pd.Index, ids: pd.Index) -> None:
        self._rows, self._ids = rows, ids
        self._blocks: list[tuple[Ints, Best]] = []
        self._writer = _parquet_writer(file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._writer:
            if failure is None:
                self._flush()

    def add(self, positions: Ints, best: Best) -> None:
        """Append the `best` items, as positions among the ids, for the rows at `positions`."""
        self._blocks.append((positions, best))
        if sum(block.items.size for _, block in self._blocks) >= GROUP_SLOTS:
            self._flush()

    def _flush(self) -> None:
        blocks, self._blocks = self._blocks, []
        if not blocks:
            return
        users = self._rows[np.concatenate([positions for positions, _ in blocks])]
        kept = [(best, best.items != NO_ITEM) for _, best in blocks]
        lengths = np.concatenate([filled.sum(axis=1) for _, filled in kept])
        codes, used = pd.factorize(np.concatenate([best.items[filled] for best, filled in kept]))
        columns = [
            _as_text(np.repeat(np.arange(len(users)), lengths), users),
            _as_text(codes, self._ids[used]),
            np.concatenate([best.scores[filled] for best, filled in kept]),
        ]
        if len(codes):
            self._writer.write_table(pa.table(columns, schema=SCHEMA), row_group_size=len(codes))


def concat_scores(files: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """The bytes of one file with the rows of several, which have no user in common."""
    if len(files) == 1:
        return files[0]
    joined = BytesIO()
    with _parquet_writer(joined) as writer:
        for content in files:
            file = parquet.ParquetFile(pa.BufferReader(content.data), read_dictionary=IDS)
            for rows in map(file.read_row_group, range(file.num_row_groups)):
                writer.write_table(rows.cast(SCHEMA), row_group_size=len(rows))
    return np.frombuffer(joined.getvalue(), np.uint8)


def _parquet_writer(file: IO[bytes]) -> parquet.ParquetWriter:
    return parquet.ParquetWriter(
        file,
        SCHEMA,
        compression="zstd",
        use_dictionary=IDS,
        use_byte_stream_split=["score"],
        write_statistics=False,
        store_schema=False,  # so that other programs read plain text
    )


def read_scores(path: Path) -> Iterator[IdLists]:
    """Yield the scored lists, a batch of rows at a time."""
    try:
        with parquet.ParquetFile(path, read_dictionary=IDS) as file:
            for group in range(file.num_row_groups):
                yield _as_lists(file.read_row_group(group, SCHEMA.names))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(
            f"{path} is damaged: {error}. Make the run again, or delete this file to go by the "
            "places in its lists."
        ) from None


def _as_lists(table: pa.Table) -> IdLists:
    users, items, scores = (table[name].combine_chunks() for name in SCHEMA.names)
    owners = users.indices.to_numpy()
    starts = np.flatnonzero(changes(owners))
    rows = text_index(users.dictionary)[owners[starts]]
    if not rows.is_unique:
        raise ValueError("a user's rows are not together")
    offsets, ids = np.append(starts, len(owners)), text_index(items.dictionary)
    return IdLists(rows, offsets, items.indices.to_numpy(), ids, scores.to_numpy())


def _as_text(codes: Ints, values: pd.Index) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), arrow(values).cast(pa.string()))
