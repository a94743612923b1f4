"""The options that choose a recipe, and the one place where they are resolved."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeAlias, TypedDict, TypeVar

from shortlist.api.data import Competition, File
from shortlist.api.own_code import Components, own_code, run_file
from shortlist.api.results import Run
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.options import read_toml
from shortlist.pipeline.efforts import Effort
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_files import SettingsOptions
from shortlist.pipeline.settings_layers import parse_settings
from shortlist.runs.replay import recipe_of

SettingsSource: TypeAlias = Mapping[str, Any] | File | SettingsOptions | None

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class RecipeOptions:
    """What the user asked for. `resolve` turns it into the `Recipe` for one competition."""

    effort: Effort = "default"
    settings: SettingsSource = None
    recipe: File | None = None  # a Python file that sets any of the next three
    generators: Components = ()
    features: Components = ()
    rankers: Components = ()
    seed: int = 0
    model: str | None = None  # one generator alone, in place of the ensemble

    def resolve(self, competition: Competition) -> Recipe:
        if not isinstance(self.model, str | None):
            raise InputError("`model` is a name. Give your own in `generators`, and its name here.")
        own, rankers = own_code(
            competition,
            run_file(self.recipe),
            generators=self.generators,
            features=self.features,
            rankers=self.rankers,
        )
        layers, origin = settings_layers(self.settings, rankers)
        settings = parse_settings(
            *layers, origin=origin, competition=competition, effort=self.effort, own=own
        )
        return Recipe(settings, self.seed, self.model, own)


class RecipeKeywords(TypedDict, total=False):
    """The `RecipeOptions` that every function takes as keywords. Only some take a `model`."""

    effort: Effort
    settings: SettingsSource
    recipe: File | None
    generators: Components
    features: Components
    rankers: Components
    seed: int


def takes_recipe_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Spell out a function's `**options` for `help` and tab completion, and refuse any other."""
    signature, options = inspect.signature(function), inspect.signature(RecipeOptions).parameters
    *own, _ = signature.parameters.values()
    signature = signature.replace(
        parameters=[*own, *(options[name] for name in RecipeKeywords.__annotations__)]
    )

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            hint = suggest(unknown[0], signature.parameters)
            raise InputError(f"`{function.__name__}` has no option {unknown[0]!r}. {hint}")
        return function(*arguments, **keywords)

    vars(checked)["__signature__"] = signature
    return checked


def restored_recipe(run: Run, competition: Competition, recipe: File | None) -> Recipe:
    """A run's recipe. The user's code comes from the file `recipe`, or else from memory."""
    if recipe is None:
        return run.recipe or recipe_of(run)
    return recipe_of(run, own_code(competition, run_file(recipe))[0])


def settings_layers(
    settings: SettingsSource, rankers: list[str] | None = None
) -> tuple[list[dict[str, Any]], str]:
    """The user's layers of settings, with the `rankers` that their code chose, and their origin."""
    if isinstance(settings, SettingsOptions):
        # A recipe file's rankers override the settings file's, and `--set` overrides both.
        first = [f"rankers={json.dumps(rankers, ensure_ascii=False)}"] if rankers else []
        settings = settings._replace(overrides=[*first, *settings.overrides])
        return settings.layers(), settings.origin
    if isinstance(settings, str | PathLike):
        settings = read_toml(Path(settings))
    if not isinstance(settings, Mapping | None):
        raise InputError('`settings` must be a mapping, such as {"als.factors": 32}, or a file.')
    values = dict(settings or {})
    if rankers and values.setdefault("rankers", rankers) != rankers:
        raise InputError("`rankers` is both an argument and a setting. Keep the argument.")
    return [values], "settings"
