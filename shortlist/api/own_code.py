"""Turn the user's functions, classes and models into generators, features and rankers."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, count
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from shortlist.api.data import Competition, File, require_subclass
from shortlist.api.frames.functions import (
    FunctionFeature,
    FunctionGenerator,
    subclass_for,
    unwrapped,
)
from shortlist.api.frames.vectors import vector_generator
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.reading.frames import is_frame
from shortlist.ensembles.ensemble import BLEND, POOL, RANKER
from shortlist.ensembles.pool import VOTES
from shortlist.ensembles.rankers.estimator import Estimator, estimator_name, is_estimator
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.execution.recipe_file import RecipeFile
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.audit import ONLY_BLEND
from shortlist.pipeline.own_code import OwnCode
from shortlist.pipeline.settings import Settings
from shortlist.store.code import KeptCode, OwnPart, packages_of
from shortlist.store.folder import RECIPE, open_run

# One of them, several, or a mapping that gives each a name.
Components: TypeAlias = Any

# A run's scores, weights and settings go by the names of its generators and rankers.
MODEL_NAMES = {*GENERATORS, *RANKERS, *Settings.model_fields, RANKER, BLEND, POOL, VOTES}


def run_file(recipe: File | None) -> RecipeFile | None:
    """Execute a recipe file. A run's stored copy gets the original's `__file__`."""
    if recipe is None:
        return None
    if not isinstance(recipe, str | PathLike):
        raise InputError("`recipe` is a Python file. Give your code in `features` or `rankers`.")
    path = Path(recipe)
    folder = path.resolve().parent
    kept = (folder.parent / "run.json").is_file() and open_run(folder.parent).record.recipe
    return RecipeFile.run(path, Path(kept.file) if kept and folder.name == RECIPE else None)


def own_code(
    competition: Competition, file: RecipeFile | None, **given: Components
) -> tuple[OwnCode, list[str]]:
    """The code from the file and then from `given`, and the names of all the chosen rankers."""
    models, families = set(MODEL_NAMES), set(FAMILIES)
    makers: dict[str, Callable[[Any, str | None], Any]] = {
        "generators": partial(_generator, taken=models, data=competition),
        "features": partial(_feature, taken=families, data=competition),
        "rankers": partial(_ranker, taken=models),
    }
    made: dict[str, list[Any]] = {role: [] for role in makers}
    parts, packages = {}, set()

    def add(role: str, components: Components, *, in_recipe: bool) -> None:
        for component, name in _named(components):
            made[role].append(kind := makers[role](component, name))
            if not isinstance(kind, str):
                parts[kind.name] = OwnPart.of(component, in_recipe=in_recipe)
                packages.update(packages_of(component))

    for role in makers:
        if file:
            try:
                add(role, file.values.get(role), in_recipe=True)
            except InputError as error:
                raise InputError(f"{file.where(role)}: {error}") from None
        add(role, given.get(role), in_recipe=False)
    chosen = [one if isinstance(one, str) else one.name for one in made["rankers"]]
    made["rankers"] = [one for one in made["rankers"] if not isinstance(one, str)]
    return OwnCode(**made, kept=KeptCode(file, parts, frozenset(packages))), chosen


def _named(components: Components) -> Iterator[tuple[Any, str | None]]:
    """Each component with its name, if the user gave one in a mapping."""
    if isinstance(components, Mapping):
        yield from ((component, str(name)) for name, component in components.items())
    elif isinstance(components, Iterable) and not (
        isinstance(components, str) or hasattr(components, "shape")
    ):
        single = is_estimator(components)  # an ensemble of trees can be iterated over
        yield from ((component, None) for component in ([components] if single else components))
    elif components is not None:
        yield components, None


def _generator(
    component: Any, name: str | None, taken: set[str], data: Competition
) -> type[Generator]:
    if _is_table(component):
        name = _claim(name or _unused("vectors", taken), taken)
        return vector_generator(name, component, data.naming)
    if not _is_function(component):
        return _class(component, Generator, name, taken)
    name = name or _function_name(component, "generator")
    # `model=` and the settings refer to it by name, so a clash with a built-in is an error.
    name = _claim(name if name in MODEL_NAMES else _unused(name, taken), taken)
    return subclass_for(FunctionGenerator, name, component, data.naming)


def _feature(component: Any, name: str | None, taken: set[str], data: Competition) -> type[Feature]:
    if not _is_function(component):
        return _class(component, Feature, name, taken)
    if name is None:
        name = _function_name(component, "feature")
        name = _unused(f"my_{name}" if name in MODEL_NAMES | {*FAMILIES} else name, taken)
    return subclass_for(FunctionFeature, _claim(name, taken), component, data.naming)


def _ranker(component: Any, name: str | None, taken: set[str]) -> type[Ranker] | str:
    if isinstance(component, str):
        if component not in RANKERS:
            raise InputError(f"rankers: unknown name {component!r}. {suggest(component, RANKERS)}")
        return component
    if is_estimator(component) and not isinstance(component, Ranker):
        name = _claim(name or _unused(estimator_name(component), taken), taken)
        return type(name, (Estimator,), {"name": name, "template": component})
    if not (isinstance(component, type) and issubclass(component, Ranker)):
        raise InputError(
            f"{component!r:.80} is no ranker. Give a name such as 'catboost', a model with `fit` "
            "and `predict` such as LGBMRanker(), or a subclass of Ranker."
        )
    return _class(component, Ranker, name, taken)


def _is_table(component: Any) -> bool:
    return is_frame(component) or hasattr(component, "to_frame")


def _is_function(component: Any) -> bool:
    if _is_table(component):
        raise InputError(
            "a table can't be a feature, as each fold needs its own, so give a function. "
            + ONLY_BLEND
        )
    if isinstance(component, str):
        raise InputError(
            f"{component!r} is a name. Built-in ones go in `settings`, "
            "under `features` or `sources`."
        )
    return callable(component) and not isinstance(component, type)


def _class(component: Any, base: type, name: str | None, taken: set[str]) -> Any:
    kind = require_subclass(component, base, *([] if name else ["name"]))
    if name:
        kind = type(kind.__name__, (kind,), {"name": name, "__doc__": kind.__doc__})
    _claim(kind.name, taken)
    return kind


def _function_name(function: Callable[..., Any], role: str) -> str:
    """A partial's includes its keywords, as in `recent_days_7`. A lambda is named by its role."""
    inner = unwrapped(function)
    words = [getattr(inner, "__name__", type(inner).__name__).replace("<lambda>", f"my_{role}")]
    if isinstance(function, partial):
        plain = (
            pair for pair in function.keywords.items() if isinstance(pair[1], int | float | str)
        )
        words += map(str, chain.from_iterable(plain))
    return re.sub(r"\W", "_", "_".join(words))


def _unused(name: str, taken: set[str]) -> str:
    return next(n for n in chain([name], (f"{name}_{n}" for n in count(2))) if n not in taken)


def _claim(name: str, taken: set[str]) -> str:
    if name in taken or "." in name:
        raise InputError(f"the name {name!r} is taken or has a dot. Choose another.")
    taken.add(name)
    return name
