"""Read every file that a competition declares, and make their ids agree."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from shortlist.competition.competition import Competition, Log, Track
from shortlist.competition.entities import Entities
from shortlist.competition.reading.agreement import require_agreement, require_unfilled
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dialect import plain
from shortlist.competition.reading.entity_tables import (
    read_entities,
    read_groups,
    to_entities,
    with_parts,
)
from shortlist.competition.reading.event_tables import (
    EventsFile,
    chained,
    log_of_lists,
    validation_start,
)
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.features import FeaturesFile
from shortlist.competition.reading.forms.joins import read_sheet
from shortlist.competition.reading.forms.long_lists import relevant
from shortlist.competition.reading.ids import Spelling, among, mend
from shortlist.competition.reading.list_files import ListFile, require_header
from shortlist.competition.reading.track_files import Sample, read_lists, read_sample
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import PartsSpec, TableSpec
from shortlist.competition.text import text_index

log = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Catalogue:
    """The users or the items: what their tables say, and how their ids are read elsewhere."""

    entities: Entities
    spelling: Spelling
    complete_in: str | None = None  # the table that must list every id

    @classmethod
    def read(
        cls,
        sources: Sources,
        spec: TableSpec | None,
        timezone: str,
        history: Sequence[Column],
        samples: Sequence[Column] = (),
    ) -> Self:
        entities = Entities.bare(text_index())
        if spec is None:
            return cls(entities, Spelling.learn([*samples, *history], samples))
        tables = []
        if spec.file and spec.id:
            sheet = read_entities(sources, spec, spec.file, spec.id)
            tables.append(sheet.ids(spec.id))
        features = [FeaturesFile.read(sources, table) for table in spec.features]
        references = [*samples, *history, *tables, *(file.ids for file in features)]
        spelling = Spelling.learn(references, [*samples, *tables])
        if tables:
            entities = to_entities(sheet, spelling.read(tables[0]), spec, timezone)
        for file in features:
            entities = file.added_to(entities, spelling.read(file.ids))
        complete_in = (tables or [features[0].ids])[0].file if spec.complete else None
        return cls(entities, spelling, complete_in)

    def match(self, column: Column) -> Column:
        """With its ids spelled as they are in the other files."""
        column = self.spelling.read(column)
        if self.complete_in:
            column.refuse(
                ~among(column.values, self.entities.ids),
                f"is unknown: {self.complete_in} doesn't list it. Correct it or add it there.",
            )
        return column


def assemble(spec: Spec, sources: Sources) -> Competition:
    # The small files come first, so that a slip in one is reported before the long read.
    samples = {name: read_sample(sources, spec, track) for name, track in spec.tracks.items()}
    groups, group_ids = {}, {}
    for name, table in spec.groups.items():
        groups[name], ids = read_groups(sources, table)
        group_ids[name] = Catalogue(Entities.bare(ids.values), Spelling([ids], False), ids.file)
    test_file = spec.holdout.test if spec.holdout else None
    tests = [EventsFile.read(sources, spec, test_file)] if test_file else []
    events = [EventsFile.read(sources, spec, file) for file in spec.events.files]

    cut = validation_start(events, spec)
    early_users, early_items = zip(*(file.before(cut) for file in events + tests), strict=True)
    listed = [sample.users for sample in samples.values()]
    users = Catalogue.read(sources, spec.users, spec.timezone, early_users, listed)
    items = Catalogue.read(sources, spec.items, spec.timezone, early_items)
    if spec.items and spec.items.parts:
        items = _add_parts(sources, items, spec.items.parts, spec.timezone)

    tracks, purchases = {}, []
    for name, sample in samples.items():
        if sample.baskets:
            require_unfilled(sample.rows, [file.keys[sample.baskets.key] for file in events])
        targets = group_ids.get(spec.tracks[name].groups or "", items)
        tracks[name], truth = _track(sources, spec, name, sample, users, targets)
        if truth and targets is items:
            purchases.append(truth)

    def log_of(files: list[EventsFile]) -> Log:
        return chained([f.log(users.match(f.users), items.match(f.items)) for f in files])

    competition = Competition(
        spec,
        log_of(events),
        log_of_lists(purchases) if purchases else None,
        users.entities,
        items.entities,
        groups,
        tracks,
        openings=log_of(tests) if tests else None,
    )
    require_agreement(competition)
    return competition


def _track(
    sources: Sources, spec: Spec, name: str, sample: Sample, users: Catalogue, targets: Catalogue
) -> tuple[Track, ListFile | None]:
    """The track, and the truth in its validation file."""
    track = spec.tracks[name]

    def require_named(column: Column, lists: str) -> None:
        """A track's columns are taken by position where their names are strange."""
        if plain(column.name) != plain(spec.events.user):
            known = [*users.spelling.references, *targets.spelling.references]
            require_header(column, lists, known)

    def read(file: str) -> ListFile:
        lists = read_lists(sources, spec, track, file, sample.header)
        require_named(lists.users, lists.entries.name)
        return lists.mended(match_rows, targets.match)

    def match_rows(rows: Column) -> Column:
        if sample.rows is sample.users:
            return users.match(rows)
        return mend(rows, sample.rows.values, sample.rows.file)

    require_named(sample.rows, sample.header[1])
    owners, rows = users.match(sample.users), match_rows(sample.rows)
    rows.refuse_repeats()
    made = Track(name, track, sample.header, rows.cells)
    if sample.baskets:
        made = replace(made, owners=owners.cells, context=sample.baskets.context)
    if track.candidates:
        given = replace(read(track.candidates), scores=None).lists()
        rows.refuse(
            ~among(rows.values, given.users[given.lengths > 0]),
            f"has no candidates in {track.candidates}. Add them there, or remove the row.",
        )
        made = replace(made, candidates=given)
    if track.validation and sources.find(track.validation):
        truth = relevant(read(track.validation))
        return replace(made, validation=truth.lists()), truth
    return made, None


def _add_parts(sources: Sources, items: Catalogue, spec: PartsSpec, timezone: str) -> Catalogue:
    if sources.find(spec.file) is None:
        log.info("%s is absent: going on without it", spec.file)
        return items
    text = [spec.objectid, *spec.text]
    sheet = read_sheet(sources, spec.file, spec, [spec.id], text, spec.numbers)
    ids = items.spelling.read(sheet.ids(spec.id))
    return replace(items, entities=with_parts(items.entities, sheet, ids, spec, timezone))
