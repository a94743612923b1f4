"""Parse predictions that are in a submission layout: their track's, or one that is evident."""

from dataclasses import replace

import numpy as np

from shortlist.competition.arrays import Bools
from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import Clues, Layout
from shortlist.competition.layouts.pairs import CROSSES, THE_CANDIDATE, PairRows
from shortlist.competition.layouts.rank_columns import RankColumns
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.layouts.spelling import unpadded
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.reading.forms.long_lists import ordering_column, relevant
from shortlist.competition.reading.ids import locate
from shortlist.competition.reading.list_files import (
    ListFile,
    named_columns,
)
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.submissions.ties import with_ties_broken

# In any case and spacing.
USER_NAMES = ["user id", "customer id", "user", "customer", "session type", "session", "order id"]
LIST_NAMES = ["prediction", "items", "item list", "labels", "products"]
ITEM_NAMES = ["item id", "item", "product id", "article id", "aid"]


def in_layout(layout: Layout, table: SourceTable, track: Track | None) -> ListFile:
    """Where a row stands for its request's only candidate, the `track` supplies that item's id."""
    file = with_ties_broken(layout.read(table))
    if track is None or not _has_one_candidate(file) or (lists := track.candidates) is None:
        return file
    rows = locate(unpadded(file.users, track.spelling.rows).cells, lists.users)
    ids = track.spelling.written(lists).ids.insert(len(lists.ids), THE_CANDIDATE)
    entries = replace(file.entries, codes=np.append(lists.codes, len(lists.ids))[rows], values=ids)
    return replace(file, entries=entries.take(np.arange(len(entries))))


def in_track_layout(table: SourceTable, track: Track) -> ListFile | None:
    """None unless the table is laid out as the track's submissions or validation files are."""
    for layout in track.layout, track.sample_of("validation").layout:
        if layout.holds(table):
            file = in_layout(layout, table, track)
            return _as_lists(file) if layout.of_pairs and track.metric.output != PAIRS else file
    return None


def _as_lists(file: ListFile) -> ListFile:
    """Undo how lists are written as pairs: 1 or 1 / rank for a listed item, and 0 for the rest."""
    listed = relevant(file)
    assert file.scores is not None
    scores = file.scores[file.scores > 0]
    slots = listed.lists().slots
    return listed if (scores == 1).all() or np.allclose(scores, 1 / (1 + slots)) else file


def in_evident_layout(table: SourceTable, track: Track | None, of_pairs: bool) -> ListFile | None:
    """None unless the table plainly has a row for each pair, a column for each rank, or ids that
    end in a rank.
    """
    if len(named_columns(table)) < 2 or ordering_column(table):
        return None
    clues = Clues(table, USER_NAMES, [*ITEM_NAMES, *LIST_NAMES], of_pairs)
    if len(clues.head) == 0:
        return None
    pairs = PairRows.guess(clues)
    if pairs and (of_pairs or pairs.joiner in CROSSES or plain_name(pairs.value) == "target"):
        return in_layout(pairs, table, track)
    rows = RankRows.guess(clues)
    sample = RankRows.learn(clues) if rows and rows.joiner else RankColumns.learn(clues)
    if sample is None or (isinstance(sample.layout, RankRows) and not sample.layout.joiner):
        return None
    return in_layout(sample.layout, table, track)


def _has_one_candidate(file: ListFile) -> bool:
    return file.entries.values[:2].tolist() == [THE_CANDIDATE]


def with_matching_candidates(first: ListFile, second: ListFile) -> tuple[ListFile, ListFile]:
    """If one file has a bare number for each row, drop the item ids from the other too."""
    if _has_one_candidate(first) == _has_one_candidate(second):
        return first, second
    return _as_one_candidate(first), _as_one_candidate(second)


def _as_one_candidate(file: ListFile) -> ListFile:
    problem = "has several items, but one number in the other file. Name the data with --data."
    file.users.refuse_cells(file.lengths > 1, problem)
    only = text_index([THE_CANDIDATE] * len(file.entries.values))
    return replace(file, entries=file.entries.with_values(only))


def on_asked_pairs(name: object, lists: IdLists, asked: IdLists) -> IdLists:
    """Just the pairs that are asked, as a score could gain from lacking some or adding others."""
    if lists.scores is None:
        return lists  # which the scorer refuses
    if (missing := lists.find(asked) < 0).any():
        raise InputError(f"{name}: {lacking_pairs(asked, missing)}")
    return lists.on_pairs(asked)


def lacking_pairs(asked: IdLists, missing: Bools) -> str:
    at = int(missing.argmax())
    return (
        f"{missing.sum():,} of {len(missing):,} pairs are missing, such as "
        f"{asked.users[asked.rows[at]]!r} with {asked.ids[asked.codes[at]]!r}."
    )
