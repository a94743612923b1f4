"""Settings: the defaults for a log of its size, then the competition's, the effort's,
a TOML file's and `--set`. Every key and name is checked.
"""

import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, create_model, field_validator

from shortlist.competition.atomic import atomic
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.options import Options, dotted, read_toml
from shortlist.ensembles.blend import BlendSettings
from shortlist.ensembles.demand import DemandSettings
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.pool import DEMAND, PoolSettings
from shortlist.ensembles.rankers.ranker import MIN_LEAF, Ranker, RankerSettings
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.ensembles.rollup import RollUpSettings
from shortlist.execution.printable import require_utf8
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.efforts import (
    DEFAULT_RANKERS,
    DEFAULT_SOURCES,
    EFFORTS,
    LABELLED_ROWS,
    LARGE_LOG,
    LARGE_LOG_EVENTS,
    Effort,
)
from shortlist.store.code import KeptCode


@dataclass(frozen=True)
class OwnCode:
    """What the user brought from Python. Each joins the recipe, whatever else the settings name."""

    generators: Sequence[type[Generator]] = ()
    features: Sequence[type[Feature]] = ()
    rankers: Sequence[type[Ranker]] = ()
    kept: KeptCode = field(default_factory=KeptCode)  # what a run keeps of them

    @property
    def names(self) -> set[str]:
        kinds: list[Any] = [*self.generators, *self.features, *self.rankers]
        return {kind.name for kind in kinds}


class Settings(Options):
    """`parse_settings` adds a table for each generator and own ranker, under its name."""

    sources: list[str]
    features: list[str]
    rankers: list[str] = Field(min_length=1)
    pool: PoolSettings = PoolSettings()
    demand: DemandSettings = DemandSettings()
    ranker: RankerSettings = RankerSettings()
    blend: BlendSettings = BlendSettings()
    groups: RollUpSettings = RollUpSettings()

    _asked: frozenset[str] = PrivateAttr(frozenset())

    @field_validator("sources", "features", "rankers", mode="before")
    @classmethod
    def _split_at_commas(cls, names: Any) -> Any:
        return _names(names)

    @property
    def asked(self) -> frozenset[str]:
        """The top-level keys that the user set."""
        return self._asked

    def of(self, generator: str) -> Options:
        return getattr(self, _field(generator))

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def parse_settings(
    values: Mapping[str, Any],
    origin: str = "settings",
    competition: Competition | None = None,
    effort: Effort = "default",
    own: OwnCode | None = None,
) -> Settings:
    """The user's `values`, whose keys may be dotted, over all that comes before them."""
    if effort not in EFFORTS:
        raise InputError(f"there is no effort {effort!r}. {suggest(effort, EFFORTS)}")
    own, asked = own or OwnCode(), _merge({}, values)
    for key, value in dotted(asked).items():
        require_utf8(f"{key}={json.dumps(value, ensure_ascii=False, default=str)}")
    base = {"sources": DEFAULT_SOURCES, "features": [*FAMILIES], "rankers": DEFAULT_RANKERS}
    if competition and competition.spec.take in ("rows", "one"):
        base = _merge(base, LABELLED_ROWS)
    if competition and len(competition.log) > LARGE_LOG_EVENTS:
        base = _merge(base, LARGE_LOG)
    if competition and competition.spec.settings:
        base = _merge(base, competition.spec.settings)
        _checked(base, f"{competition.spec.name}: [settings]", own)
    merged = _merge(_merge(base, EFFORTS[effort]), asked)
    if own.rankers and "rankers" not in asked:
        merged["rankers"] = []
    joining: dict[str, Sequence[Any]] = {
        "sources": own.generators,
        "features": own.features,
        "rankers": own.rankers,
    }
    for key, kinds in joining.items():
        if isinstance(names := _names(merged[key]), list):
            merged[key] = [*names, *(kind.name for kind in kinds if kind.name not in names)]
    settings = _checked(merged, origin, own)
    settings._asked = frozenset(asked)
    return settings


