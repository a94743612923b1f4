"""Everything but the data that decides a run's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

from shortlist.competition.errors import InputError, suggest
from shortlist.ensembles.ensemble import BLEND
from shortlist.ensembles.target import BASELINE
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.features.stamps import stamp
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.settings import Settings


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    seed: int = 0
    model: str | None = None  # one generator alone, in place of the ensemble
    own_generators: Sequence[type[Generator]] = ()
    own_features: Sequence[type[Feature]] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise InputError(f"the seed is {self.seed}, but must be from 0 to {2**31 - 1}.")
        if self.model is not None and self.model not in self.generators:
            hint = suggest(self.model, self.generators)
            raise InputError(f"there is no model {self.model!r}. {hint}")
        for name in self.sources:
            self.generators[name].require(self.settings.of(name))

    @property
    def generators(self) -> dict[str, type[Generator]]:
        return GENERATORS | {generator.name: generator for generator in self.own_generators}

    @property
    def sources(self) -> list[str]:
        return [self.model] if self.model else self.settings.sources

    @property
    def final(self) -> str:
        """The model whose lists are submitted."""
        return self.model or BLEND

    @property
    def features(self) -> list[type[Feature]]:
        families = FAMILIES | {feature.name: feature for feature in self.own_features}
        return [families[name] for name in self.settings.features]

    @property
    def cacheable(self) -> bool:
        """We can't tell when the user's own code, or anything that it calls, has changed."""
        return not (self.own_generators or self.own_features)

    def idle_generators(self) -> list[str]:
        """Those whose settings were changed, though they won't run."""
        return [
            name
            for name in self.generators
            if name not in (BASELINE, *self.sources)
            and self.settings.of(name).model_dump(exclude_defaults=True)
        ]

    def generator_key(self, name: str) -> object:
        settings = self.settings.of(name)
        files = [stamp(path) for path in self.generators[name].files(settings)]
        return name, settings, files, self.seed

    def pool_key(self) -> object:
        settings = self.settings
        sources = [self.generator_key(name) for name in self.sources]
        return sources, settings.features, settings.pool, settings.demand, self.seed

    def key(self) -> object:
        return self.model, self.settings, self.pool_key()
