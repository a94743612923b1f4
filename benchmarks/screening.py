"""Does `screen` put features in the order that full runs do?

python -m benchmarks.screening DATA

The recipe loses its feature families, and each is offered back as a feature of the user's, along
with noise and columns of items alone. `screen` ranks them all at once. Then the recipe is fitted in
full with each one, and its first ranker scores the seen users of the validation fold.

A full run's gain is the share of that ranker's loss that the feature removes, on the same whole
candidate lists each time. A metric such as MAP moves by more from luck than most features move it.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import shortlist
from benchmarks.script import run_script
from shortlist.api.recipes import RecipeOptions
from shortlist.cli.terminal import print_table
from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import RANKER, Ensemble
from shortlist.ensembles.pool import Candidates
from shortlist.ensembles.residuals import losses
from shortlist.execution.cache import Cache
from shortlist.execution.workers import blocks_of, one_blas_thread
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Columns, Feature, Pairs, as_matrix
from shortlist.features.matrix.sparse import lookup
from shortlist.outputs.registry import trained_for
from shortlist.pipeline.efforts import Effort
from shortlist.pipeline.fit import fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.trial import trial_of

MOST_REQUESTS = 5000


def feature_of(name: str, column: Callable[[shortlist.History, Pairs], Any]) -> type[Feature]:
    def columns(self: Feature, pairs: Pairs) -> Columns:
        return {name: column(self.history, pairs)}

    return type(name, (Feature,), {"name": name, "columns": columns})


def noise(ids: pd.Index, rows: Ints) -> Floats:
    """A number from 0 to 1 that is the same for an id in every fold."""
    return (id_hashes(ids) % 1009 / 1009)[rows]


def pair_noise(history: shortlist.History, pairs: Pairs) -> Floats:
    return (noise(history.users.ids, pairs.user) + 97 * noise(history.items.ids, pairs.item)) % 1


EXTRA = [
    feature_of("noise of pairs", pair_noise),
    feature_of("noise of users", lambda history, pairs: noise(history.users.ids, pairs.user)),
    feature_of("noise of items", lambda history, pairs: noise(history.items.ids, pairs.item)),
    feature_of("buyers of items", lambda history, pairs: history.buyers[pairs.item]),
]


class FullRuns:
    """The validation loss of the recipe's first ranker, with any features."""

    def __init__(self, data: shortlist.Competition, track: Track, out: Path, **options: Any):
        self.data, self.track, self.cache, self.options = data, track, Cache(out / "cache"), options
        fold = next(data.folds(track).training_folds(None))
        self.fold = fold.take(fold.rows_of("seen")[:MOST_REQUESTS]).with_candidates()
        pool, self.blocks = self._fitted([]).pool, blocks_of(np.arange(len(self.fold)))
        self.candidates = [pool.gather(self.fold.requests.take(rows)) for rows in self.blocks]
        self.without = self._total_loss([])

    def families(self) -> list[type[Feature]]:
        """The built-in ones that have columns for this data, as the user's own."""
        history, pairs = self.fold.history, self.candidates[0].pairs
        return [
            type(name, (family,), {"name": f"{name} again"})
            for name, family in FAMILIES.items()
            if family.applies(history) and family(self.cache).fit(history).columns(pairs)
        ]

    def gain(self, feature: type[Feature]) -> float:
        return 1 - self._total_loss([feature]) / self.without

    def _total_loss(self, features: list[type[Feature]]) -> float:
        ensemble = self._fitted(features)
        return sum(self._loss(ensemble, *b) for b in zip(self.blocks, self.candidates, strict=True))

    def _fitted(self, features: list[type[Feature]]) -> Ensemble:
        recipe = RecipeOptions(features=features, **self.options).resolve(self.data)
        job = Job(self.data, recipe, self.cache)
        job = trial_of(job, self.track).applied_to(job)
        alone = {"rankers": recipe.settings.rankers[:1], "blend.weights": {RANKER: 1.0}}
        job = job.with_recipe(job.recipe.changed(alone))
        fitted = fit(job, self.fold.without_labels(), "seen", [self.track]).recommender
        assert isinstance(fitted, Ensemble)
        return fitted

    def _loss(self, ensemble: Ensemble, rows: Ints, candidates: Candidates) -> float:
        ranker, pairs = ensemble.rankers[RANKER], candidates.pairs
        matrix = as_matrix(ensemble.table(candidates), len(pairs), ranker.names)
        scores = ranker.scores(matrix, ensemble.pool.prior[pairs.item])
        true = 1.0 * (lookup(self.fold.labels[rows], pairs.row, pairs.item) > 0)
        by_list = not trained_for(self.fold.task).calibrated
        return float(losses(scores, true, pairs.row, by_list=by_list).sum())


def main(
    data: Path,
    competition: str | None = None,
    effort: Effort = "default",
    seeds: int = 1,
    out: Path | None = None,
) -> None:
    """It takes the first track. Full runs are averaged over --seeds, and --out keeps the cache."""
    loaded = shortlist.load(data, competition)
    track = next(iter(loaded.tracks.values()))
    options: dict[str, Any] = {"effort": effort, "settings": {"features": []}}
    with TemporaryDirectory() as scratch, one_blas_thread():
        folder = out or Path(scratch)
        runs = [FullRuns(loaded, track, folder, seed=seed, **options) for seed in range(seeds)]
        features, start = runs[0].families() + EXTRA, time.process_time()
        table = shortlist.screen(loaded, track.name, out=folder, features=features, **options)
        screened = time.process_time()
        table["full"] = pd.Series({f.name: fmean(run.gain(f) for run in runs) for f in features})
        seconds = screened - start, (time.process_time() - screened) / seeds
    rows = (
        [name, *(f"{row[c]:+.2%}" for c in ("full", "gain", "low", "high")), row["verdict"]]
        for name, row in table.iterrows()
    )
    print_table(["feature", "full run", "screen", "low", "high", "verdict"], rows)
    both = table[["gain", "full"]]
    print(
        f"Spearman's correlation {both.corr('spearman').iloc[0, 1]:.2f}, "
        f"Pearson's {both.corr().iloc[0, 1]:.2f}, over {len(table)} features. "
        f"Processor seconds: {seconds[0]:.1f} to screen, {seconds[1]:.1f} for the full runs of a seed."
    )


if __name__ == "__main__":
    run_script(main)
