"""Everything but the data that decides a run's predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shortlist.competition.errors import MAX_SEED, InputError, require_whole, suggest
from shortlist.competition.history import History
from shortlist.competition.inputs import depend_on_anything
from shortlist.competition.spec import Audience
from shortlist.competition.task import Task
from shortlist.ensembles.ensemble import BLEND, RANKER
from shortlist.ensembles.rankers.binary import Binary
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.features.device import working_device
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.features.stamps import stamp
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.outputs.registry import trained_for
from shortlist.pipeline.own_code import OwnCode
from shortlist.pipeline.settings import Settings

MAX_SEEDS = 100


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    seed: int = 0
    model: str | None = None  # one generator alone, in place of the ensemble
    own: OwnCode = field(default_factory=OwnCode)
    unused: tuple[str, ...] = ()  # the generated columns that a trial dropped

    def __post_init__(self) -> None:
        require_whole("the seed", self.seed, 0, MAX_SEED)
        if self.model is not None and self.model not in self.generators:
            hint = suggest(self.model, self.generators)
            raise InputError(f"there is no model {self.model!r}. {hint}")
        for name in self.sources:
            self.generators[name].require(self.settings.of(name))
            self._device_of(name)  # so that one which doesn't work is refused before any work
        if self.model is None:
            for name in self.settings.rankers:
                self.rankers[name].require()

    @property
    def generators(self) -> dict[str, type[Generator]]:
        return GENERATORS | {kind.name: kind for kind in self.own.generators}

    @property
    def families(self) -> dict[str, type[Feature]]:
        return FAMILIES | {kind.name: kind for kind in self.own.features}

    @property
    def rankers(self) -> dict[str, type[Ranker]]:
        return RANKERS | {k.name: k.given(self.settings.of(k.name)) for k in self.own.rankers}

    @property
    def sources(self) -> list[str]:
        return [self.model] if self.model else self.settings.sources

    @property
    def final(self) -> str:
        """The model whose lists are submitted."""
        return self.model or BLEND

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        return replace(self, settings=self.settings.changed(changes))

    def with_seeds(self, count: int) -> list["Recipe"]:
        """`count` copies of the recipe, whose seeds count up from its own."""
        require_whole("seeds", count, 1, MAX_SEEDS)
        return [replace(self, seed=self.seed + step) for step in range(count)]

    def sources_for(self, history: History, audience: Audience) -> list[str]:
        """The sources whose inputs the data has, and that can score this audience."""
        kinds = (self.generators[name] for name in self.sources)
        return [kind.name for kind in kinds if _serves(kind, audience) and not kind.lacks(history)]

    def families_for(self, history: History, audience: Audience) -> list[str]:
        kinds = (self.families[name] for name in self.settings.features)
        return [kind.name for kind in kinds if _serves(kind, audience) and kind.applies(history)]

    def rankers_for(self, task: Task) -> dict[str, type[Ranker]]:
        """The rankers to train, by their names in the blend. `binary` is added if it is needed."""
        first, *others = (self.rankers[name] for name in self.settings.rankers)
        output = trained_for(task)
        others = [*filter(output.trains, others)]
        if output.calibrated and not any(kind.gives_odds for kind in (first, *others)):
            others.append(Binary)
        return {RANKER: first} | {kind.name: kind for kind in others}

    def is_own(self, name: str) -> bool:
        return name in self.own.names

    # Cache keys: what each stage's result depends on.

    def generator_key(self, name: str) -> object:
        settings = self.settings.of(name)
        files = [stamp(path) for path in self.generators[name].files(settings)]
        return name, settings, files, self.seed, self._device_of(name)

    def _device_of(self, name: str) -> str | None:
        if not self.generators[name].neural_modules:
            return None
        depend_on_anything()
        return working_device(self.settings.hardware.device)

    def sampling_key(self, task: Task) -> object:
        settings, ranker = self.settings, self.settings.ranker
        sources = [self.generator_key(name) for name in self.sources]
        offsets = all(kind.takes_offsets for kind in self.rankers_for(task).values())
        sampling = ranker.negatives, ranker.hardness, ranker.keep_misses, offsets
        return sources, settings.pool, settings.demand, settings.blend.users, sampling, self.seed

    def ranker_key(self) -> object:
        return self.settings.ranker, self.seed

    def members_key(self) -> object:
        """The cache key of the blend's members, after the trial: all but the blend's weights."""
        settings = self.settings.as_dict()
        del settings["trial"]
        settings["blend"] = self.settings.blend.users
        sources = [self.generator_key(name) for name in self.sources]
        return self.model, settings, sources, self.seed, self.unused

    def key(self) -> object:
        return self.members_key(), self.settings.trial, self.settings.blend.weights


def _serves(kind: type[Generator] | type[Feature], audience: Audience) -> bool:
    return audience == "seen" or kind.serves_new_users
