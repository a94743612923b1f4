"""Two towers: one network embeds a user, another an item, and the score is their dot product.

user = tower(profile, purchases),  item = tower(text vector, categories, numbers)

The last dimension is fixed at 1 for users and log demand for items, so the towers learn only who
likes what. No id enters either, so new users and new items are served like any other.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.features.device import working_device
from shortlist.features.encoder import EncoderSettings
from shortlist.features.matrix.sparse import unit_rows
from shortlist.features.matrix.vectors import dots, unit_vectors
from shortlist.models.generator import Generator
from shortlist.models.profiles import ProfileSettings, common_values, profile_fields, profile_shares
from shortlist.models.rough_demand import in_demand
from shortlist.models.sample import LatestPurchases
from shortlist.models.scores import DenseScores
from shortlist.models.shape import Shape
from shortlist.models.towers import TowerSettings, train_towers


class TwoTower(Generator):
    name = "two-tower"
    needs = ("text",)
    serves_new_users = True
    neural_modules = ("torch", "sentence_transformers")

    class Settings(ProfileSettings, EncoderSettings, TowerSettings):
        max_values: PositiveInt = 500
        """The commonest values kept for each user or item category."""

    @classmethod
    def files(cls, settings: Any) -> list[Path]:
        return settings.folders

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.short_list}

    def learn(self, history: History) -> None:
        self.items, demand = in_demand(history, self.settings.max_items)
        sample = LatestPurchases.of(history, self.settings, self.items)
        self.values = {
            name: common_values(members[sample.users], self.settings.max_values)
            for name, members in profile_fields(history, self.settings).items()
        }
        profiles = profile_shares(history, self.values, sample.users)
        attributes, log_demand = self._attributes(history), np.log(demand)
        device = working_device(self.device)
        self.user_tower, item_tower = train_towers(
            sample.weights, profiles, attributes, log_demand, self.settings, self.seed, device
        )
        self.item_vectors = np.column_stack([item_tower(attributes), log_demand])

    def scores(self, users: Ints) -> DenseScores:
        purchases = unit_rows(self.history.bought[users][:, self.items])
        profiles = profile_shares(self.history, self.values, users)
        user_vectors = self.user_tower(sparse.hstack([purchases, profiles], "csr"))
        values = dots(np.column_stack([user_vectors, np.ones(len(users))]), self.item_vectors)
        return DenseScores(self.items, values.astype(np.float32))

    def _attributes(self, history: History) -> sparse.csr_array:
        """(items, attributes) with each kind on about the same scale."""
        items = history.items
        text = self.settings.encode_items(items, history.roles, self.store, self.device)
        parts = [unit_vectors(text - text.mean(axis=0))[self.items]]
        for category in items.categories.values():
            members = category.members[self.items]
            parts.append(unit_rows(members[:, common_values(members, self.settings.max_values)]))
        # Ranks suit any scale, and put a missing number in the middle, where it says nothing.
        numbers = pd.DataFrame(items.numbers, range(len(items))).iloc[self.items]
        parts.append((2 * numbers.rank(pct=True) - 1).fillna(0).to_numpy(float))
        return sparse.hstack([sparse.csr_array(part) for part in parts], "csr", np.float32)
