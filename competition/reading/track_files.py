"""A track's two files: the sample submission, and the validation users' truth."""

from dataclasses import dataclass

from shortlist.competition.errors import InputError
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.dialect import plain
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import require_ids
from shortlist.competition.reading.list_files import ListFile, list_columns
from shortlist.competition.reading.tables import Table, open_table
from shortlist.competition.spec import Spec, TrackSpec

ADVICE = "Name the two columns in the track's `header`."


@dataclass(frozen=True)
class Sample:
    header: tuple[str, str]
    users: Column


def read_sample(sources: Sources, spec: Spec, track: TrackSpec) -> Sample:
    """Its lists are placeholders, and are not read."""
    if (source := sources.find(track.users)) is None:
        raise sources.missing(track.users)
    table = open_table(source, track, track.header or [spec.events.user])
    header = _columns(table, spec, track.header)
    users = require_ids(table.read(header[:1])[header[0]])
    if len(users) == 0:
        raise InputError(f"{table.name}: lists no users.")
    if track.header and list(map(plain, header)) == list(map(plain, track.header)):
        header = track.header
    return Sample(header, users)


def read_truth(
    sources: Sources, spec: Spec, track: TrackSpec, header: tuple[str, str]
) -> ListFile | None:
    if track.validation is None or (source := sources.find(track.validation)) is None:
        return None
    table = open_table(source, track, header)
    return ListFile.read(table, *_columns(table, spec, header))


def read_candidates(
    sources: Sources, spec: Spec, track: TrackSpec, header: tuple[str, str]
) -> ListFile | None:
    if track.candidates is None:
        return None
    if (source := sources.find(track.candidates)) is None:
        raise sources.missing(track.candidates)
    table = open_table(source, track, header)
    return ListFile.read(table, *_columns(table, spec, header))


def _columns(table: Table, spec: Spec, header: tuple[str, ...] | None) -> tuple[str, str]:
    header = header or ()
    users, lists = [*header[:1], spec.events.user], [*header[1:], "prediction", spec.events.item]
    return list_columns(table, users, lists, ADVICE)
