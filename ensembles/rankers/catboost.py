"""CatBoost as a classifier. Its symmetric trees err differently from LightGBM's, and blend well."""

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.extras import require_extra
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker, Size, intercept

# A symmetric tree is weaker than LightGBM's with as many leaves, so CatBoost gets more and deeper
# trees, unless `trees` or `leaves` is set.
TREES_FACTOR, EXTRA_DEPTH = 2, 1


class CatBoost(Ranker):
    name = "catboost"
    takes_offsets = True
    gives_odds = True

    @classmethod
    def require(cls) -> None:
        require_extra("catboost", "catboost", by="the catboost ranker")

    def learn(self, examples: Examples) -> None:
        from catboost import CatBoostClassifier

        size, self.intercept = Size.of(self.settings, examples), intercept(examples)
        self.model = None
        # CatBoost refuses data whose features are all constant. The offsets then decide alone.
        if all(len(np.unique(column)) == 1 for column in examples.matrix.T):
            return
        self.model = CatBoostClassifier(
            loss_function="CrossEntropy" if examples.is_graded else None,
            iterations=self.settings.trees or TREES_FACTOR * size.trees,
            depth=(size.leaves - 1).bit_length() + (0 if self.settings.leaves else EXTRA_DEPTH),
            learning_rate=size.learning_rate,
            l2_leaf_reg=self.settings.l2,
            rsm=self.settings.feature_fraction,
            border_count=63,
            leaf_estimation_iterations=1,
            random_seed=self.seed,
            thread_count=self.threads,
            allow_writing_files=False,
            silent=True,
        )
        self.model.fit(examples.matrix, examples.gains, baseline=examples.offsets + self.intercept)

    def predict(self, matrix: Floats) -> Floats:
        if self.model is None:
            return np.full(len(matrix), self.intercept)
        return self.model.predict(matrix, "RawFormulaVal", thread_count=1) + self.intercept

    def contributions(self, matrix: Floats) -> Floats:
        from catboost import Pool

        if self.model is None:
            return np.zeros(matrix.shape)
        return self.model.get_feature_importance(Pool(matrix), "ShapValues")[:, :-1]

    def gains(self) -> Floats:
        if self.model is None:
            return np.zeros(len(self.names))
        return np.asarray(self.model.feature_importances_)
