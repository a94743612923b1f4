"""The settings and code in which runs differ from each other, as `key=value` pairs."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.options import dotted
from shortlist.store.code import SHORT_HASH
from shortlist.store.folder import Run
from shortlist.store.record import RunRecord

# The user chooses this table's keys, so a run that lacks one of them has left it out on purpose.
WEIGHTS = "blend.weights"


def changed_settings(runs: Sequence[Run]) -> dict[str, list[str]]:
    """By run id, its settings that differ from the commonest, such as `als.factors=64`.

    A list of names shows only what it adds and drops, as `features+=NAME` and `features-=NAME`.
    The user's own code has no usual form, so all in it that varies between runs is shown.
    """
    tables = {run.id: built_in_facts(run.record) for run in runs}
    usual = _usual_values(list(tables.values()))
    own = {run.id: own_facts(run.record) for run in runs}
    varying = _varying(list(own.values()))
    return {
        run_id: [
            change
            for key, value in table.items()
            if value != usual[key] and key != "trial.keep"  # which follows the other settings
            for change in _describe(key, value, usual[key])
        ]
        + [
            f"{key}={value if isinstance(value, str) else as_text(value)}"
            for facts in own[run_id].values()
            for key, value in facts.items()
            if key in varying
        ]
        for run_id, table in tables.items()
    }


def built_in_facts(record: RunRecord) -> dict[str, Any]:
    settings = {key: value for key, value in record.settings.items() if key not in record.own}
    return dotted({"seed": record.seed, **settings, "data": record.fingerprint[:SHORT_HASH]})


def own_facts(record: RunRecord) -> dict[str, dict[str, Any]]:
    """The parameters and code hash of each of the user's parts. The recipe file's are under ""."""
    facts: dict[str, dict[str, Any]] = {}
    for name, part in record.own.items():
        code = {"code": fingerprint(part.source)[:SHORT_HASH]} if part.source else {}
        values = part.parameters | record.settings.get(name, {}) | code
        facts[name] = {f"{name}.{key}": value for key, value in values.items()}
    if recipe := record.recipe:
        digest = fingerprint([*recipe.hashes.values()])[:SHORT_HASH]
        return facts | {"": {"recipe": f"{recipe.name}@{digest}"}}
    return facts | {"": {}}


def all_but_the_seed(record: RunRecord) -> str:
    """A key that is equal for runs which differ only in their seed."""
    tracks = {name: (track.model, len(track.folds)) for name, track in record.tracks.items()}
    code = own_facts(record), record.versions, record.source
    return as_text([record.kind, built_in_facts(record) | {"seed": None}, tracks, code])


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _varying(runs: Sequence[Mapping[str, Mapping[str, Any]]]) -> set[str]:
    """The keys that differ between runs which have the same part."""
    keys = {(name, key) for parts in runs for name, facts in parts.items() for key in facts}
    return {
        key
        for name, key in keys
        if len({as_text(parts[name].get(key)) for parts in runs if name in parts}) > 1
    }


def _usual_values(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each setting's medoid value across the runs, with ties going to the earliest.

    A run from before a setting existed is ignored for it. A missing key counts as a value only in a
    table whose keys the user chooses.
    """
    open_tables = {WEIGHTS, *(key for table in tables for key in table if table[key] == {})}
    usual = {}
    for key in {key for table in tables for key in table}:
        optional = key in open_tables or key.rpartition(".")[0] in open_tables
        values = [table.get(key) for table in tables if optional or key in table]
        by_text = dict(zip(texts := [*map(repr, values)], values, strict=True))
        counted = [(by_text[text], count) for text, count in Counter(texts).items()]
        gaps = [sum(count * _gap(value, other) for other, count in counted) for value, _ in counted]
        usual[key] = counted[gaps.index(min(gaps))][0]
    return usual


def _gap(value: Any, other: Any) -> int:
    """The distance between values: the symmetric difference of two lists, or else 0 or 1."""
    lists = _is_list_of_names(value) and _is_list_of_names(other)
    return max(len({*value} ^ {*other}) if lists else 0, value != other)


def _describe(key: str, value: Any, usual: Any) -> list[str]:
    if not (_is_list_of_names(value) and _is_list_of_names(usual)):
        return [f"{key}={as_text(value)}"]
    added = [name for name in value if name not in usual]
    dropped = [name for name in usual if name not in value]
    edits = {"+=": added, "-=": dropped}
    changes = [f"{key}{sign}{','.join(names)}" for sign, names in edits.items() if names]
    return changes or [f"{key}=reordered"]


def _is_list_of_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)
