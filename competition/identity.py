"""The fingerprint of a competition's data, as run folders of format 1 store it.

It names the data from release to release, so its form is spelled out here and follows no class. A
new part may be added only where it is absent from all data that an earlier release could read. Any
other change needs a new format of run folder, in `store/record.py`.
"""

from collections.abc import Mapping

from pydantic import BaseModel
from pydantic_core import to_json

from shortlist.competition.arrays import Floats
from shortlist.competition.data import Data
from shortlist.competition.entities import Entities
from shortlist.competition.fingerprint import Tagged, fingerprint
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Spec
from shortlist.competition.table import (
    NEGATIVES,
    TEST_EVENTS,
    TEST_IMPRESSIONS,
    TRAIN,
    VALIDATION,
    Log,
)
from shortlist.competition.text import text_of
from shortlist.competition.track import Track

LOGS = TRAIN, VALIDATION, TEST_EVENTS, NEGATIVES, TEST_IMPRESSIONS
# The keys of each table that count, in order, with the value at which each is left out.
WINDOWS = {"days": None}
SPLITS = dict.fromkeys(["train", "validation", "test"])
HOLDOUT: dict[str, object] = {
    "take": None,
    "share": None,
    "test": None,
    "hide": "next",
    "learn_from_test": False,
    "id": None,
    "masked": None,
    "cut_by": None,
    "group_by": None,
    "keep": [],
}


def data_fingerprint(data: Data, tracks: Mapping[str, Track], own_holdout: type | None) -> str:
    spec = data.spec
    optional: dict[object, object] = {"holdout": _keys("HoldoutSpec", spec.holdout, HOLDOUT)}
    if spec.users and spec.users.created:
        optional["users", "created"] = data.users.created
    if spec.items and spec.items.created:
        optional["items", "created"] = data.items.created
    logs = [data.tables[name] for name in LOGS if data.tables.get(name)]
    for number, log in enumerate(logs):
        optional |= {(number, "order"): log.order, (number, "kind"): log.kind}
        optional[number, "request"] = log.request
    for name, track in tracks.items():
        optional |= {(name, part): value for part, value in _optional_parts(track, spec).items()}
    for name, table in data.side_tables.items():
        if not table.spec.is_profile:  # which is among the users' or the items' columns
            rows = table.rows
            optional["table", name] = (
                rows.user,
                rows.item,
                _time(rows),
                rows.numbers,
                rows.categories,
            )
    optional["graded"] = True if spec.events.grade else None
    optional["own holdout"] = own_holdout and own_holdout.__name__
    return fingerprint(
        [(x.user, x.item, _time(x), x.rating, x.numbers, x.categories) for x in logs],
        [_table(data.users), _table(data.items)],
        {name: _track(track) for name, track in tracks.items()},
        (_keys("WindowsSpec", spec.windows, WINDOWS), _keys("SplitsSpec", spec.splits, SPLITS)),
        *((key, part) for key, part in optional.items() if part is not None),
    )


def _table(table: Entities) -> object:
    categories = {
        name: Tagged("Category", [category.values, category.members])
        for name, category in table.categories.items()
    }
    return table.ids, table.titles, categories, table.numbers, table.text, table.dates


def _track(track: Track) -> object:
    spec = track.spec
    return (
        track.rows,
        _lists(track.validation),
        track.metric.k,
        bool(spec.skip_empty),
        spec.audience,
    )


def _optional_parts(track: Track, competition: Spec) -> dict[str, object]:
    spec, context = track.spec, track.context
    targets = {
        kind: _set_keys(target, {"weight": 1.0, "only_next": False})
        for kind, target in spec.targets.items()
    }
    rules = {"targets": targets, "only_repeats": spec.only_repeats, "none": spec.none}
    described = (
        None if context is None or spec.rows == "baskets" else _context(context, competition)
    )
    return {
        "metric": None if track.metric.name == "map" else track.metric.name,
        "rules": {key: value for key, value in rules.items() if value} or None,
        "candidates": _lists(track.candidates),
        "baskets": None if context is None else (track.users, context.numbers),
        "context": described,
        "kinds": spec.kinds or None,
        "allowed": track.allowed,
        "grades": spec.grades or None,
        "min_candidates": spec.min_candidates,
    }


def _context(context: Log, spec: Spec) -> object:
    categories = dict(context.categories)
    text = {name: text_of(categories.pop(name)) for name in spec.events.text if name in categories}
    return categories, text, _time(context)


def _time(log: Log) -> Floats | None:
    return log.time if log.dated else None


def _lists(lists: IdLists | None) -> Tagged | None:
    if lists is None:
        return None
    return Tagged("IdLists", [lists.users, lists.offsets, lists.codes, lists.ids])


def _keys(tag: str, table: BaseModel | None, keys: Mapping[str, object]) -> Tagged | None:
    return None if table is None else Tagged(tag, to_json(_set_keys(table, keys)))


def _set_keys(table: BaseModel, keys: Mapping[str, object]) -> dict[str, object]:
    values = {key: getattr(table, key) for key in keys}
    return {key: value for key, value in values.items() if value not in (keys[key], None)}
