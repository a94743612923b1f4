"""The columns of requests and of candidates, from whichever table, in a form that can be compared.

A category is compared by its tokens, so `a|b` has both `a` and `b`, and the number 7 is the label
`007`. Each column is a function, and is read only when it is called.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.entities import Category, Entities
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.reading.ids import locate
from shortlist.competition.requests import Requests
from shortlist.competition.side_tables import selection
from shortlist.competition.table import Events
from shortlist.competition.text import arrow, text_index

Cells: TypeAlias = Floats | Category
Readers: TypeAlias = dict[str, Callable[[], Cells]]

USER, ITEM = "user", "item"
# Tokens are hashed to this many columns, so that no vocabulary has to be fitted.
HASHES = 2**20
BETWEEN_TOKENS = r"""[\s|;,\[\]'"\x00]+"""


def of_requests(history: History, requests: Requests, item_ids: Iterable[str] = ()) -> Readers:
    """(requests,) their own columns and their users'.

    Each column of `item_ids` holds an item's id, and brings that item's columns with it.
    """
    ids, users = history.users.ids, requests.users
    if requests.user_id is not None:
        ids, users = requests.user_id, np.arange(len(requests))
    columns = {USER: partial(_one_each, ids, users)} | _of(history.users, USER, requests.users)
    if requests.time is not None:
        columns["time"] = requests.time.copy
    columns |= {name: column.copy for name, column in requests.numbers.items()}
    columns |= {name: partial(_as_written, history, requests, name) for name in requests.categories}
    for name in item_ids:
        columns |= _of(history.items, name, items_named(columns[name](), history.items))
    return columns


def of_candidates(history: History, items: Ints, shown: Events | None = None) -> Readers:
    """(candidates,) their items' columns, and those of the impressions that they are `shown` in."""
    columns = {ITEM: partial(_one_each, history.items.ids, items)} | _of(history.items, ITEM, items)
    if shown is None:
        return columns
    columns |= {f"shown_{name}": column.copy for name, column in shown.numbers.items()}
    return columns | {
        f"shown_{name}": partial(_one_each, history.event_values[name], codes)
        for name, codes in shown.categories.items()
    }


def is_bare(columns: Readers) -> bool:
    """Whether there are only the columns that every request or candidate has."""
    return columns.keys() <= {USER, ITEM, "time", f"{USER}_created", f"{ITEM}_created"}


def noise(history: History) -> set[str]:
    """`history.noise`, by the names that the columns have here."""
    of_events = (prefix + name for name in history.noise.events for prefix in ("", "shown_"))
    return {*of_events, *(f"{USER}_{name}" for name in history.noise.users)} - {USER, ITEM}


def tokens(cells: Cells) -> sparse.csr_array:
    """(rows, HASHES) ones."""
    category = _as_category(cells)
    used, places = np.unique(category.members.indices, return_inverse=True)
    words = pc.split_pattern_regex(pc.utf8_lower(arrow(category.values[used])), BETWEEN_TOKENS)
    plain = pc.replace_substring_regex(words.flatten(), r"^0*(\d+)(\.0)?$", r"\1")
    filled = pc.not_equal(plain, "").to_numpy(zero_copy_only=False)
    value = pc.list_parent_indices(words).to_numpy()[filled]
    hashes = (id_hashes(text_index(plain)[filled]) % np.uint64(HASHES)).astype(np.int32)
    # A product takes time for each of its columns, so it has only those of these tokens.
    hashes, token = np.unique(hashes, return_inverse=True)
    ones = np.ones(len(value), np.float32)
    by_value = sparse.csr_array((ones, (value, token)), (len(used), len(hashes)))
    members = category.members
    members = sparse.csr_array(
        (members.data, places, members.indptr), (members.shape[0], len(used))
    )
    held = (members @ by_value).sign().sorted_indices()
    return sparse.csr_array((held.data, hashes[held.indices], held.indptr), (held.shape[0], HASHES))


def items_named(cells: Cells, items: Entities) -> Ints:
    """(rows,) the item whose id each cell holds, or -1."""
    category = _as_category(cells)
    rows, values = category.members.nonzero()
    found = np.full(category.members.shape[0], -1)
    used, places = np.unique(values, return_inverse=True)
    found[rows] = locate(category.values[used], items.ids)[places]
    return found


def _of(table: Entities, prefix: str, rows: Ints) -> Readers:
    """The columns of users or items. A row of -1 is blank."""

    def numbers(column: Floats) -> Floats:
        return np.where(rows < 0, np.nan, column[rows])

    def labels(category: Category) -> Category:
        return Category(category.values, selection(rows, len(table.ids)) @ category.members)

    every = {"created": table.created} | table.dates | table.numbers
    columns: Readers = {name: partial(numbers, column) for name, column in every.items()}
    columns |= {name: partial(labels, category) for name, category in table.categories.items()}
    return {f"{prefix}_{name}": column for name, column in columns.items()}


def _as_written(history: History, requests: Requests, name: str) -> Category:
    values, codes = history.event_values[name], requests.categories[name]
    if (new := requests.new_values.get(name)) is None:
        return _one_each(values, codes)
    places = np.where(codes < 0, len(values) + np.arange(len(codes)), codes)
    return _one_each(values.append(new), places)


def _one_each(values: pd.Index, codes: Ints) -> Category:
    """A code of -1 is a missing value."""
    return Category(values, selection(codes, len(values)))


def _as_category(cells: Cells) -> Category:
    """A whole number is its digits, and any other is missing."""
    if isinstance(cells, Category):
        return cells
    codes, distinct = pd.factorize(np.where(cells % 1 == 0, cells, np.nan))
    return _one_each(text_index(distinct.clip(-(2**62), 2**62).astype(np.int64)), codes)
