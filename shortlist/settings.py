"""Settings: the defaults, then a TOML file, then `--set`, with every key and name checked."""

import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, create_model, field_validator

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.options import Options, dotted, read_toml
from shortlist.ensembles.blend import BlendSettings
from shortlist.ensembles.demand import DemandSettings
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.pool import DEMAND, PoolSettings
from shortlist.ensembles.ranker import RankerSettings
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Feature
from shortlist.models.generator import Generator
from shortlist.models.registry import GENERATORS

DEFAULT_SOURCES = ["ease", "repurchase"]


class Settings(Options):
    """`parse_settings` adds a table for each generator, under the generator's name."""

    sources: list[str]
    features: list[str]
    pool: PoolSettings = PoolSettings()
    demand: DemandSettings = DemandSettings()
    ranker: RankerSettings = RankerSettings()
    blend: BlendSettings = BlendSettings()

    @field_validator("sources", "features", mode="before")
    @classmethod
    def _split_at_commas(cls, names: Any) -> Any:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    def of(self, generator: str) -> Options:
        return getattr(self, _field(generator))

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def parse_settings(
    values: Mapping[str, Any],
    origin: str = "settings",
    generators: Sequence[type[Generator]] = (),
    features: Sequence[type[Feature]] = (),
) -> Settings:
    """Keys may be dotted. The user's own `generators` and `features` join the defaults."""
    own = [generator.name for generator in generators]
    known = GENERATORS | {generator.name: generator for generator in generators}
    families = [*FAMILIES, *(feature.name for feature in features)]
    tables: dict[str, Any] = {
        _field(name): (generator.Settings, Field({}, alias=name, validate_default=True))
        for name, generator in known.items()
    }
    model = create_model("Settings", __base__=Settings, **tables)
    defaults = {"sources": DEFAULT_SOURCES + own, "features": families}
    settings = model.parse(_merge(defaults, values), origin)

    _require_known(settings.sources, known, f"{origin}: sources")
    _require_known(settings.features, families, f"{origin}: features")
    weights = settings.blend.weights
    if unused := [name for name in weights if name in known and name not in settings.sources]:
        raise InputError(f"{origin}: blend.weights: add {unused[0]!r} to `sources` to blend it.")
    _require_known([*weights], [RANKER, DEMAND, *settings.sources], f"{origin}: blend.weights")
    if weights and not any(weights.values()):
        raise InputError(f"{origin}: blend.weights: every weight is 0. Raise one.")
    return settings


def read_settings(file: Path | None, overrides: Iterable[str]) -> Settings:
    """From a file, then from overrides such as `als.factors=32`."""
    values = _merge({}, read_toml(file)) if file else {}
    origins = [str(file)] if file else []
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write KEY=VALUE, such as als.factors=32.")
        values = _merge(values, {key.strip(): _value(text.strip())})
        origins.append("--set")
    return parse_settings(values, " or ".join(dict.fromkeys(origins)))


def write_settings(settings: Settings, file: Path) -> None:
    """A TOML file of those that differ from the defaults."""
    changes = dotted(settings.as_dict()).items()
    defaults = dotted(parse_settings({}).as_dict())
    # JSON's numbers, strings, booleans and lists are TOML's too.
    lines = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in changes
        if value != defaults.get(key)
    ]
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
