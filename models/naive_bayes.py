"""Naive Bayes over user profiles: what people like this one buy. It needs no history.

score = log p(item) + Σ over the user's fields of the mean over their values of log lift,
lift = p(item | value) / p(item | the field is filled in)

The baseline is the users who filled the field in, so that filling it in has no effect by itself. An
empty field is skipped.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.models.generator import Generator
from shortlist.models.profiles import ProfileSettings, common_values, profile_fields, profile_shares
from shortlist.models.sample import LatestPurchases
from shortlist.models.scores import DenseScores
from shortlist.models.shape import Shape


class NaiveBayes(Generator):
    name = "naive-bayes"
    needs = ("profiles",)
    serves_new_users = True
    fits_groups = True
    fusion_weight = 0.2

    class Settings(ProfileSettings):
        prior: bool = True
        """`false` leaves out the item's share of sales."""
        smoothing: PositiveFloat = 500.0
        """Pseudo-counts for each profile value."""
        max_values: PositiveInt = 500
        """The commonest values kept for each field."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.short_list}

    def learn(self, history: History) -> None:
        sample = LatestPurchases.of(
            history, self.settings, history.best_sellers(self.settings.max_items)
        )
        self.items = sample.items
        self.log_prior = np.log(_shares(sample.weights.sum(axis=0))).astype(np.float32)
        self.values: dict[str, Ints] = {}
        lifts: list[Floats] = [np.zeros((0, len(self.items)))]
        for name, members in profile_fields(history, self.settings).items():
            members = members[sample.users]
            self.values[name] = common_values(members, self.settings.max_values)
            lifts.append(self._log_lift(members[:, self.values[name]], sample.weights))
        self.log_lift = np.vstack(lifts).astype(np.float32)

    def scores(self, users: Ints) -> DenseScores:
        profiles = profile_shares(self.history, self.values, users)
        values = profiles @ self.log_lift
        if self.settings.prior:
            values += self.log_prior
        values[np.diff(profiles.indptr) == 0] = np.nan
        return DenseScores(self.items, values)

    def _log_lift(self, members: sparse.csr_array, purchases: sparse.csr_array) -> Floats:
        """(values, items) for one field."""
        filled = np.diff(members.indptr) > 0
        base = _shares(filled @ purchases)
        counts = (members.T @ purchases).toarray() + self.settings.smoothing * base
        return np.log(counts / counts.sum(axis=1, keepdims=True) / base)


def _shares(sales: Floats) -> Floats:
    """Each item's share of the sales, smoothed so that none is zero."""
    sales = sales.astype(np.float64)
    return (sales + 1 / max(len(sales), 1)) / (sales.sum() + 1)