def restore_settings(
    values: Mapping[str, Any], origin: str, own: OwnCode | None = None
) -> Settings:
    """From a whole set, such as a run's record. None counts as one that the user asked for."""
    ranker = dict(values.get("ranker", {}))
    if "patience" in ranker and "base_trees" not in ranker:
        # In a record of 0.2.0, these are the numbers from before patience scaled them.
        ranker |= {f"base_{key}": ranker.pop(key) for key in ("trees", "learning_rate")}
        if ranker.get("min_leaf") == MIN_LEAF:
            ranker["min_leaf"] = None
        values = {**values, "ranker": ranker}
    settings = parse_settings(values, origin, own=own)
    settings._asked = frozenset()
    return settings


def _checked(values: Mapping[str, Any], origin: str, own: OwnCode) -> Settings:
    generators = GENERATORS | {kind.name: kind for kind in own.generators}
    tables = tuple((name, kind.Settings) for name, kind in generators.items())
    tables += tuple((kind.name, kind.Parameters) for kind in own.rankers)
    settings = _with_tables(tables).parse(values, origin)

    families = [*FAMILIES, *(kind.name for kind in own.features)]
    _require_known(settings.sources, generators, f"{origin}: sources")
    _require_known(settings.features, families, f"{origin}: features")
    _require_known(
        settings.rankers, [*RANKERS, *(kind.name for kind in own.rankers)], f"{origin}: rankers"
    )
    weights, where = settings.blend.weights, f"{origin}: blend.weights"
    if unused := [name for name in weights if name in generators and name not in settings.sources]:
        raise InputError(f"{where}: add {unused[0]!r} to `sources` to blend it.")
    if (first := settings.rankers[0]) in weights and first != RANKER:
        raise InputError(f"{where}: the first of `rankers`, {first!r}, is called {RANKER!r} here.")
    _require_known([*weights], [RANKER, *settings.rankers[1:], DEMAND, *settings.sources], where)
    if weights and not any(weights.values()):
        raise InputError(f"{where}: every weight is 0. Raise one.")
    return settings


@lru_cache(maxsize=8)
def _with_tables(tables: tuple[tuple[str, type[Options]], ...]) -> type[Settings]:
    fields: dict[str, Any] = {
        _field(name): (table, Field({}, alias=name, validate_default=True))
        for name, table in tables
    }
    return create_model("Settings", __base__=Settings, **fields)


def read_settings(
    file: Path | None,
    overrides: Iterable[str],
    competition: Competition | None = None,
    effort: Effort = "default",
    own: OwnCode | None = None,
) -> Settings:
    """From a file, then from overrides such as `als.factors=32`."""
    values = _merge({}, read_toml(file)) if file else {}
    origins = [str(file)] if file else []
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write KEY=VALUE, such as als.factors=32.")
        values = _merge(values, {key.strip(): _value(text.strip())})
        origins.append("--set")
    return parse_settings(values, " or ".join(dict.fromkeys(origins)), competition, effort, own)


def changes_from_defaults(
    settings: Settings, competition: Competition | None = None
) -> dict[str, Any]:
    """By dotted key. The competition's own settings count as defaults."""
    defaults = dotted(parse_settings({}, competition=competition).as_dict())
    values = dotted(settings.as_dict()).items()
    return {key: value for key, value in values if value not in (defaults.get(key), None, {})}


def write_settings(values: Mapping[str, Any], file: Path) -> None:
    """A TOML file, from dotted keys."""
    # JSON's numbers, strings, booleans and lists are TOML's too.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()]
    with atomic(file) as stream:
        stream.write("".join(lines).encode())


def _names(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


def _field(generator: str) -> str:
    return f"generator_{generator}"


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that names and paths need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip("[]")


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for path, value in changes.items():
        key, dot, rest = path.partition(".")
        if dot or isinstance(value, Mapping):
            table = merged[key] if isinstance(merged.get(key), Mapping) else {}
            merged[key] = _merge(table, {rest: value} if dot else value)
        else:
            merged[key] = value
    return merged


def _require_known(names: list[str], known: Iterable[str], where: str) -> None:
    for position, name in enumerate(names):
        if name not in known:
            raise InputError(f"{where}: unknown name {name!r}. {suggest(name, known)}")
        if name in names[:position]:
            raise InputError(f"{where}: {name!r} is there twice. Keep one.")
