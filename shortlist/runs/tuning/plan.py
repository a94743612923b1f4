"""A search space, and the recipe for each trial in it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any, Self

from optuna.distributions import BaseDistribution, CategoricalDistribution

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.options import dotted
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.rankers.estimator import Estimator, ModelParameters
from shortlist.ensembles.rankers.listnet import ListNet
from shortlist.models.shape import Shape
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import Settings
from shortlist.pipeline.settings_layers import named_parts, restore_settings
from shortlist.runs.tuning.spaces import SPACES, distribution_of, entries


@dataclass(frozen=True)
class Plan:
    start: Recipe
    space: dict[str, BaseDistribution]  # by the names that the user knows
    keys: dict[str, str]  # the dotted setting behind each of those names
    alone: str | None  # the generator that is scored by itself, in place of the ensemble

    @classmethod
    def of(cls, start: Recipe, model: str | None, own: Mapping[str, Any] | None) -> Self:
        """The model's built-in space, or the user's `own`, whose keys may omit the model."""
        current, known = start.settings.as_dict(), [*SPACES, *start.generators]
        for kind in start.own.rankers:
            known.append(kind.name)
            if issubclass(kind.Parameters, ModelParameters):
                current[kind.name] = kind.Parameters.known | current[kind.name]
        if model is not None and model not in (SPACES if own is None else [*known, *current]):
            if model in known:
                raise InputError(
                    f"{model} has no built-in search space. Give it one of your own, with --space "
                    "FILE.toml or `space=`, as in `NAME = { low = 2, high = 8 }`."
                )
            raise InputError(f"there is no model {model!r} to tune. {suggest(model, SPACES)}")
        if model == RANKER and own is None:
            _require_trees(start)
        given = dict(entries(own)) if own is not None else SPACES.get(model or "", {})
        if not given:
            raise InputError("there is nothing to tune. Name a model, or give a search space.")
        in_model = current.get(model or "", {})
        keys = {name: f"{model}.{name}" if name in in_model else name for name in given}
        values = dotted(current)
        space = {
            name: distribution_of(name, one, _is_whole(start, keys[name], values))
            for name, one in given.items()
        }
        tables = {key.partition(".")[0] for key in keys.values()}
        alone = model if model in start.generators and tables == {model} else None
        plan = cls(start, space, keys, alone)
        plan._require_valid()
        return plan

    @property
    def size(self) -> float:
        """How many different trials there are."""
        return prod(len(getattr(values, "choices", ())) or inf for values in self.space.values())

    def values(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """A trial's values, from the form that Optuna keeps them in."""
        return {
            name: json.loads(v) if isinstance(self.space[name], CategoricalDistribution) else v
            for name, v in params.items()
        }

    def changes(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """A trial's settings by dotted key. They enable any part that it tunes or weights."""
        changes = dotted({self.keys[name]: value for name, value in self.values(params).items()})
        named = {key.removeprefix("blend.weights.").partition(".")[0] for key in changes}
        start = self.start
        joining = {
            "sources+": sorted(named & start.generators.keys() - {*start.settings.sources}),
            "rankers+": sorted(named & start.rankers.keys() - {*start.settings.rankers}),
        }
        return {edit: names for edit, names in joining.items() if names} | changes

    def settings(self, params: Mapping[str, Any]) -> Settings:
        values = dotted(self.start.settings.as_dict()) | self.changes(params)
        return restore_settings(values, "the space", self.start.own)

    def recipe(self, params: Mapping[str, Any]) -> Recipe:
        """A trial's recipe. The parts that are being tuned are protected from being dropped."""
        settings = self.settings(params).keeping(named_parts(dict.fromkeys(self.keys.values())))
        return replace(self.start, settings=settings, model=self.alone)

    def _require_valid(self) -> None:
        """Validate every choice and both ends of each range, so that no search fails halfway."""
        ends: dict[str, Any] = {
            name: getattr(values, "choices", None) or (values.low, values.high)  # type: ignore[attr-defined]
            for name, values in self.space.items()
        }
        highest = {name: values[-1] for name, values in ends.items()}
        for name, values in ends.items():
            for value in values:
                self.recipe(highest | {name: value})


def _require_trees(recipe: Recipe) -> None:
    names = recipe.settings.rankers
    if all(issubclass(recipe.rankers[name], Estimator | ListNet) for name in names):
        example = f'tune(competition, "{names[0]}", space={{"max_depth": (2, 8)}})'
        way = f"Tune its own, as in {example}." if recipe.is_own(names[0]) else "Add `binary`."
        raise InputError(
            f"the `ranker` settings size the built-in trees, and {names[0]} doesn't read them. "
            + way
        )


def _is_whole(start: Recipe, key: str, values: Mapping[str, Any]) -> bool:
    """Whether a setting is an integer, judging by its value or its data-dependent default."""
    name, _, field = key.partition(".")
    value = values.get(key, 0.0)
    if value is None and name in start.generators:
        value = start.generators[name].defaults_for(Shape(1, 1, 1.0, 1.0)).get(field)
    return not isinstance(value, float)
