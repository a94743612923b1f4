"""The training table, a block of rows at a time: each fold's candidates, and the test's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.fold import Fold
from shortlist.competition.requests import Requests
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.meanings import meanings_of
from shortlist.execution.workers import blocks_of, one_blas_thread
from shortlist.features.feature import as_matrix
from shortlist.features.matrix.sparse import lookup
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_features, fit_pool
from shortlist.pipeline.trial import trial_of
from shortlist.pipeline.unused import check_recipe_fits


@dataclass(frozen=True)
class TableRows:
    """A block of the table, sorted by request."""

    row: Ints  # (pairs,) positions in the fold's rows
    item: Ints  # (pairs,) in the fold's history
    matrix: Floats  # (pairs, features)
    labels: Floats | None = None  # (pairs,)

    def take(self, pairs: Ints) -> "TableRows":
        labels = None if self.labels is None else self.labels[pairs]
        return TableRows(self.row[pairs], self.item[pairs], self.matrix[pairs], labels)


class FoldTable:
    """The candidates of one fold's requests, or of the test's.

    No trial drops a source from it, as a model of the user's may have a use for any.
    """

    def __init__(self, job: Job, track: Track, fold: Fold, held_out: int) -> None:
        """No label of the fold numbered `held_out` chooses the sources' sizes."""
        sizes = {}
        if job.recipe.settings.trial.sizes:
            sizes = trial_of(job, track, held_out).sizes
        self.job = job.with_recipe(job.recipe.changed(sizes))
        self.fold = fold
        self.rows, self.requests = self.fold.ids, self.fold.requests
        check_recipe_fits(job.recipe, self.fold.history, track)

    def meanings(self) -> dict[str, str]:
        """Its features, and what each is."""
        lines = [meanings_of(ensemble, self.requests) for ensemble in self._ensembles().values()]
        every = {name: line for of_audience in lines for name, line in of_audience.items()}
        dropped = self.job.recipe.settings.ranker.drop_columns
        return {name: line for name, line in every.items() if name not in dropped}

    def blocks(self, names: list[str], keep_negatives: float = 1.0) -> Iterator[TableRows]:
        """With the features `names`, of which any that this fold lacks is NaN."""
        fold = self.fold
        work = [(rows, self.requests.take(rows)) for rows in blocks_of(np.arange(len(self.rows)))]
        task = partial(_with_features, self._ensembles(), names)
        rng = np.random.default_rng([self.job.recipe.seed, fold.number or 0])
        for block in self.job.workers.over_blocks(task, work, f"table of {fold.name}"):
            if fold.number is not None:
                true = lookup(fold.labels, block.row, block.item)
                kept = np.flatnonzero((true > 0) | (rng.random(len(true)) < keep_negatives))
                block = TableRows(block.row, block.item, block.matrix, true).take(kept)
            yield block

    @one_blas_thread()
    def _ensembles(self) -> dict[Audience, Ensemble]:
        job, history = self.job, self.fold.history
        return {
            audience: Ensemble(
                fit_pool(job, history, self.fold.task, audience),
                fit_features(job, history, audience),
                rankers={},
            )
            for audience in AUDIENCES
            if len(self.fold.rows_of(audience))
        }


def _with_features(
    ensembles: Mapping[Audience, Ensemble], names: list[str], work: tuple[Ints, Requests]
) -> TableRows:
    positions, requests = work
    parts = []
    for audience, ensemble in ensembles.items():
        if len(own := np.flatnonzero(ensemble.pool.history.audience(audience)[requests.users])):
            candidates = ensemble.pool.gather(requests.take(own))
            pairs = candidates.pairs
            matrix = as_matrix(ensemble.table(candidates), len(pairs), names)
            parts.append((positions[own][pairs.row], pairs.item, matrix))
    row, item, matrix = map(np.concatenate, zip(*parts, strict=True))
    return TableRows(row, item, matrix).take(np.argsort(row, kind="stable"))
