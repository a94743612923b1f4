"""Write a submission in its track's layout, a block of rows at a time."""

from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.atomic import atomic
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track


def write_submission(path: Path, track: Track, lists: IdLists, split: Split = "test") -> None:
    """Write the lists' scores if the sample has a row for each pair, and otherwise their order."""
    layout = track.layout_of(split)
    if layout.of_pairs and split == "test":
        assert track.candidates is not None
        lists = lists.on_pairs(track.candidates, missing=0)
    elif split == "test" and track.lengths is not None:
        lists = _with_lengths(lists.reindex(track.rows), track.lengths, track)
    write_file(path, layout, track.spelling.written(lists))


def _with_lengths(lists: IdLists, lengths: Ints, track: Track) -> IdLists:
    """Each list cut to the sample's length, or completed with the request's other candidates.

    A list can be short because a user's table omits candidates, or ranking stopped at 1,000. The
    missing ones follow in order of id, as their order in the organisers' file may leak the labels.
    """
    given = track.candidates
    if given is not None and (lists.lengths < lengths).any():
        given = given.reindex(track.rows).distinct()
        parts = [lists, given.keep(lists.find(given) < 0), *filter(None, [track.shown_twice])]
        ids = lists.ids.append(given.ids).unique().sort_values()
        rows = np.concatenate([part.rows for part in parts])
        codes = np.concatenate([ids.get_indexer(part.ids)[part.codes] for part in parts])
        turn = np.repeat(np.arange(len(parts)), [len(part.codes) for part in parts])
        order = np.lexsort((np.where(turn > 0, codes, 0), turn, rows))
        counts = np.bincount(rows, minlength=len(lengths))
        lists = IdLists.from_lengths(track.rows, counts, codes[order], ids)
    return lists.keep(lists.slots < lengths[lists.rows])


def write_file(path: Path, layout: Layout, lists: IdLists) -> None:
    with atomic(path) as file:
        file.write(_lines([text_index([name]) for name in layout.header]))
        for columns in layout.blocks(lists):
            file.write(_lines(columns))


def _lines(columns: list[pd.Index]) -> bytes:
    lines = reduce(lambda left, right: left + "," + right, map(_quoted, columns))
    return "".join((lines + "\n").tolist()).encode()


def _quoted(cells: pd.Index) -> pd.Index:
    cells = text_index(cells)
    special = cells.str.contains('[",\r\n]')
    if not special.any():
        return cells
    return cells.where(~special, '"' + cells.str.replace('"', '""') + '"')
