"""Read every file that a competition declares, and make their ids agree."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.entities import USER_AT_ROW, Entities, named_users
from shortlist.competition.errors import InputError
from shortlist.competition.reading.agreement import require_agreement
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.date_parts import with_date_parts
from shortlist.competition.reading.entity_tables import read_entities, read_groups
from shortlist.competition.reading.event_tables import EventsFile, log_of_lists, validation_start
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.baskets import require_unfilled
from shortlist.competition.reading.ids import KnownIds
from shortlist.competition.reading.request_files import TestFile, shown_lists, spelled_as
from shortlist.competition.reading.side_files import SideFile, side_tables
from shortlist.competition.reading.track_files import read_sample, read_track
from shortlist.competition.spec import Spec
from shortlist.competition.table import (
    NEGATIVES,
    TEST_EVENTS,
    TEST_IMPRESSIONS,
    TRAIN,
    VALIDATION,
    Log,
    concat,
    subset,
)
from shortlist.competition.table_specs import MAX_DECLARED, TableSpec
from shortlist.competition.text import text_index
from shortlist.competition.track import Track


def assemble(spec: Spec, sources: Sources) -> Competition:
    _require_few_columns(spec)
    # The small files come first, so that a slip in one is reported before the long read.
    test = TestFile.read(sources, spec)
    samples = {name: read_sample(sources, spec, track, test) for name, track in spec.tracks.items()}
    groups, group_ids = {}, {}
    for name, table in spec.groups.items():
        groups[name], group_ids[name] = read_groups(sources, table)
    events = [part for file in spec.events.files for part in EventsFile.read(sources, spec, file)]
    test, events = test.with_matching_columns(test.grouped_like_test(spec, events))
    tests = [*test.known, *filter(None, [test.shown])]
    cut = validation_start(events, spec)
    early_users, early_items = zip(*(file.before(cut) for file in events + tests), strict=True)
    by_row = test.request_rows and spec.labelled_rows  # whose samples name rows, and not users
    row_ids = [test.request_rows.ids] if test.request_rows and by_row else early_users
    samples = {name: sample.matching(row_ids) for name, sample in samples.items()}
    asked = [sample.users for sample in samples.values()]
    if test.request_rows and by_row:
        asked, early_users = [], (*early_users, test.request_rows.users)
    # No event of the validation window may decide how an id is read.
    files = SideFile.read_all(sources, spec)
    user_columns = [*early_users, *(ids for file in files for ids in file.id_columns("user"))]
    item_columns = [*early_items, *(ids for file in files for ids in file.id_columns("item"))]
    users, user_ids = read_entities(sources, spec.users, spec.timezone, user_columns, asked)
    items, item_ids = read_entities(sources, spec.items, spec.timezone, item_columns)
    sides, users, items = side_tables(
        files, spec, {"user": user_ids, "item": item_ids}, {"user": users, "item": items}
    )
    user_ids, item_ids = (
        _completed(user_ids, users, spec.users),
        _completed(item_ids, items, spec.items),
    )
    if spec.events.held:
        users = _with_row_users(users, early_users)

    tables = _tables(spec, events, test, user_ids, item_ids)
    request_rows, shown = test.request_rows, None
    if impressions := tables.get(TEST_IMPRESSIONS):
        if samples:
            impressions = spelled_as(impressions, next(iter(samples.values())).rows)
        tables[TEST_IMPRESSIONS], shown = impressions, shown_lists(impressions)
        training = [*filter(None, [tables[TRAIN], tables.get(NEGATIVES)])]
        request_rows = request_rows and request_rows.without_candidate_columns(training)

    tracks, purchases = {}, []
    for name, sample in samples.items():
        if sample.baskets:
            require_unfilled(sample.baskets, [file.keys for file in events])
        listed_ids = group_ids.get(spec.tracks[name].groups or "", item_ids)
        tracks[name], truth = read_track(
            sources, spec, name, sample, user_ids, listed_ids, request_rows, shown
        )
        _require_long_lists(tracks[name])
        if truth and listed_ids is item_ids:
            purchases.append(truth)

    if purchases:
        tables[VALIDATION] = log_of_lists(purchases)
    competition = Competition(spec, tables, sides, users, items, groups, tracks)
    require_agreement(competition)
    return with_date_parts(competition)


def _completed(known: KnownIds, entities: Entities, spec: TableSpec | None) -> KnownIds:
    """Such that an id is refused if a `complete` table lacks it."""
    if spec is None or not spec.complete:
        return known
    return replace(known, complete=(" or ".join(spec.files) or "[tables]", entities.ids))


def _tables(
    spec: Spec, events: list[EventsFile], test: TestFile, users: KnownIds, items: KnownIds
) -> dict[str, Log]:
    """The training and test files as logs. Impressions that weren't taken are negatives."""

    def log_of(files: list[EventsFile]) -> Log:
        return concat([file.log(users, items) for file in files])

    tables = {TRAIN: (train := log_of(events))}
    if spec.events.label:
        taken = np.concatenate([file.taken for file in events if file.taken is not None])
        if not taken.any():
            positive = "a grade above 0" if spec.events.grade else "a 1"
            raise InputError(
                f"{spec.events.source}: no row has {positive} under {spec.events.label}."
            )
        tables = {TRAIN: subset(train, taken), NEGATIVES: subset(train, ~taken)}
    if test.known:
        tables[TEST_EVENTS] = known = log_of(test.known)
        if (took := test.known[0].taken) is not None and not spec.labelled_rows:
            tables[TEST_EVENTS] = subset(known, took)
            tables[NEGATIVES] = concat([tables[NEGATIVES], subset(known, ~took)])
    if spec.events.grade and not (spec.labelled_rows or tables[NEGATIVES]):
        del tables[NEGATIVES]  # a log of ratings, and not of impressions
    if test.shown:
        tables[TEST_IMPRESSIONS] = log_of([test.shown])
    return tables


def _require_long_lists(track: Track) -> None:
    if (least := track.spec.min_candidates) is None:
        return
    key = f"tracks.{track.name}.min_candidates"
    if track.candidates is None:
        raise InputError(f"{key} needs given lists: `candidates`, events.taken or events.grade.")
    if (longest := track.candidates.lengths.max(initial=0)) < least:
        raise InputError(f"{key} is {least}, but the test's longest list has {longest}. Lower it.")


def _require_few_columns(spec: Spec) -> None:
    sections: dict[str, Any] = {"events": spec.events, "users": spec.users, "items": spec.items}
    sections |= {f"tables.{name}": table for name, table in spec.tables.items()}
    for key, table in sections.items():
        count = len({*table.numbers, *table.categories, *table.text}) if table else 0
        if count > MAX_DECLARED:
            raise InputError(
                f"[{key}]: `numbers`, `categories` and `text` name {count:,} columns, over the "
                f"limit of {MAX_DECLARED:,}. Keep the most useful ones."
            )


def _with_row_users(table: Entities, columns: Sequence[Column]) -> Entities:
    """Where each row is its own user (`USER @ ROW`), give it the profile of that USER."""
    ids = text_index().append([column.values for column in columns])
    ids = table.ids.append(ids[ids.str.contains(USER_AT_ROW, regex=False)]).unique().sort_values()
    return replace(table.reindex(named_users(ids)), ids=ids)
