"""Settings: the defaults for a log of its size, then the competition's, the effort's,
a TOML file's and `--set`. Every key and name is checked.
"""

import json
import logging
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import Field, PositiveInt, PrivateAttr, create_model

from shortlist.competition.atomic import atomic
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.registry import holdout_for
from shortlist.competition.options import Names, Options, dotted, read_toml, split_names
from shortlist.ensembles.blend import BlendSettings
from shortlist.ensembles.demand import DemandSettings
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.pool import DEMAND, PoolSettings
from shortlist.ensembles.rankers.ranker import MIN_LEAF, Ranker, RankerSettings
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.ensembles.rollup import RollUpSettings
from shortlist.execution.printable import require_utf8
from shortlist.features.device import AUTO
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.features.views import View
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.efforts import (
    DEFAULT_RANKERS,
    DEFAULT_SOURCES,
    EFFORTS,
    LABELLED_ROWS,
    MEMORY,
    Effort,
    filling_memory,
    for_size,
)
from shortlist.store.code import KeptCode

LISTS = {"sources": DEFAULT_SOURCES, "features": [*FAMILIES], "rankers": DEFAULT_RANKERS}
# The lists that a trial may shorten.
PART_LISTS = "sources", "rankers", "pool.views"
# To take one of these from a list that lacks it, as at another effort, is no mistake.
PARTS = *GENERATORS, *RANKERS, *FAMILIES, *get_args(View)

logger = logging.getLogger("shortlist")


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


class TrialSettings(Options):
    least_gain: float = Field(default=0.005, ge=0, le=1)
    """The share of the gain that a part needs to stay. 0 keeps all."""
    keep: Names = Field(default_factory=list)
    """Further sources, views and rankers that are never dropped."""
    sizes: bool = False
    """Also tune the unset sizes of `ease`, `svd`, `als` and `bpr`."""


class HardwareSettings(Options):
    memory_gb: PositiveInt = 16
    """The memory that `--effort best` sizes its models for. No hard limit.

    It isn't measured, so that every machine gives one result.
    """
    device: str = Field(default=AUTO, min_length=1)
    """PyTorch's device: `cpu`, `cuda`, `cuda:1`, `mps`. `auto` is CUDA if that works."""


