"""What sets each run apart from the others that it is listed with."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from shortlist.competition.options import dotted
from shortlist.store.folder import Run

# The user chooses this table's keys, so a run that lacks one of them has left it out on purpose.
WEIGHTS = "blend.weights"


def changed_settings(runs: Sequence[Run]) -> dict[str, list[str]]:
    """By run id, its settings that differ from the commonest, such as `als.factors=64`.

    A list of names shows only what it adds and drops, as `features+=NAME` and `features-=NAME`.
    """
    tables = {run.id: dotted({"seed": run.record.seed, **run.record.settings}) for run in runs}
    usual = _usual_values(list(tables.values()))
    return {
        run_id: [
            change
            for key, value in table.items()
            if value != usual[key]
            for change in _describe(key, value, usual[key])
        ]
        for run_id, table in tables.items()
    }


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _usual_values(tables: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each setting's commonest value, and among equals the earliest.

    A run from before a setting existed has no say in it. Only in a table whose keys the user
    chooses, such as one that can be empty, does lacking a key count as a value.
    """
    open_tables = {WEIGHTS, *(key for table in tables for key in table if table[key] == {})}
    usual = {}
    for key in {key for table in tables for key in table}:
        optional = key in open_tables or key.rpartition(".")[0] in open_tables
        votes = Counter(as_text(table.get(key)) for table in tables if optional or key in table)
        usual[key] = json.loads(votes.most_common(1)[0][0])
    return usual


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
