"""A track's files: the sample submission, the validation users' truth and given candidates."""

from dataclasses import dataclass, replace

import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.baskets import ComingBaskets
from shortlist.competition.reading.forms.long_lists import ordering_column, relevant, wide_form
from shortlist.competition.reading.ids import KnownIds, among
from shortlist.competition.reading.list_files import (
    ListFile,
    list_columns,
    named_columns,
    require_header,
    require_no_units,
)
from shortlist.competition.reading.request_files import Described
from shortlist.competition.reading.tables import Table, plain_name
from shortlist.competition.requests import RequestTable
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import Spec, TrackSpec
from shortlist.competition.track import Track

LISTS = "prediction"  # the usual name of a submission's second column


@dataclass(frozen=True)
class SampleSubmission:
    header: tuple[str, str]
    rows: Column  # (rows,) their ids
    users: Column  # (rows,) the user behind each
    baskets: ComingBaskets | None = None


def read_sample(sources: Sources, spec: Spec, track: TrackSpec) -> SampleSubmission:
    """Its lists are placeholders, and are not read. It may be one column of users."""
    table = sources.table(track.users, track, track.header or [spec.events.user])
    only_users = len(names := named_columns(table)) == 1
    header = (names[0], LISTS) if only_users else _columns(table, spec, track.header or ())
    rows = require_no_units(table.read(header[:1]).without_total(header[:1]).ids(header[0]))
    if len(rows) == 0:
        raise InputError(f"{table.name}: lists no users.")
    if only_users or list(map(plain_name, header)) == list(map(plain_name, track.header or ())):
        header = track.header or header
    if track.rows == "baskets":
        baskets = ComingBaskets.read(sources, spec.events, rows)
        return SampleSubmission(header, rows, baskets.owners, baskets)
    if track.targets:
        users, kinds = split_row_ids(rows.values, track.targets)
        endings = ", ".join(f"_{kind}" for kind in track.targets)
        naming = "If those are codes, give them names with events.kinds, and use the names here."
        rows.refuse(kinds < 0, f"ends in none of the track's targets: {endings}. {naming}")
        return SampleSubmission(header, rows, rows.with_values(users))
    return SampleSubmission(header, rows, rows)


def read_track(
    sources: Sources,
    spec: Spec,
    name: str,
    sample: SampleSubmission,
    users: KnownIds,
    listed: KnownIds,
    described: Described | None = None,
) -> tuple[Track, ListFile | None]:
    """The track, and the truth in its validation file. `listed` are its items or groups."""
    keys = spec.tracks[name]
    names_users = sample.rows is sample.users and spec.take != "rows"
    row_ids = users if names_users else KnownIds.exactly(sample.rows)

    def require_names(rows: Column, lists: str) -> None:
        """Columns with strange names were taken by position, and the names may be ids."""
        if plain_name(rows.name) != plain_name(spec.events.user):
            require_header(rows, lists, listed.ids.append(users.ids))

    def read_lists(file: str) -> ListFile:
        columns = keys.columns if len(keys.columns or ()) > 1 else None
        table = sources.table(file, keys.model_copy(update={"columns": columns}), sample.header)
        ordering = ordering_column(table)
        lists = ListFile.read(table, *_columns(table, spec, sample.header, ordering), printed=True)
        require_names(lists.users, lists.entries.name)
        return wide_form(lists, table, ordering).matched(row_ids, listed)

    require_names(sample.rows, sample.header[1])
    rows = row_ids.match(sample.rows)
    rows.refuse_repeats()
    if described:
        requests = described.requests(rows, users)
    else:
        target = split_row_ids(rows.cells, keys.targets)[1] if keys.targets else None
        requests = RequestTable(rows.cells, users.match(sample.users).cells, target=target)
    if sample.baskets:
        requests = replace(requests, numbers=sample.baskets.context, has_context=True)
    allowed = _one_list(sources, keys, listed)
    if keys.candidates and allowed is None:
        given = replace(read_lists(keys.candidates), scores=None).lists()
        problem = f"has no candidates in {keys.candidates}. Add them there, or remove the row."
        rows.refuse(~among(rows.values, given.users[given.lengths > 0]), problem)
        requests = replace(requests, candidates=given)
    track = Track(name, keys, sample.header, requests, allowed=allowed)
    if keys.validation and keys.validation in sources:
        truth = relevant(read_lists(keys.validation))
        return replace(track, validation=truth.lists()), truth
    return track, None


def _one_list(sources: Sources, keys: TrackSpec, listed: KnownIds) -> pd.Index | None:
    """The items in a file of candidates that has one column, and so holds for every row."""
    if keys.candidates is None:
        return None
    table = sources.table(keys.candidates, keys.model_copy(update={"columns": None}), [])
    if len(names := named_columns(table)) > 1:
        return None
    items = table.read(names).ids(names[0])
    require_header(items, "", listed.ids)
    return listed.match(items).values.sort_values()


def _columns(
    table: Table, spec: Spec, header: tuple[str, ...], ordering: str | None = None
) -> tuple[str, str]:
    users, lists = [*header[:1], spec.events.user], [*header[1:], LISTS, spec.events.item]
    advice = "Name the two columns in the track's `header`."
    return list_columns(table, users, lists, advice, ordering)