class Settings(Options):
    """`parse_settings` adds a table for each generator and own ranker, under its name."""

    sources: Names
    """The generators that propose candidates. One that the data can't feed is skipped."""
    features: Names
    """The feature families that the rankers see."""
    rankers: Names = Field(min_length=1)
    """The models that order the candidates. Scores and weights call the first `ranker`."""
    trial: TrialSettings = TrialSettings()
    pool: PoolSettings = PoolSettings()
    demand: DemandSettings = DemandSettings()
    ranker: RankerSettings = RankerSettings()
    blend: BlendSettings = BlendSettings()
    groups: RollUpSettings = RollUpSettings()
    hardware: HardwareSettings = HardwareSettings()

    _asked: frozenset[str] = PrivateAttr(frozenset())

    @property
    def asked(self) -> frozenset[str]:
        """The top-level keys that the user set, and the names that they added to a list."""
        return self._asked

    def of(self, generator: str) -> Options:
        return getattr(self, _field(generator))

    def at(self, key: str) -> Any:
        """The value of a dotted key."""
        return dotted(self.as_dict())[key]

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With other values for some dotted keys, which are taken on trust."""
        fields: dict[str, Any] = {}
        for path, value in changes.items():
            name, _, key = path.partition(".")
            name = name if name in Settings.model_fields else _field(name)
            table = fields.get(name, getattr(self, name))
            fields[name] = table.model_copy(update={key: value}) if key else value
        return self.model_copy(update=fields)

    def keeping(self, names: Collection[str]) -> Self:
        """With those of `names` that are its parts safe from the trial too."""
        parts = [*self.sources, *self.rankers, *self.pool.views]
        return self.changed({"trial.keep": [p for p in parts if p in (*self.trial.keep, *names)]})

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
    return _in_layers([values], origin, competition, effort, own or OwnCode())


def _in_layers(
    layers: Sequence[Mapping[str, Any]],
    origin: str,
    competition: Competition | None,
    effort: Effort,
    own: OwnCode,
) -> Settings:
    values, asked = _starting_values(competition, effort, own), set[str]()
    memory = {key: v for layer in layers for key, v in dotted(layer).items() if key == MEMORY}
    if effort == "best":  # The user's memory decides values that their other settings override.
        events = len(competition.log) if competition else 0
        sized_for = _all_of(_merge(values, memory), origin, own)
        values = _merge(values, filling_memory(events, sized_for))
    elif memory:
        logger.warning("%s does nothing without --effort best", MEMORY)
    named = named_parts(competition.spec.settings) if competition else []
    for layer in layers:
        for key, value in dotted(layer).items():
            require_utf8(f"{key}={json.dumps(value, ensure_ascii=False, default=str)}")
        values = _layered(values, layer, origin, own)
        asked |= {*_merge({}, layer), *_added(layer)}
        named += named_parts(layer)
    joining: dict[str, Sequence[Any]] = {
        "sources": own.generators,
        "features": own.features,
        "rankers": own.rankers,
    }
    for key, kinds in joining.items():
        if isinstance(names := split_names(values[key]), list):
            values[key] = [*names, *(kind.name for kind in kinds if kind.name not in names)]
    settings = _checked(values, origin, own).keeping(named)
    settings._asked = frozenset(asked)
    return settings


def _starting_values(
    competition: Competition | None, effort: Effort, own: OwnCode
) -> dict[str, Any]:
    """All that comes before the user's own settings."""
    if effort not in EFFORTS:
        raise InputError(f"there is no effort {effort!r}. {suggest(effort, EFFORTS)}")
    values, events = dict[str, Any](LISTS), len(competition.log) if competition else 0
    values = _merge(values, for_size(events, _all_of(values, "settings", own)))
    if competition and competition.spec.take and holdout_for(competition.spec).trains_on_requests:
        values = _merge(values, LABELLED_ROWS)
    if competition and competition.spec.settings:
        origin = f"{competition.spec.name}: [settings]"
        values = _layered(values, competition.spec.settings, origin, own)
        _checked(values, origin, own)
    values = _layered(values, EFFORTS[effort], effort, own)
    return values | ({"rankers": [kind.name for kind in own.rankers]} if own.rankers else {})


def _layered(
    base: Mapping[str, Any], layer: Mapping[str, Any], origin: str, own: OwnCode
) -> dict[str, Any]:
    """`layer` over `base`. A KEY+ or KEY- in it holds names to add to a list, or to take out."""
    changes = dotted(layer)
    edits = [(key, changes.pop(key)) for key in [*changes] if key.endswith(("+", "-"))]
    if "rankers" not in changes:  # To give a ranker a weight is to ask for it.
        edits[:0] = [("rankers+", name) for name in RANKERS if f"blend.weights.{name}" in changes]
    if "pool.base_size" in changes:  # An earlier size would hide it.
        changes.setdefault("pool.size", None)
    values = _merge(base, changes)
    for edit, names in edits:
        key, names, where = edit[:-1].strip(), split_names(names), f"{origin}: {edit}="
        lists = {k: v for k, v in _all_of(values, origin, own).items() if isinstance(v, list)}
        if key not in lists:
            raise InputError(f"{where}: {key!r} is no list of names. {suggest(key, lists)}")
        if not names or not isinstance(names, list) or not all(isinstance(n, str) for n in names):
            raise InputError(f"{where}: give a name, or several with commas between them.")
        if edit.endswith("+"):
            values = _merge(values, {key: [*dict.fromkeys([*lists[key], *names])]})
        elif absent := [name for name in names if name not in (*lists[key], *PARTS)]:
            hint = suggest(absent[0], lists[key])
            raise InputError(f"{where}: {absent[0]!r} isn't in the list. {hint}")
        else:
            values = _merge(values, {key: [name for name in lists[key] if name not in names]})
    return values


