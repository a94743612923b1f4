"""Read every file that a competition declares, and make their ids agree."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from shortlist.competition.competition import Competition, Track
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dialect import plain
from shortlist.competition.reading.entity_tables import (
    read_groups,
    read_sheet,
    to_entities,
    with_parts,
)
from shortlist.competition.reading.event_tables import EventsFile, log_of_lists
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import Spelling, among
from shortlist.competition.reading.list_files import require_header
from shortlist.competition.reading.sheets import Sheet
from shortlist.competition.reading.track_files import read_candidates, read_sample, read_truth
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import PartsSpec, TableSpec
from shortlist.competition.text import text_index

log = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Register:
    """The users or the items: what their table says, and how their ids are read elsewhere."""

    entities: Entities
    spelling: Spelling
    complete_in: str | None = None  # the table that must list every id

    @classmethod
    def read(
        cls,
        sources: Sources,
        spec: TableSpec | None,
        timezone: str,
        history: Column,
        samples: Sequence[Column] = (),
    ) -> Self:
        if spec is None:
            return cls(Entities.bare(text_index()), Spelling.judge(samples, [history]))
        sheet = read_sheet(sources, spec)
        ids = sheet.ids(spec.id)
        spelling = Spelling.judge([ids, *samples], [history])
        entities = to_entities(sheet, spelling.read(ids), spec, timezone)
        return cls(entities, spelling, ids.file if spec.complete else None)

    def admit(self, column: Column) -> Column:
        column = self.spelling.read_later(column)
        if self.complete_in:
            column.refuse(
                ~among(column.values, self.entities.ids),
                f"is unknown: {self.complete_in} doesn't list it. Correct it or add it there.",
            )
        return column


def assemble(spec: Spec, sources: Sources) -> Competition:
    # The small files come first, so that a slip in one is reported before the long read.
    samples = {name: read_sample(sources, spec, track) for name, track in spec.tracks.items()}
    groups, registers = {}, {}
    for name, table in spec.groups.items():
        groups[name], ids = read_groups(sources, table)
        registers[name] = Register(
            Entities.bare(groups[name].ids), Spelling.judge([ids], []), ids.file
        )
    events = EventsFile.read(sources, spec)
    early_users, early_items = events.before_validation()
    listed = [sample.users for sample in samples.values()]
    users = Register.read(sources, spec.users, spec.timezone, early_users, listed)
    items = Register.read(sources, spec.items, spec.timezone, early_items)
    del early_users, early_items
    if spec.items and spec.items.parts:
        items = _add_parts(sources, items, spec.items.parts, spec.timezone)
    for name, table in spec.groups.items():
        if not groups[name].members(items.entities).nnz:
            raise InputError(
                f"{table.file}: no {table.name} is among the items' {table.category}. "
                "Check both columns, and the files' encodings."
            )

    tracks, purchases = {}, []
    for name, track in spec.tracks.items():
        sample, targets = samples[name], registers.get(track.groups or "", items)
        known = [*users.spelling.witnesses, *targets.spelling.witnesses]
        _require_named(spec, sample.users, sample.header[1], known)
        wanted = users.admit(sample.users)
        wanted.refuse_repeats()
        if truth := read_truth(sources, spec, track, sample.header):
            _require_named(spec, truth.users, truth.entries.name, known)
            truth = truth.mended(users.admit, targets.admit)
            if track.groups is None:
                purchases.append(truth)
        validation = truth.lists() if truth else None
        given = read_candidates(sources, spec, track, sample.header)
        candidates = given.mended(users.admit, items.admit).lists() if given else None
        tracks[name] = Track(name, track, sample.header, wanted.cells, validation, candidates)
    openings = None
    if spec.holdout and spec.holdout.test:
        test = EventsFile.read(sources, spec, spec.holdout.test)
        openings = test.log(users.admit(test.users), items.admit(test.items))
    competition = Competition(
        spec,
        events.log(users.admit(events.users), items.admit(events.items)),
        log_of_lists(purchases) if spec.splits and purchases else None,
        users.entities,
        items.entities,
        groups,
        tracks,
        openings=openings,
    )
    _require_shared_ids(competition)
    return competition


def _require_shared_ids(competition: Competition) -> None:
    """A file that shares no id with the events would quietly count for nothing."""
    spec, events = competition.spec, competition.log
    users, items = events.user.categories, events.item.categories
    if competition.openings:
        users = users.append(competition.openings.user.categories)
    advice = "Check the id columns that the competition names, and how each file writes its ids."

    def require(file: str, ids: pd.Index, known: pd.Index, more: str = "") -> None:
        if len(ids) and not among(known, ids).any():
            raise InputError(
                f"{file}: none of its ids, such as {ids[0]!r}, is among those of "
                f"{spec.events.file}, such as {known[0]!r}. {advice}{more}"
            )

    tracks = list(competition.tracks.values())
    if spec.users:
        require(spec.users.file, competition.users.ids, users.append([t.users for t in tracks]))
    # One track among others, or a handful of users, may well be all new.
    if len(tracks) == 1 and tracks[0].spec.audience != "unseen" and len(tracks[0].users) >= 10:
        unless = ' If all these users are new, give the track audience = "unseen".'
        require(tracks[0].spec.users, tracks[0].users, users.append(competition.users.ids), unless)
    if spec.items:
        require(spec.items.file, competition.items.ids, items)


def _require_named(spec: Spec, users: Column, lists: str, known: Sequence[Column]) -> None:
    """A track's columns are taken by position where their names are strange."""
    if plain(users.name) != plain(spec.events.user):
        require_header(users.file, (users.name, lists), known)


def _add_parts(sources: Sources, items: Register, spec: PartsSpec, timezone: str) -> Register:
    if sources.find(spec.file) is None:
        log.info("%s is absent: going on without it", spec.file)
        return items
    sheet = Sheet.read(sources, spec, [spec.id, spec.objectid, *spec.text, *spec.numbers])
    ids = items.spelling.read_later(sheet.ids(spec.id))
    return replace(items, entities=with_parts(items.entities, sheet, ids, spec, timezone))
