"""The parts that are fitted on one history: generators, features and the demand forecast."""

import logging
from dataclasses import replace
from functools import cached_property

from shortlist.cache import Cache
from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Competition, Track
from shortlist.competition.history import History
from shortlist.competition.spec import Audience
from shortlist.ensembles.demand import forecast_demand
from shortlist.ensembles.pool import Pool
from shortlist.ensembles.rollup import RollUp
from shortlist.ensembles.target import BASELINE, Target
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.features.store import Store
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.recipe import Recipe

logger = logging.getLogger("shortlist")


class Parts:
    """Each is fitted when first asked for, and shared by every track and audience."""

    def __init__(self, history: History, recipe: Recipe, cache: Cache) -> None:
        self.history, self.recipe, self.cache = history, recipe, cache
        self._generators: dict[str, Generator] = {}
        self._features: dict[str, Feature] = {}

    def generator(self, name: str) -> Generator:
        if name not in self._generators:
            self._generators[name] = self._fit(name, self.history)
        return self._generators[name]

    def sources(self, audience: Audience) -> list[str]:
        kinds = (self.recipe.generators[name] for name in self.recipe.sources)
        return [
            kind.name for kind in kinds if _serves(kind, audience) and not kind.lacks(self.history)
        ]

    @cached_property
    def demand(self) -> dict[Audience, Floats]:
        settings, seed = self.recipe.settings.demand, self.recipe.seed
        inputs = self.history.fingerprint, settings, seed
        return self.cache.recall(
            "demand", inputs, lambda: forecast_demand(self.history, settings, seed)
        )

    def pool(self, audience: Audience, depth: int) -> Pool:
        """With at least `depth` candidates from each source."""
        kinds = [
            kind
            for kind in self.recipe.features
            if _serves(kind, audience) and kind.applies(self.history)
        ]
        for kind in kinds:
            if kind.name not in self._features:
                self._features[kind.name] = kind(self._store(kind.name in FAMILIES)).fit(
                    self.history
                )
        return Pool(
            self.history,
            self.demand[audience],
            [self.generator(name) for name in self.sources(audience)],
            [self._features[kind.name] for kind in kinds],
            self.recipe.settings.pool,
            depth,
        )

    def target(self, competition: Competition, track: Track) -> Target:
        if track.spec.groups is None:
            return Target(track.spec.k, self.generator(BASELINE))
        groups = competition.groups[track.spec.groups]
        history = replace(self.history.rolled_up(groups), repeats=bool(track.spec.repeats))
        kinds = (self.recipe.generators[name] for name in self.recipe.sources)
        direct = {
            kind.name: self._fit(kind.name, history)
            for kind in kinds
            if kind.fits_groups and not kind.lacks(self.history)
        }
        roll_up = RollUp.of(self.history, groups.members(self.history.items))
        return Target(track.spec.k, self._fit(BASELINE, history), roll_up, direct)

    def _store(self, built_in: bool) -> Store:
        """The cache knows only our own code, so a user's gets a store that is soon forgotten."""
        return self.cache if built_in else Store()

    def _fit(self, name: str, history: History) -> Generator:
        recipe, kind = self.recipe, self.recipe.generators[name]

        def fit() -> Generator:
            store = self._store(name in GENERATORS)
            return kind(recipe.settings.of(name), seed=recipe.seed, store=store).fit(history)

        if name not in GENERATORS:
            return fit()
        inputs = recipe.generator_key(name), history.fingerprint
        return self.cache.recall("generators", inputs, fit, history)


def _serves(kind: type[Generator] | type[Feature], audience: Audience) -> bool:
    return audience == "seen" or kind.serves_new_users