def _added(layer: Mapping[str, Any]) -> list[str]:
    return [
        n for key, names in dotted(layer).items() if key.endswith("+") for n in split_names(names)
    ]


def named_parts(layer: Mapping[str, Any]) -> list[str]:
    """The parts that a layer lists, sets or gives a weight or a quota to, among other words."""
    values = dotted(layer)
    lists = [split_names(values.get(key)) for key in PART_LISTS]
    listed = [name for names in lists if isinstance(names, list) for name in names]
    return [*listed, *_added(layer), *(word for key in values for word in key.split("."))]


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
    own, before_trials = own or OwnCode(), {**LISTS, "trial": {"least_gain": 0}}
    return _checked(_layered(before_trials, values, origin, own), origin, own)


def _parsed(values: Mapping[str, Any], origin: str, own: OwnCode) -> Settings:
    tables = tuple((kind.name, kind.Settings) for kind in (*GENERATORS.values(), *own.generators))
    tables += tuple((kind.name, kind.Parameters) for kind in own.rankers)
    return _with_tables(tables).parse(values, origin)


def _all_of(values: Mapping[str, Any], origin: str, own: OwnCode) -> dict[str, Any]:
    """By dotted key, with the defaults of what `values` leaves out."""
    return dotted(_parsed(values, origin, own).as_dict())


def _checked(values: Mapping[str, Any], origin: str, own: OwnCode) -> Settings:
    settings = _parsed(values, origin, own)
    generators = [*GENERATORS, *(kind.name for kind in own.generators)]
    families = [*FAMILIES, *(kind.name for kind in own.features)]
    _require_known(settings.sources, generators, f"{origin}: sources")
    _require_known(settings.features, families, f"{origin}: features")
    _require_known(
        settings.rankers, [*RANKERS, *(kind.name for kind in own.rankers)], f"{origin}: rankers"
    )
    _require_known([*settings.pool.quotas], [*settings.sources, DEMAND], f"{origin}: pool.quotas")
    _require_known(settings.trial.keep, [*PARTS, *own.names], f"{origin}: trial.keep")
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
    """From a file, then from overrides such as `als.factors=32` or `sources+=svd`."""
    layers = [read_toml(file)] if file else []
    origins = [str(file)] if file else []
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write KEY=VALUE, such as als.factors=32.")
        layers.append({key.strip(): _value(text.strip())})
        origins.append("--set")
    origin = " or ".join(dict.fromkeys(origins))
    return _in_layers(layers, origin, competition, effort, own or OwnCode())


def changes_from_defaults(
    settings: Settings, competition: Competition | None = None
) -> dict[str, Any]:
    """By dotted key. The competition's own settings count as defaults."""
    defaults = dotted(parse_settings({}, competition=competition).as_dict())
    values = dotted(settings.as_dict()).items()
    changes = {key: value for key, value in values if value not in (defaults.get(key), None, {})}
    for key in filter(changes.__contains__, PART_LISTS):
        if not {*changes[key]} <= {*settings.trial.keep}:  # To list them would keep them all.
            now, usual = changes.pop(key), defaults[key]
            edits = {
                "+": [n for n in now if n not in usual],
                "-": [n for n in usual if n not in now],
            }
            changes |= {key + sign: names for sign, names in edits.items() if names}
    implied = [*named_parts(changes), *defaults["trial.keep"]]
    kept = [name for name in changes.pop("trial.keep", []) if name not in implied]
    return changes | ({"trial.keep": kept} if kept else {})


def write_settings(values: Mapping[str, Any], file: Path) -> None:
    """A TOML file, from dotted keys."""
    # JSON's numbers, strings, booleans and lists are TOML's too.
    quoted = {f'"{key}"' if key.endswith("+") else key: value for key, value in values.items()}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in quoted.items()]
    with atomic(file) as stream:
        stream.write("".join(lines).encode())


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
