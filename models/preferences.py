"""The preference matrix that ALS and BPR factorise."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.features.descriptions import similar_texts
from shortlist.features.matrix.best import top_per_row
from shortlist.features.store import Store
from shortlist.features.text import tfidf
from shortlist.models.rough_demand import in_demand
from shortlist.models.sample import LatestPurchases, SampleSettings


class FactorSettings(SampleSettings):
    factors: int | None = Field(None, ge=1, le=1024)
    """The embedding size."""
    weighting: Literal["plain", "probability"] = "plain"
    """`"probability"` weights a purchase by its item's share of users."""
    content: NonNegativeFloat = 0.0
    """A purchase also counts for items with similar text, at this × their TF-IDF cosine."""
    content_neighbours: PositiveInt = 5
    """How many similar items `content` reaches."""


@dataclass(frozen=True)
class Preferences:
    """The preference that a purchase implies, for that item and for those with similar text."""

    implied: sparse.csr_array  # (items, items) buying a row implies this for a column
    implied_by_any: sparse.csr_array  # the same, with a row for every item of the history

    @classmethod
    def learn(
        cls, history: History, settings: FactorSettings, store: Store
    ) -> tuple[Self, LatestPurchases]:
        items = in_demand(history)[0] if settings.content else None
        sample = LatestPurchases.of(history, settings, items)
        weights = np.ones(len(sample.items))
        if settings.weighting == "probability":
            # Scaled so that the average purchase still weighs one.
            buyers = sample.bought.sum(axis=0, dtype=np.float64)
            weights = buyers * buyers.sum() / max((buyers**2).sum(), 1)
        implied = sparse.diags_array(weights, format="csr")
        if settings.content:
            similar = _similar_texts(history, sample.items, settings.content_neighbours, store)
            implied = implied + settings.content * similar
        implied = implied.astype(np.float32)
        known = sparse.eye_array(len(history.items), dtype=np.float32, format="csr")
        return cls(implied, known[:, sample.items] @ implied), sample

    def of(self, purchases: sparse.csr_array) -> sparse.csr_array:
        """Preferences for the model's items, from (rows, all items) purchases."""
        return (purchases @ self.implied_by_any).sorted_indices()


def _similar_texts(history: History, items: Ints, n: int, store: Store) -> sparse.csr_array:
    if tfidf(history.items, store).weights.nnz == 0:
        raise InputError("content: the items have no text. Declare [items] text, or set it to 0.")
    return top_per_row(similar_texts(history.items, store)[items][:, items], n)
