"""Find the lists in a table of predictions or labels, whatever its layout and column names.

The result keeps its row numbers and any repeated user, so that `check` can point to them.
"""

from collections.abc import Iterator, Sequence

import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.reading.forms.long_lists import (
    CUT,
    RANKS,
    beside_ids,
    numbers_at,
    ordering_column,
)
from shortlist.competition.reading.frames import FrameTable
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.list_files import (
    ListFile,
    list_columns,
    named_columns,
    require_header,
)
from shortlist.competition.reading.list_tables import lists_in
from shortlist.competition.reading.tables import Batch, SourceTable, plain_name
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.submissions.laid_out import (
    ITEM_NAMES,
    LIST_NAMES,
    USER_NAMES,
    in_evident_layout,
    in_track_layout,
)
from shortlist.submissions.slots import known_ids
from shortlist.submissions.targets import by_target
from shortlist.submissions.ties import with_ties_broken

# `pd.read_csv` takes a cell that holds just one of these for a missing value.
READ_AS_MISSING = ["None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN"]
CHOOSE_COLUMN = "Choose one with --col or, for a column of scores, name it `score`."
NAME_COLUMNS = "Name a column of lists `prediction`, one of ids `item`, and one of scores `score`."


def parse_lists(
    table: SourceTable,
    competition: Competition | None = None,
    track: Track | None = None,
    *,
    ids: pd.Index | None = None,
    column: str | None = None,
    hints: Sequence[str] = (),
    of_pairs: bool = False,
    advice: str = NAME_COLUMNS,
) -> ListFile:
    """Try the track's layout, then any layout that is evident, then users beside their ids.

    `ids` are those that the lists may hold, by default the track's. They show whether a space is
    part of an id. `column` names the column of ids, and `hints` are names that it may have.
    With `of_pairs`, or on a track of pairs, numbers from 0 to 1 are probabilities and not ids.
    """
    users, own = USER_NAMES, list[str]()
    if competition and track:
        events, table = competition.spec.events, track.sample.in_layout(table)
        names = track.row_column(events.user), track.listed_column(events.item)
        own = [] if column else _own_columns(table, track, names)
        users = [track.layout.row_column, "row", *users, names[0]]
        hints = [track.layout.item_column, *hints]
        ids = known_ids(competition, track) if ids is None else ids
        of_pairs = of_pairs or track.metric.output == PAIRS
    if ids is not None:
        table = _with_lost_id(table, ids, own[1] if own else None)
    if own:
        table = _Columns(table, own, ["user", "item", *own[2:]])
    if track:
        table = by_target(table, track.spec.targets, USER_NAMES)
    file = None
    if not column:
        file = in_track_layout(table, track) if track else None
        file = file or in_evident_layout(table, track, of_pairs)
    file = file or parse_columns(table, users, column, hints, ids, advice)
    return track.with_data_ids(file) if track else file


def parse_columns(
    table: SourceTable,
    users: Sequence[str],
    column: str | None,
    hints: Sequence[str] = (),
    ids: pd.Index | None = None,
    advice: str = NAME_COLUMNS,
) -> ListFile:
    """From a column of users, which has one of the names in `users`, and a column of ids."""
    if (ordering := ordering_column(table)) == plain_name(column or ""):
        ordering = None
    likely = [*filter(None, [column]), *hints, *(ITEM_NAMES if ordering else []), *LIST_NAMES]
    file = lists_in(table, users, likely, ordering, ids, advice)
    require_header(file.users, file.entries.name, file.entries.values)
    has_ties = file.tied is not None and file.tied.any()
    if has_ties and ordering not in RANKS and "rank" in beside_ids(table, ordering):
        return with_ties_broken(file, numbers_at(table, "rank", file.entries.rows))
    return with_ties_broken(file)


def _own_columns(table: SourceTable, track: Track, ids: tuple[str, str]) -> list[str]:
    """The two `ids` and the score or rank, if the table names its ids as the training table does.

    Its other columns are then features, even if one is called `label` or `rating`.
    """
    ordering = [name for name in ("score", "rank") if name in table.header]
    layouts = track.layout, track.sample_of("validation").layout
    if not ordering or not {*ids} <= {*table.header} or any(one.heads(table) for one in layouts):
        return []
    return [*ids, *(ordering[-1:] if CUT in table.header else ordering)]


class _Columns(SourceTable):
    """Some columns of a table, under new names."""

    def __init__(self, table: SourceTable, names: list[str], header: list[str]) -> None:
        self.name, self.header, self.separator = table.name, header, table.separator
        self.table, self.positions = table, [table.header.index(name) for name in names]

    def batches(self, positions: list[int]) -> Iterator[Batch]:
        return self.table.batches([self.positions[at] for at in positions])


def _with_lost_id(table: SourceTable, ids: pd.Index, column: str | None) -> SourceTable:
    """Fill a frame's missing ids, if pandas reads just one of the `ids`, such as `None`, as NaN."""
    if not isinstance(table, FrameTable):
        return table
    if len(lost := ids[among(ids, text_index(READ_AS_MISSING))].unique()) != 1:
        return table
    others = beside_ids(table, ordering_column(table))
    if column is None and len(named_columns(table)) == 2 + len(others):
        _, column = list_columns(table, USER_NAMES, ITEM_NAMES + LIST_NAMES, NAME_COLUMNS, others)
    return table.filled(column, lost[0]) if column else table
