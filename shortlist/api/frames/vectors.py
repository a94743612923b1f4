"""A fixed table of item vectors as a generator, such as the embeddings of their pictures."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.api.frames.values import as_table
from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.naming import Naming, positions_of
from shortlist.competition.options import Options
from shortlist.features.matrix.vectors import unit_vectors
from shortlist.models.generator import Generator
from shortlist.models.rough_demand import in_demand
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.pipeline.audit import ONLY_BLEND


class VectorGenerator(Generator):
    """How near the item's vector is to those of the user's items.

    score = cos(user, item) + demand_weight × log demand(item)
    """

    ids: ClassVar[pd.Index]  # (rows,) as the user wrote them
    vectors: ClassVar[Floats]  # (rows, size) of length 1
    scored_views = ("all", "last")

    class Settings(Options):
        # Not tuned: small, so that popularity only breaks near ties in similarity.
        demand_weight: NonNegativeFloat = 0.05
        max_items: PositiveInt = 20_000

    def learn(self, history: History) -> None:
        found, size = positions_of(self.ids, history.items.ids), len(history.items)
        if (found < 0).all():
            raise InputError(
                f"{self.name}: none of its items is known, such as {self.ids.tolist()[0]!r}. "
                f"They look like {history.items.ids[0]!r}."
            )
        row = np.full(size, -1)
        row[found[found >= 0]] = np.flatnonzero(found >= 0)
        items, demand = in_demand(history)
        items, demand = items[row[items] >= 0], demand[row[items] >= 0]
        bias, limit = self.settings.demand_weight * np.log(demand), self.settings.max_items
        self.items = ItemVectors.of(items, self.vectors[row[items]], bias, size, limit)
        self.unbiased = replace(self.items, bias=0 * self.items.bias)

    def scores(self, users: Ints) -> VectorScores:
        return self.items.scores(self._tastes(self.history.profiles(users)))

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        return self.unbiased.scores(self._tastes(profiles))

    def _tastes(self, profiles: sparse.csr_array) -> Floats:
        return unit_vectors(self.items.columns(profiles) @ self.items.vectors)


def vector_generator(name: str, given: Any, naming: Naming) -> type[Generator]:
    """From a table by item, with a column for each dimension or one column of arrays."""
    table = as_table(given, name)
    if naming.item in table:
        table = table.set_index(naming.item)
    if table.shape[1] == 1 and len(table) and np.ndim(table.iloc[0, 0]) == 1:
        table = pd.DataFrame(table.iloc[:, 0].map(np.ravel).tolist(), table.index)
    if table.index.names != [naming.item] or naming.user in table or table.shape[1] < 2:
        raise InputError(
            f"{name}: a table can be a generator only if it holds a vector for each "
            f"{naming.item!r}, named so in its index or a column. For scores, give a function. "
            + ONLY_BLEND
        )
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].tolist()[0]
        raise InputError(f"{name} has several rows for {naming.item} {twice!r}. Keep one.")
    if len(others := table.select_dtypes(exclude=["number", "bool"]).columns):
        raise InputError(f"{name}: the column {others[0]!r} holds no numbers. Drop it.")
    vectors = table.to_numpy(np.float32, na_value=np.nan)
    if len(broken := table.index[~np.isfinite(vectors).all(axis=1)]) or len(table) == 0:
        which = f"{naming.item} {broken.tolist()[0]!r}" if len(broken) else "any item"
        raise InputError(f"{name} has no whole vector for {which}. Give one, or drop the row.")
    fields = {"name": name, "ids": table.index, "vectors": unit_vectors(vectors)}
    return type(name, (VectorGenerator,), fields | {"__doc__": VectorGenerator.__doc__})
