"""A track's files: the sample submission, the validation users' truth and given candidates."""

from dataclasses import dataclass

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dialect import plain
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.baskets import Baskets
from shortlist.competition.reading.forms.long_lists import gathered, ordering_column
from shortlist.competition.reading.list_files import ListFile, list_columns, named_columns
from shortlist.competition.reading.tables import Table
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import Spec, TrackSpec

ADVICE = "Name the two columns in the track's `header`."
LISTS = "prediction"  # the usual name of a submission's second column


@dataclass(frozen=True)
class Sample:
    header: tuple[str, str]
    rows: Column  # (rows,) their ids
    users: Column  # (rows,) the user behind each
    baskets: Baskets | None = None


def read_sample(sources: Sources, spec: Spec, track: TrackSpec) -> Sample:
    """Its lists are placeholders, and are not read. It may be one column of users."""
    table = sources.table(track.users, track, track.header or [spec.events.user])
    if alone := len(names := named_columns(table)) == 1:
        header = names[0], LISTS
    else:
        header = _columns(table, spec, track.header)
    rows = table.read(header[:1]).without_total(header[:1]).ids(header[0])
    if len(rows) == 0:
        raise InputError(f"{table.name}: lists no users.")
    if track.header and (alone or list(map(plain, header)) == list(map(plain, track.header))):
        header = track.header
    if track.rows == "baskets":
        baskets = Baskets.read(sources, spec.events, rows)
        return Sample(header, rows, baskets.owners, baskets)
    if track.targets:
        users, kinds = split_row_ids(rows.values, track.targets)
        endings = ", ".join(f"_{kind}" for kind in track.targets)
        rows.refuse(kinds < 0, f"ends in none of the track's targets: {endings}.")
        return Sample(header, rows, rows.respell(users))
    return Sample(header, rows, rows)


def read_lists(
    sources: Sources, spec: Spec, track: TrackSpec, file: str, header: tuple[str, str]
) -> ListFile:
    """A truth or candidates: a list in each row, or a row for each id."""
    layout = (
        track if len(track.columns or header) > 1 else track.model_copy(update={"columns": None})
    )
    table = sources.table(file, layout, header)
    ordering = ordering_column(table)
    lists = ListFile.read(table, *_columns(table, spec, header, ordering), printed=True)
    return gathered(lists, table, ordering)


def _columns(
    table: Table, spec: Spec, header: tuple[str, ...] | None, other: str | None = None
) -> tuple[str, str]:
    header = header or ()
    users, lists = [*header[:1], spec.events.user], [*header[1:], LISTS, spec.events.item]
    return list_columns(table, users, lists, ADVICE, other)
