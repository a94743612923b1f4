"""Settings are resolved in layers, each of which overrides those before it:

defaults for the log's size < the competition's [settings] < the effort < a file < each `--set`
"""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import entr

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.registry import holdout_for
from shortlist.competition.metrics.ndcg import Ndcg
from shortlist.competition.options import dotted, split_names
from shortlist.ensembles.rankers.ranker import MIN_LEAF
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.execution.printable import require_utf8
from shortlist.pipeline.efforts import (
    EFFORTS,
    FLAT_EVENTS,
    FLAT_LOG,
    FLAT_SHARE,
    GRADED_ROWS,
    LABELLED_ROWS,
    MEMORY,
    Effort,
    defaults_for_size,
    limits_for_memory,
)
from shortlist.pipeline.own_code import OwnCode
from shortlist.pipeline.settings import (
    LISTS,
    PART_LISTS,
    PARTS,
    Settings,
    validate_settings,
    with_defaults,
)

logger = logging.getLogger("shortlist")


def parse_settings(
    *layers: Mapping[str, Any],
    origin: str = "settings",
    competition: Competition | None = None,
    effort: Effort = "default",
    own: OwnCode | None = None,
) -> Settings:
    """Apply the user's `layers`, whose keys may be dotted. Error messages start with `origin`."""
    if effort not in EFFORTS:
        raise InputError(f"there is no effort {effort!r}. {suggest(effort, EFFORTS)}")
    own = own or OwnCode()
    values = _layered(_defaults_for(competition, own), EFFORTS[effort], effort, own)
    if own.rankers:
        values["rankers"] = [kind.name for kind in own.rankers]
    memory = {key: v for layer in layers for key, v in dotted(layer).items() if key == MEMORY}
    if effort == "best":  # The memory setting is read early, so the user's others override it.
        events = len(competition.log) if competition else 0
        sized_for = with_defaults(_merge(values, memory), origin, own)
        values = _merge(values, limits_for_memory(events, sized_for))
    elif memory:
        logger.warning("%s does nothing without --effort best", MEMORY)
    asked, named = set[str](), named_parts(competition.spec.settings) if competition else []
    for layer in layers:
        for key, value in dotted(layer).items():
            require_utf8(f"{key}={json.dumps(value, ensure_ascii=False, default=str)}")
        values = _layered(values, layer, origin, own)
        asked |= {*_merge({}, layer), *_added(layer)}
        named += named_parts(layer)
    settings = validate_settings(_with_own_code(values, own), origin, own).keeping(named)
    settings._asked = frozenset(asked)
    return settings


def _is_small_and_flat(competition: Competition) -> bool:
    """Whether items sell about alike before validation, by the perplexity of their popularity."""
    if len(competition.log) > FLAT_EVENTS:
        return False
    sold = competition.holdout().history_before("validation").events.item
    sales = np.unique(sold, return_counts=True)[1]
    return bool(np.exp(entr(sales / len(sold)).sum()) >= FLAT_SHARE * len(sales))


def _defaults_for(competition: Competition | None, own: OwnCode) -> dict[str, Any]:
    """The defaults for a log of this size, under the competition's own settings."""
    values, events = dict[str, Any](LISTS), len(competition.log) if competition else 0
    values = _merge(values, defaults_for_size(events, with_defaults(values, "settings", own)))
    if competition and competition.spec.take and holdout_for(competition.spec).trains_on_requests:
        values = _merge(values, LABELLED_ROWS)
        by_ndcg = all(isinstance(track.metric, Ndcg) for track in competition.tracks.values())
        if competition.spec.events.grade and by_ndcg:
            values = _merge(values, GRADED_ROWS)
    if competition and competition.spec.take == "random" and _is_small_and_flat(competition):
        values = _merge(values, FLAT_LOG)
    if competition and competition.spec.settings:
        origin = f"{competition.spec.name}: [settings]"
        values = _layered(values, competition.spec.settings, origin, own)
        validate_settings(values, origin, own)
    return values


def _with_own_code(values: Mapping[str, Any], own: OwnCode) -> dict[str, Any]:
    """Append the user's own generators, features and rankers to the lists that lack them."""
    values = dict(values)
    own_parts: dict[str, Sequence[Any]] = {
        "sources": own.generators,
        "features": own.features,
        "rankers": own.rankers,
    }
    for key, kinds in own_parts.items():
        if isinstance(names := split_names(values[key]), list):
            values[key] = [*names, *(kind.name for kind in kinds if kind.name not in names)]
    return values


def _layered(
    base: Mapping[str, Any], layer: Mapping[str, Any], origin: str, own: OwnCode
) -> dict[str, Any]:
    """`layer` over `base`. A KEY+ or KEY- in it holds names to add to a list, or to take out."""
    changes = dotted(layer)
    edits = [(key, changes.pop(key)) for key in [*changes] if key.endswith(("+", "-"))]
    if "rankers" not in changes:  # A blend weight for a ranker adds that ranker.
        edits[:0] = [("rankers+", name) for name in RANKERS if f"blend.weights.{name}" in changes]
    if "pool.base_size" in changes:  # An earlier layer's `pool.size` would override it.
        changes.setdefault("pool.size", None)
    values = _merge(base, changes)
    for edit, names in edits:
        key, names, where = edit[:-1].strip(), split_names(names), f"{origin}: {edit}="
        lists = {k: v for k, v in with_defaults(values, origin, own).items() if isinstance(v, list)}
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
    """The words of a layer that may name a source, view or ranker. The trial keeps those."""
    values = dotted(layer)
    lists = [split_names(values.get(key)) for key in PART_LISTS]
    listed = [name for names in lists if isinstance(names, list) for name in names]
    return [*listed, *_added(layer), *(word for key in values for word in key.split("."))]


def changes_from_defaults(
    settings: Settings, competition: Competition | None = None
) -> dict[str, Any]:
    """The settings that differ from the competition's defaults, by dotted key."""
    defaults = dotted(parse_settings({}, competition=competition).as_dict())
    values = dotted(settings.as_dict()).items()
    changes = {key: value for key, value in values if value not in (defaults.get(key), None, {})}
    for key in filter(changes.__contains__, PART_LISTS):
        if not {*changes[key]} <= {*settings.trial.keep}:  # A full list would protect them all.
            now, usual = changes.pop(key), defaults[key]
            edits = {
                "+": [n for n in now if n not in usual],
                "-": [n for n in usual if n not in now],
            }
            changes |= {key + sign: names for sign, names in edits.items() if names}
    implied = [*named_parts(changes), *defaults["trial.keep"]]
    kept = [name for name in changes.pop("trial.keep", []) if name not in implied]
    return changes | ({"trial.keep": kept} if kept else {})


def restore_settings(
    values: Mapping[str, Any], origin: str, own: OwnCode | None = None
) -> Settings:
    """Settings from a complete stored set, such as a run's record. None is marked `asked`."""
    ranker = dict(values.get("ranker", {}))
    if "patience" in ranker and "base_trees" not in ranker:
        # In a record of 0.2.0, these are the numbers from before patience scaled them.
        ranker |= {f"base_{key}": ranker.pop(key) for key in ("trees", "learning_rate")}
        if ranker.get("min_leaf") == MIN_LEAF:
            ranker["min_leaf"] = None
        values = {**values, "ranker": ranker}
    own, before_trials = own or OwnCode(), {**LISTS, "trial": {"least_gain": 0}}
    return validate_settings(_layered(before_trials, values, origin, own), origin, own)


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
