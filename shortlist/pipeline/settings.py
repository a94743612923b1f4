"""The schema of the settings, and the check of every key and name in them."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, Self, get_args

from pydantic import Field, PositiveInt, PrivateAttr, create_model

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.options import Names, Options, dotted
from shortlist.ensembles.blend import BlendSettings
from shortlist.ensembles.demand import DemandSettings
from shortlist.ensembles.ensemble import RANKER
from shortlist.ensembles.pool import DEMAND, PoolSettings
from shortlist.ensembles.rankers.ranker import RankerSettings
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.ensembles.rollup import RollUpSettings
from shortlist.features.device import AUTO
from shortlist.features.families import FAMILIES
from shortlist.features.views import View
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.efforts import DEFAULT_RANKERS, DEFAULT_SOURCES
from shortlist.pipeline.own_code import OwnCode

LISTS = {"sources": DEFAULT_SOURCES, "features": [*FAMILIES], "rankers": DEFAULT_RANKERS}
# The lists that a trial may shorten.
PART_LISTS = "sources", "rankers", "pool.views"
# Removing one of these from a list that lacks it is allowed: another effort may list it.
PARTS = *GENERATORS, *RANKERS, *FAMILIES, *get_args(View)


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
        """A copy with other values for some dotted keys. They aren't validated."""
        fields: dict[str, Any] = {}
        for path, value in changes.items():
            name, _, key = path.partition(".")
            name = name if name in Settings.model_fields else _field(name)
            table = fields.get(name, getattr(self, name))
            fields[name] = table.model_copy(update={key: value}) if key else value
        return self.model_copy(update=fields)

    def keeping(self, names: Collection[str]) -> Self:
        """A copy that adds the sources, rankers and views among `names` to `trial.keep`."""
        parts = [*self.sources, *self.rankers, *self.pool.views]
        return self.changed({"trial.keep": [p for p in parts if p in (*self.trial.keep, *names)]})

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


def _parsed(values: Mapping[str, Any], origin: str, own: OwnCode) -> Settings:
    tables = tuple((kind.name, kind.Settings) for kind in (*GENERATORS.values(), *own.generators))
    tables += tuple((kind.name, kind.Parameters) for kind in own.rankers)
    return _with_tables(tables).parse(values, origin)


def with_defaults(values: Mapping[str, Any], origin: str, own: OwnCode) -> dict[str, Any]:
    """Every setting by dotted key: `values`, and the defaults of the rest."""
    return dotted(_parsed(values, origin, own).as_dict())


def validate_settings(values: Mapping[str, Any], origin: str, own: OwnCode) -> Settings:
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


def _field(generator: str) -> str:
    return f"generator_{generator}"


def _require_known(names: list[str], known: Iterable[str], where: str) -> None:
    for position, name in enumerate(names):
        if name not in known:
            raise InputError(f"{where}: unknown name {name!r}. {suggest(name, known)}")
        if name in names[:position]:
            raise InputError(f"{where}: {name!r} is there twice. Keep one.")
