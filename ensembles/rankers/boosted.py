"""The base of the LightGBM rankers: deterministic training, prediction and importances."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.openmp import runtimes_clash
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.forest import Forest
from shortlist.ensembles.rankers.ranker import Ranker, Size

if TYPE_CHECKING:
    from lightgbm import Booster

# With fewer rows each, threads spend their time waiting for each other.
ROWS_PER_THREAD = 30_000
FIXED = {
    "deterministic": True,
    "force_col_wise": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    # Otherwise LightGBM raises an error on data too small for any split.
    "feature_pre_filter": False,
    "verbosity": -1,
}


class Boosted(Ranker):
    takes_offsets = True

    booster: "Booster"

    def grow(
        self,
        examples: Examples,
        labels: Floats,
        offsets: Floats,
        groups: Ints | None = None,
        **objective: Any,
    ) -> None:
        """Train with `offsets` as the `init_score`."""
        import lightgbm

        size = Size.of(self.settings, examples)
        threads = min(self.threads, 1 + len(examples) // ROWS_PER_THREAD)
        parameters = {
            "num_leaves": size.leaves,
            "learning_rate": size.learning_rate,
            "min_data_in_leaf": size.min_leaf,
            "feature_fraction": self.settings.feature_fraction,
            "lambda_l2": self.settings.l2,
            # Cold users have few features, so optimised splits would memorise the items.
            "extra_trees": self.cold,
            "seed": self.seed,
            "num_threads": 1 if runtimes_clash() else threads,
        }
        rows = lightgbm.Dataset(examples.matrix, labels, group=groups, init_score=offsets)
        self.booster = lightgbm.train(parameters | FIXED | objective, rows, size.trees)

    def predict(self, matrix: Floats) -> Floats:
        return self._forest.predict(matrix.T)

    def contributions(self, matrix: Floats) -> Floats:
        threads = 1 if runtimes_clash() else 0  # 0 is all
        moves = self.booster.predict(matrix, pred_contrib=True, num_threads=threads)
        return np.asarray(moves)[:, :-1]

    def gains(self) -> Floats:
        return self.booster.feature_importance("gain")

    @cached_property
    def _forest(self) -> Forest:
        return Forest.of(self.booster)
