"""The base of the LightGBM rankers: deterministic training, prediction and importances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.openmp import runtimes_clash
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


@dataclass(frozen=True)
class Stage:
    booster: "Booster"
    forest: Forest  # the same trees


class Boosted(Ranker):
    takes_offsets = True

    stages: Sequence[Stage] = ()  # Their scores add up.

    def grow(
        self,
        size: Size,
        matrix: Floats,
        labels: Floats,
        offsets: Floats,
        groups: Ints | None = None,
        **objective: Any,
    ) -> None:
        """Add a stage of trees, trained with `offsets` as the `init_score`."""
        import lightgbm

        threads = min(self.threads, 1 + len(matrix) // ROWS_PER_THREAD)
        parameters = {
            "num_leaves": size.leaves,
            "learning_rate": size.learning_rate,
            "min_data_in_leaf": size.min_leaf,
            "feature_fraction": self.settings.feature_fraction,
            "lambda_l2": self.settings.l2,
            # Cold users have few features, so optimised splits would memorise the items.
            "extra_trees": self.cold,
            "seed": self.seed ^ len(self.stages),  # so that stages draw other columns
            "num_threads": 1 if runtimes_clash() else threads,
        }
        rows = lightgbm.Dataset(matrix, labels, group=groups, init_score=offsets)
        booster = lightgbm.train(parameters | FIXED | objective, rows, size.trees)
        self.stages = [*self.stages, Stage(booster, Forest.of(booster))]

    def predict(self, matrix: Floats) -> Floats:
        return np.sum([stage.forest.predict(matrix.T) for stage in self.stages], axis=0)

    def contributions(self, matrix: Floats) -> Floats:
        threads = 1 if runtimes_clash() else 0  # 0 is all
        options: dict[str, Any] = {"pred_contrib": True, "num_threads": threads}
        moves = [stage.booster.predict(matrix, **options) for stage in self.stages]
        return np.sum(moves, axis=0)[:, :-1]

    def gains(self) -> Floats:
        return np.sum([stage.booster.feature_importance("gain") for stage in self.stages], axis=0)
