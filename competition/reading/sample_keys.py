"""Find how a sample submission's rows are tied to the test's, where it doesn't name them."""

import numpy as np
import pandas as pd

from shortlist.competition.layouts.rank_columns import numbered
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.long_lists import RANKS, SCORES
from shortlist.competition.reading.ids import KnownIds, among
from shortlist.competition.reading.list_cells import ANY_LIST
from shortlist.competition.reading.request_files import TestFile
from shortlist.competition.reading.row_keys import RowKey, joined
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.spec import Spec
from shortlist.competition.table_specs import ROW

NO_ID = rf"{ANY_LIST}|.+ .+|-?\d*\.\d*[1-9]\d*"  # a list or a fraction


def find_row_key(
    sources: Sources, spec: Spec, test: TestFile, sample: SourceTable, names: list[str]
) -> tuple[RowKey | None, list[str]]:
    """The key, if the sample's columns `names` need one, and those that repeat the test's."""
    if spec.holdout is None or (file := spec.holdout.test) is None:
        return None, []
    events, requests = spec.events, test.requests
    request = (spec.holdout.id or events.user).replace(ROW, "row")
    by_plain_name = {plain_name(name): name for name in names}
    own_request, own_item = (by_plain_name.get(plain_name(n)) for n in (request, events.item))
    if own_request and len(names) <= 2:
        return None, []
    items = test.shown.items if test.shown and not own_item else None
    if not own_request and _only_answers(sample, names, requests):
        distinct = requests.values[pd.unique(requests.codes)]
        if items and len(names) == 1 and len(sample.read(names)) > len(distinct):
            return RowKey(requests.file, {request: requests.cells, events.item: items.cells}), []
        return RowKey(requests.file, {request: distinct}), []

    table = sources.table(file, events, [request, events.user, *names])
    answers = {plain_name(n) for n in (events.item, events.label, *RANKS, *SCORES) if n}
    shared = [n for n in names if plain_name(n) not in answers and table.position(n) is not None]
    if not {*shared} - {own_request}:
        return None, []
    sheet, head = table.read(shared), sample.head(names)
    shared = [name for name in shared if name == own_request or _overlap(head[name], sheet[name])]
    others = [name for name in shared if name != own_request]
    if not others or shared == names:  # The test's own file has no column to fill in.
        return None, []
    sheet = sheet.take(np.searchsorted(sheet.rows, requests.rows).clip(max=len(sheet) - 1))
    keys = joined([sheet[name] for name in shared])
    firsts = np.unique(keys.codes, return_index=True)[1]
    added = {}
    if not own_request:
        problem = f"is in several requests, which {sample.name} can't tell apart. Check holdout.id."
        keys.refuse_cells(requests.codes != requests.codes[firsts][keys.codes], problem)
        added[request] = requests.cells[firsts]
    if items and len(firsts) == len(keys) > len(requests.values):
        added[events.item] = items.cells[firsts]
    return RowKey(requests.file, added, tuple(shared), keys.values) if added else None, others


def _only_answers(sample: SourceTable, names: list[str], requests: Column) -> bool:
    """Whether no column can hold ids: they are numbered ranks, or one column of placeholders."""
    if len(names) > 1:
        return numbered(names) is not None
    cells = sample.head(names)[names[0]]
    unlike_ids = cells.matches(NO_ID).any() and not among(cells.values, requests.values).any()
    return bool(unlike_ids or 2 * len(cells.values) <= len(cells))


def _overlap(ours: Column, theirs: Column) -> bool:
    """A column of answers may have a namesake in the test's file, which is empty or unlike it."""
    ours = KnownIds.exactly(theirs).match(ours)
    return bool(among(ours.values[ours.values != ""], theirs.values).any())
