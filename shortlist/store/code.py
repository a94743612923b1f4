"""What a run keeps of the user's own code: copies and descriptions, which are never run."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from pydantic import BaseModel, Field

from shortlist.execution.recipe_file import MODULE, RecipeFile

SHORT_HASH = 8  # the characters of a hash that are shown
MOST_ENTRIES = 50  # a parameter with more is recorded as a hash


class OwnPart(BaseModel):
    """A feature, a generator or a ranker of the user's."""

    type: str  # the function or class, such as "xgboost.XGBRanker"
    parameters: dict[str, Any] = Field(default_factory=dict)  # a model's, or a partial's keywords
    in_recipe: bool = False  # whether the recipe file gave it
    source: str | None = None  # otherwise its source code, if Python can find it

    @classmethod
    def of(cls, component: Any, *, in_recipe: bool) -> Self:
        given = _parameters(component).items()
        source = None
        if callable(component) and not in_recipe:
            with suppress(OSError, TypeError):
                source = inspect.getsource(_definition(component))
        return cls(
            type=_name(component),
            parameters={key: _plain(value) for key, value in given if value is not None},
            in_recipe=in_recipe,
            source=source,
        )


class RecipeRecord(BaseModel):
    file: str  # the absolute path at which it was written
    hashes: dict[str, str]  # the SHA-256 of each copy in `recipe/`, by path; its own comes first

    @property
    def name(self) -> str:
        return next(iter(self.hashes), "")


@dataclass(frozen=True)
class KeptCode:
    file: RecipeFile | None = None
    parts: Mapping[str, OwnPart] = field(default_factory=dict)  # by name
    packages: frozenset[str] = frozenset()  # those that the parts use

    @property
    def recipe(self) -> RecipeRecord | None:
        if self.file is None:
            return None
        hashes = {path: sha256(source) for path, source in self.file.sources.items()}
        return RecipeRecord(file=str(self.file.home), hashes=hashes)

    def versions(self) -> dict[str, str]:
        """The versions of the libraries that the code has imported so far."""
        names = self.packages | (self.file.imports if self.file else set())
        modules = {name: sys.modules.get(name) for name in sorted(names - sys.stdlib_module_names)}
        found = {name: getattr(module, "__version__", None) for name, module in modules.items()}
        return {name: version for name, version in found.items() if isinstance(version, str)}

    def copies(self) -> dict[Path, bytes]:
        sources = self.file.sources if self.file else {}
        return {Path(path): source for path, source in sources.items()}


def packages_of(component: Any) -> set[str]:
    """The packages of a model and its nested models, or of the names that a function uses."""
    own = _definition(component)
    used = [*getattr(own, "__mro__", [own]), *map(_definition, _parameters(component).values())]
    if inspect.isfunction(own):
        used += [own.__globals__[name] for name in own.__code__.co_names if name in own.__globals__]
    return {_package(thing) for thing in used}


def sha256(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


def _definition(thing: Any) -> Any:
    """The function or class behind it."""
    if isinstance(thing, partial):
        return _definition(thing.func)
    return thing if inspect.isroutine(thing) or inspect.isclass(thing) else type(thing)


def _package(thing: Any) -> str:
    name = thing.__name__ if inspect.ismodule(thing) else _definition(thing).__module__
    return str(name).partition(".")[0]


def _name(thing: Any) -> str:
    package, name = _package(thing), _definition(thing).__name__
    return name if package in (MODULE, "__main__") else f"{package}.{name}"


def _parameters(thing: Any) -> dict[str, Any]:
    if isinstance(thing, partial):
        return dict(thing.keywords) | ({"args": thing.args} if thing.args else {})
    if inspect.isclass(thing):
        return {}
    if hasattr(thing, "shape"):
        return {"table": thing}
    if hasattr(thing, "get_params"):
        return dict(thing.get_params())
    attributes = getattr(thing, "__dict__", {})
    return {key: value for key, value in attributes.items() if not key.startswith("_")}


def _plain(value: Any) -> Any:
    """A value as JSON. An object becomes its class's name, as its `repr` may hold an address."""
    import numpy as np

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else str(value)
    if isinstance(value, Mapping | list | tuple) and len(value) > MOST_ENTRIES:
        return _hashed(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return _hashed(value) if hasattr(value, "shape") else _name(value)


def _hashed(data: Any) -> str:
    """A short hash that stands for a table, an array or a long list."""
    digest = hashlib.sha256()
    with suppress(pickle.PicklingError, TypeError, AttributeError):  # it may hold a lambda
        pickle.dump(data, SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    return f"{_name(data)}@{digest.hexdigest()[:SHORT_HASH]}"
