"""The training table, as DataFrames or as Parquet files."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.display import Displayable
from shortlist.api.recipes import RecipeKeywords, RecipeOptions, takes_recipe_keywords
from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError, require_whole
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.folds import MAX_FOLDS
from shortlist.competition.track import Track
from shortlist.execution.cache import Cache
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.printable import as_cell
from shortlist.pipeline.audit import audit
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.table import FoldTable, TableRows
from shortlist.pipeline.track import DEFAULT_FOLDS
from shortlist.store.record import leak_warning

FOLD, GROUP, LABEL, WEIGHT = "fold", "group", "label", "weight"
# In the metadata of the Parquet files that we write.
STAMP = b"shortlist"

STREAM_IT = "Lower `keep_negatives`, `folds` or pool.size, or stream the table with `write`."

logger = logging.getLogger("shortlist")


class TrainingTable(Displayable):
    """A row for each candidate, computed when it is asked for.

    The columns are `fold`, `group`, the user, the item, `label`, `weight` and then the `features`.
    The rows of one list are together and share a `group`, which no other list of any fold has. A
    row's `weight` is how many it stands for. The test's rows have no `fold`, `label` or `weight`.
    """

    def __init__(
        self,
        competition: Competition,
        track: Track,
        recipe: Recipe,
        out: Path,
        folds: int,
        keep_negatives: float,
        held_out: int = 0,
    ) -> None:
        require_whole("validation_fold", held_out, 0, MAX_FOLDS)
        require_whole("folds", folds, 1, MAX_FOLDS)
        if not 0 < keep_negatives <= 1:
            raise InputError(f"{keep_negatives} is no share of negatives. Give one such as 0.2.")
        self._data, self._track, self._keep = competition, track, keep_negatives
        self._job = job = Job(competition, recipe, Cache(out / "cache"))
        self._held_out, every = held_out, competition.folds(track)
        if held_out:
            every.require_validation(held_out)
        cuts = chain([every.holdout.nth_cut(held_out)], every.holdout.training_cuts(held_out))
        scored = [
            one for cut in islice(cuts, folds) if cut and (one := every.scored(cut, held_out))
        ]
        if len(scored) < folds:
            logger.warning("%s: the log holds only %d of %d folds", track.name, len(scored), folds)
        self._tables = {
            fold.number: FoldTable(job, track, fold, held_out)
            for fold in [*(one.fold for one in scored), every.to_predict(None)]
        }
        # Features and generators of the user's that all but give the labels away.
        self.leaks = audit(job, [track], submitting=True).get(track.name, [])

    @property
    def folds(self) -> dict[int, str]:
        """Their names, by number. The validation fold comes first, and no other has seen it."""
        return {fold: table.fold.name for fold, table in self._tables.items() if fold is not None}

    @property
    def features(self) -> list[str]:
        """The names of the columns to learn from."""
        return self.meanings.index.tolist()

    @property
    def meanings(self) -> pd.Series:
        """What each of the features is."""
        taken = {FOLD, GROUP, LABEL, WEIGHT, "score", *self._id_columns}
        lines = dict[str, str]()
        for column, line in self._lines.items():
            name = as_cell(column)
            while name in taken or name in lines:
                name = f"feature.{name}"
            lines[name] = as_cell(line)
        return pd.Series(lines, name="meaning").rename_axis("feature")

    @within_memory(STREAM_IT)
    def train(self) -> pd.DataFrame:
        """Every fold before the validation fold."""
        if not (inner := [fold for fold in self.folds if fold != self._held_out]):
            raise InputError("the table has no fold before the validation fold. Raise `folds`.")
        return pd.concat([block for n in inner for block in self.blocks(n)], ignore_index=True)

    def validation(self) -> pd.DataFrame:
        """It keeps all its negatives, as a score without some would be too high."""
        return self.fold(self._held_out)

    def test(self) -> pd.DataFrame:
        """The rows to predict."""
        return self.fold(None)

    @within_memory(STREAM_IT)
    def fold(self, number: int | None) -> pd.DataFrame:
        return pd.concat(self.blocks(number), ignore_index=True)

    def blocks(self, fold: int | None) -> Iterator[pd.DataFrame]:
        """A fold, or with None the test, a few hundred lists at a time."""
        if fold not in self._tables:
            raise InputError(f"the table has no fold {fold!r}, only {[*self.folds]}.")
        blocks = self._tables[fold].blocks([*self._lines], self._share_kept(fold))
        return (self._frame(block, fold) for block in blocks)

    @within_memory(LESS_WORK)
    def write(self, folder: File) -> list[Path]:
        """Stream it to `fold-N.parquet` and `test.parquet`, beside a `features.csv`.

        The other folds of an earlier table are deleted. The files are renamed into place one by
        one, so if one can't be replaced, the folder can mix two tables.
        """
        folder = Path(folder)
        if folder.is_file():
            raise InputError(f"{folder} is a file. Name a folder for the table.")
        names = {fold: "test" if fold is None else f"fold-{fold}" for fold in self._tables}
        files = {fold: folder / f"{name}.parquet" for fold, name in names.items()}
        meanings = folder / "features.csv"
        # No file is renamed into place until all are written.
        with ExitStack() as drafts:
            for fold, path in files.items():
                file = drafts.enter_context(atomic(path))
                _write_parquet(self.blocks(fold), file, path.name)
                file.flush()
            self.meanings.to_csv(drafts.enter_context(atomic(meanings)))
        for older in sorted(set(folder.glob("fold-*.parquet")) - {*files.values()}):
            if _is_as_we_wrote_it(older):
                older.unlink()
            else:
                logger.warning("%s is no part of this table. Don't train on it with these", older)
        return [*files.values(), meanings]

    @cached_property
    def _lines(self) -> dict[str, str]:
        """The test's features with their descriptions. A feature that the test lacks is useless."""
        return self._tables[None].meanings()

    @property
    def _id_columns(self) -> list[str]:
        naming = self._data.naming
        return [naming.row_column(self._track), naming.user, naming.item]

    def _share_kept(self, fold: int | None) -> float:
        """The share of the fold's negatives that is sampled."""
        return 1.0 if fold in (None, self._held_out) else self._keep

    def _frame(self, block: TableRows, fold: int | None) -> pd.DataFrame:
        table, naming, track = self._tables[fold], self._data.naming, self._track
        before = [*self._tables.values()][: [*self._tables].index(fold)]
        used, row = np.unique(block.row, return_inverse=True)
        rows, users = table.rows[used], table.fold.user_ids[used]
        ids = (
            naming.rows(track, rows)[row],
            naming.values(naming.user, users)[row],
            naming.values(naming.item, table.fold.history.items.ids, block.item),
        )
        columns = {GROUP: block.row + sum(len(other.rows) for other in before)}
        columns |= dict(zip(self._id_columns, ids, strict=True))
        if block.labels is not None:
            labels = block.labels.astype(np.int8)
            columns = {FOLD: np.full(len(row), fold, np.int8), **columns, LABEL: labels}
            columns[WEIGHT] = np.where(labels, 1, 1 / self._share_kept(fold)).astype(np.float32)
        features = pd.DataFrame(block.matrix, columns=self.features)
        return pd.concat([pd.DataFrame(columns), features], axis="columns")

    def _headline(self) -> str:
        return f"Training table of {self._track.name}: {len(self.folds)} folds and the test"

    def _warnings(self) -> list[str]:
        return [leak_warning(self.leaks)] if self.leaks else []

    def _table(self) -> pd.DataFrame:
        rows = {
            "test" if fold is None else fold: {"of": table.fold.name, "lists": len(table.rows)}
            for fold, table in self._tables.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(columns=FOLD)


@within_memory(LESS_WORK)
@takes_recipe_keywords
def training_table(
    competition: Competition,
    track: str | None = None,
    *,
    folds: int = DEFAULT_FOLDS,
    keep_negatives: float = 1.0,
    validation_fold: int = 0,
    out: File = "out",
    **options: Unpack[RecipeKeywords],
) -> TrainingTable:
    """The candidates of the latest `folds` and of the test, with their features and labels.

    The folds before the validation fold keep a random share `keep_negatives` of their negatives.
    For out-of-fold predictions, make a table for each `validation_fold`.
    """
    require_competition(competition, "training_table")
    recipe = RecipeOptions(**options).resolve(competition)
    chosen = competition.one_track(track)
    return TrainingTable(
        competition, chosen, recipe, Path(out), folds, keep_negatives, validation_fold
    )


def _write_parquet(blocks: Iterator[pd.DataFrame], file: IO[bytes], name: str) -> None:
    tables = (pa.Table.from_pandas(block, preserve_index=False) for block in blocks)
    first, rows = next(tables), 0
    with parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            rows += len(table)
        writer.add_key_value_metadata({STAMP: fingerprint(name, rows, first.schema.names)})


def _is_as_we_wrote_it(file: Path) -> bool:
    """A copy keeps our stamp, but under another name or with other rows or columns it won't fit."""
    try:
        about = parquet.read_metadata(file)
    except (OSError, pa.ArrowException):
        return False
    stamp = fingerprint(file.name, about.num_rows, about.schema.names)
    return (about.metadata or {}).get(STAMP) == stamp.encode()
