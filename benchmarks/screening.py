"""Does `screen` put features in the order that full runs do?

python -m benchmarks.screening DATA

The ranker loses every column but the sources' votes and the demand. Each source's score and each
feature family is offered back as a feature of the user's, along with noise and columns of items
alone. `screen` ranks them all at once. Then the recipe is fitted in full with each one, and its
first ranker scores the seen users of the validation fold.

A full run's gain is the share of that ranker's loss that the feature removes, on the same whole
candidate lists each time. A metric such as MAP moves by more from luck than most features move it.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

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
from shortlist.ensembles.pool import DEMAND, VOTES, Candidates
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
from shortlist.pipeline.models import fit_generator, fit_pool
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

    def __init__(self, data: shortlist.Competition, track: Track, out: Path, effort: Effort):
        self.data, self.track, self.cache = data, track, Cache(out / "cache")
        # Trees that draw their columns would draw others with one more, which is luck too.
        settings: dict[str, Any] = {"features": [], "ranker.feature_fraction": 1.0}
        self.options: dict[str, Any] = {"effort": effort, "settings": settings}
        fold = next(data.folds(track).training_folds(None))
        self.fold = fold.take(fold.rows_of("seen")[:MOST_REQUESTS]).with_candidates()
        self.pool = fit_pool(self._job([]), fold.history, fold.task, "seen")
        self.blocks = blocks_of(np.arange(len(self.fold)))
        self.candidates = [self.pool.gather(self.fold.requests.take(rows)) for rows in self.blocks]
        settings["ranker.drop_columns"] = [
            name for name in self.pool.columns(self.candidates[0]) if name not in (DEMAND, VOTES)
        ]
        self.without = self._total_loss([])

    def held_out(self) -> list[type[Feature]]:
        """The sources, and the families that have columns for this data, as the user's own."""
        job, history, pairs = self._job([]), self.fold.history, self.candidates[0].pairs

        def score(name: str, history: shortlist.History, pairs: Pairs) -> Floats:
            scores = fit_generator(job, history, name).answer(pairs.requests)
            return scores.at(pairs.row, pairs.item)

        sources = [feature_of(f"{s.name} score", partial(score, s.name)) for s in self.pool.sources]
        return sources + [
            type(name, (family,), {"name": f"{name} family"})
            for name, family in FAMILIES.items()
            if family.applies(history) and family(self.cache).fit(history).columns(pairs)
        ]

    def gain(self, feature: type[Feature]) -> float:
        return 1 - self._total_loss([feature]) / self.without

    def _job(self, features: list[type[Feature]]) -> Job:
        recipe = RecipeOptions(features=features, **self.options).resolve(self.data)
        job = Job(self.data, recipe, self.cache)
        job = trial_of(job, self.track).applied_to(job)
        alone = {"rankers": recipe.settings.rankers[:1], "blend.weights": {RANKER: 1.0}}
        return job.with_recipe(job.recipe.changed(alone))

    def _total_loss(self, features: list[type[Feature]]) -> float:
        fitted = fit(self._job(features), self.fold.without_labels(), "seen", [self.track])
        ensemble = cast(Ensemble, fitted.recommender)
        return sum(map(partial(self._loss, ensemble), self.blocks, self.candidates))

    def _loss(self, ensemble: Ensemble, rows: Ints, candidates: Candidates) -> float:
        ranker, pairs = ensemble.rankers[RANKER], candidates.pairs
        matrix = as_matrix(ensemble.table(candidates), len(pairs), ranker.names)
        scores = ranker.scores(matrix, ensemble.pool.prior[pairs.item])
        true = 1.0 * (lookup(self.fold.labels[rows], pairs.row, pairs.item) > 0)
        by_list = not trained_for(self.fold.task).calibrated
        return float(losses(scores, true, pairs.row, by_list=by_list).sum())


def main(
    data: Path, competition: str | None = None, effort: Effort = "default", out: Path | None = None
) -> None:
    """It takes the data's first track. --out keeps the cache for the next time."""
    loaded = shortlist.load(data, competition)
    track = next(iter(loaded.tracks.values()))
    with TemporaryDirectory() as scratch, one_blas_thread():
        runs = FullRuns(loaded, track, folder := out or Path(scratch), effort)
        features = runs.held_out() + EXTRA
        table = shortlist.screen(loaded, track.name, out=folder, features=features, **runs.options)
        table["full"] = pd.Series({feature.name: runs.gain(feature) for feature in features})
    rows = (
        [name, *(f"{row[c]:+.2%}" for c in ("full", "gain", "low", "high")), row["verdict"]]
        for name, row in table.iterrows()
    )
    print_table(["feature", "full run", "screen", "low", "high", "verdict"], rows)
    both = table[["gain", "full"]]
    print(
        f"Spearman's correlation {both.corr('spearman').iloc[0, 1]:.2f}, "
        f"Pearson's {both.corr().iloc[0, 1]:.2f}, over {len(table)} features."
    )


if __name__ == "__main__":
    run_script(main)
