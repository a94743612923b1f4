"""Read every file that a competition declares, and make their ids agree."""

from collections.abc import Sequence
from dataclasses import replace

from shortlist.competition.competition import Competition
from shortlist.competition.data import Log
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.reading.agreement import require_agreement
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.entity_tables import read_entities, read_groups
from shortlist.competition.reading.event_rows import APART
from shortlist.competition.reading.event_tables import (
    EventsFile,
    concatenate,
    log_of_lists,
    validation_start,
)
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.baskets import require_unfilled
from shortlist.competition.reading.request_files import TestFile, shown_lists, spelled_as
from shortlist.competition.reading.track_files import read_sample, read_track
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import MAX_DECLARED
from shortlist.competition.text import text_index


def assemble(spec: Spec, sources: Sources) -> Competition:
    _require_few_columns(spec)
    # The small files come first, so that a slip in one is reported before the long read.
    samples = {name: read_sample(sources, spec, track) for name, track in spec.tracks.items()}
    groups, group_ids = {}, {}
    for name, table in spec.groups.items():
        groups[name], group_ids[name] = read_groups(sources, table)
    test = TestFile.read(sources, spec)
    events = [part for file in spec.events.files for part in EventsFile.read(sources, spec, file)]
    test, events = test.alike(test.with_like_requests(spec, events))
    tests = [*test.known, *filter(None, [test.shown])]
    cut = validation_start(events, spec)
    early_users, early_items = zip(*(file.before(cut) for file in events + tests), strict=True)
    by_row = test.request_rows and spec.labelled_rows  # whose samples name rows, and not users
    row_ids = [test.request_rows.ids] if test.request_rows and by_row else early_users
    samples = {name: sample.matching(row_ids) for name, sample in samples.items()}
    asked = [sample.users for sample in samples.values()]
    if test.request_rows and by_row:
        asked, early_users = [], (*early_users, test.request_rows.users)
    users, user_ids = read_entities(sources, spec.users, spec.timezone, early_users, asked)
    if spec.events.held:
        users = _with_each_row(users, early_users)
    items, item_ids = read_entities(sources, spec.items, spec.timezone, early_items)

    def log_of(files: list[EventsFile]) -> Log:
        return concatenate([file.log(user_ids, item_ids) for file in files])

    log, ignored = log_of(events), None
    if spec.events.taken:
        taken = concatenate([file.taken for file in events])
        if not taken.any():
            raise InputError(f"{spec.events.source}: no row has a 1 under {spec.events.taken}.")
        log, ignored = log.take(taken), log.take(~taken)
    openings = log_of(test.known) if test.known else None
    if openings and test.known[0].taken is not None and not spec.labelled_rows:
        passed = openings.take(~test.known[0].taken)
        openings, ignored = openings.take(test.known[0].taken), concatenate([ignored, passed])
    pending = log_of([test.shown]) if test.shown else None
    if pending and samples:
        pending = spelled_as(pending, next(iter(samples.values())).rows)

    shown, request_rows = shown_lists(pending) if pending else None, test.request_rows
    if request_rows and pending:
        request_rows = request_rows.as_known_in([log, *filter(None, [ignored])])
    tracks, purchases = {}, []
    for name, sample in samples.items():
        if sample.baskets:
            require_unfilled(sample.baskets, [file.keys for file in events])
        listed_ids = group_ids.get(spec.tracks[name].groups or "", item_ids)
        tracks[name], truth = read_track(
            sources, spec, name, sample, user_ids, listed_ids, request_rows, shown
        )
        if truth and listed_ids is item_ids:
            purchases.append(truth)

    validation = log_of_lists(purchases) if purchases else None
    competition = Competition(
        *(spec, log, validation, users, items, groups, tracks),
        openings=openings,
        ignored=ignored,
        pending=pending,
    )
    require_agreement(competition)
    return competition


def _require_few_columns(spec: Spec) -> None:
    for key, table in {"events": spec.events, "users": spec.users, "items": spec.items}.items():
        count = len({*table.numbers, *table.categories, *table.text}) if table else 0
        if count > MAX_DECLARED:
            raise InputError(
                f"[{key}]: `numbers`, `categories` and `text` name {count:,} columns, over the "
                f"limit of {MAX_DECLARED:,}. Keep the most useful ones."
            )


def _with_each_row(table: Entities, columns: Sequence[Column]) -> Entities:
    """Where each row is a user apart, it has the profile of the user that it names."""
    ids = text_index().append([column.values for column in columns])
    ids = table.ids.append(ids[ids.str.contains(APART, regex=False)]).unique().sort_values()
    return replace(table.reindex(ids.str.replace(f"{APART}.*", "", regex=True)), ids=ids)
