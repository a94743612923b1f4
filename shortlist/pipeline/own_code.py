"""The generators, features and rankers that a user adds to the recipe from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.store.code import KeptCode


@dataclass(frozen=True)
class OwnCode:
    """Each of these joins the recipe, even if the settings don't list it."""

    generators: Sequence[type[Generator]] = ()
    features: Sequence[type[Feature]] = ()
    rankers: Sequence[type[Ranker]] = ()
    kept: KeptCode = field(default_factory=KeptCode)  # the source and versions that a run stores

    @property
    def names(self) -> set[str]:
        kinds: list[Any] = [*self.generators, *self.features, *self.rankers]
        return {kind.name for kind in kinds}
