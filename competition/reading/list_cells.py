"""Cells that hold a list: split by a separator, marked, or as Python and numpy print one."""

import ast
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from shortlist.competition.arrays import Ints
from shortlist.competition.reading.columns import LIST_MARK, Column
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.numbers import MISSING
from shortlist.competition.text import arrow, fullmatch, text_index

OPENING = r"""\s*(['"\d(\[{-]|np\.)"""
PRINTED = rf"(?s)\[[^\[\]]*\]|\[{OPENING}.*\]|array\(\[.*\)|\(({OPENING}.*,.*)?\)|\{{{OPENING}.*\}}"
ANY_LIST = f"{PRINTED}|{LIST_MARK}.*"
UNCLOSED = rf"\[[^\]]*|[^\[{LIST_MARK}]*\]"
VALUES_TRIED = 100
BRACKETS = re.compile(r"^(array\()?.|\](,\s*dtype=.*)?\)$|.$", re.DOTALL)
ENTRY = re.compile(
    r"""[\s,]*(?:np\.\w+\()?"""
    r"""(?:[bu]?(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"""|(?:None|nan|NaN|null|<NA>)"""
    r"""|(?P<whole>-?\d+)(?:\.0*|L)?"""
    r"""|(?P<bare>-?\d[\d.e+-]*|[^\s,'"()\[\]{}:.][^,()\[\]{}]*))"""
    r"""\)?(?:[\s,]+|$)"""
)
NOT_IDS = (
    "is a printed list that is cut short or holds more than ids. Write every id, and only ids."
)
THOUSANDS = r"[1-9]\d{0,2}(,\d{3}){1,3}"

# From cells to their entries, and how many each has.
Splitter = Callable[[Column], tuple[Column, Ints]]


def holds_lists(values: pd.Index) -> bool:
    """Whether most of a column's values are lists, although no separator was declared."""
    filled = values[:VALUES_TRIED][~fullmatch(values[:VALUES_TRIED], MISSING)]
    return bool(2 * fullmatch(filled, ANY_LIST).sum() > len(filled))


def split_column(column: Column, separator: str | None) -> tuple[Column, Ints]:
    """As `split_lists`. Among printed lists, a word such as `nan` is an empty one."""
    if separator is None:
        column.refuse(column.matches(UNCLOSED), NOT_IDS)
        column = column.with_values(column.values.where(~column.matches(MISSING), ""))
    return split_lists(column, separator)


def split_lists(column: Column, separator: str | None, printed: bool = True) -> tuple[Column, Ints]:
    """The entries that aren't blank, and (cells,) how many each cell has.

    With `printed`, a cell such as `[10, 20]` is the list that it shows.
    """
    text = arrow(column.values)
    if printed and (is_printed := column.matches(PRINTED)).any():
        marked = text_index([_marked(cell, separator) for cell in column.values[is_printed]])
        text = pc.replace_with_mask(text, is_printed, arrow(marked))
        column.refuse(np.asarray(text.is_null()), NOT_IDS)
    is_marked = pc.starts_with(text, LIST_MARK)
    if separator == " " and not is_marked.true_count:
        lists = pc.ascii_split_whitespace(text)
    else:
        all_marked = pc.replace_substring(text, separator or LIST_MARK, LIST_MARK)
        lists = pc.split_pattern(pc.if_else(is_marked, text, all_marked), LIST_MARK)
    lists = lists.take(column.codes)
    owners = pc.list_parent_indices(lists).to_numpy()
    cells = lists.flatten().dictionary_encode()
    entries = Column.of(column.file, column.name, column.rows[owners], cells)
    filled = ~entries.blank
    return entries.take(filled), np.bincount(owners[filled], minlength=len(column))


def in_any_style(known: pd.Index | None) -> Splitter:
    """For lists that are printed, or split by spaces or commas. A `known` id is never split."""
    ids = text_index() if known is None else known
    whole = ids[ids.str.contains("[ ,]")]

    def split(cells: Column) -> tuple[Column, Ints]:
        if (is_id := among(cells.values, whole)).any():
            cells = cells.with_values(cells.values.where(~is_id, LIST_MARK + cells.values))
        return split_lists(cells, "," if _by_commas(cells, ids) else " ")

    return split


def _by_commas(cells: Column, known: pd.Index) -> bool:
    """Whether its commas stand between ids, and not inside an id or a number such as `12,340`."""
    listed = cells.values[cells.values.str.contains(",", regex=False)]
    if len(listed := listed[~fullmatch(listed, ANY_LIST)]) == 0:
        return False
    numbers = fullmatch(listed, THOUSANDS).all()
    if numbers and among(listed.str.replace(",", ""), known).any():
        return False
    spaced = (cells.matches("(?s).*[^, ] +[^, ].*") & ~cells.matches(ANY_LIST))[cells.codes]
    commas = among(cells.values, listed)[cells.codes]
    if not among(listed.str.replace(" *,.*", "", regex=True), known).any():
        return not numbers and (commas & ~spaced).sum() > spaced.sum()
    if commas.sum() < (spaced & ~commas).sum():
        cells.refuse_cells(
            commas, "is split by commas, where most lists are by spaces. Correct it."
        )
    return True


def _marked(printed: str, separator: str | None) -> str | None:
    """A printed list with LIST_MARK before each entry, or None if it holds anything but ids."""
    inside, at, entries = BRACKETS.sub("", printed).strip(), 0, []
    while at < len(inside):
        if (entry := ENTRY.match(inside, at)) is None:
            return None
        if quoted := entry["quoted"]:
            try:
                text = ast.literal_eval(quoted) if "\\" in quoted else quoted[1:-1]
                entries.append(text.encode().decode())
            except (SyntaxError, ValueError):  # an escape that stands for no character
                return None
        else:
            entries += (entry["whole"] or entry["bare"] or "").split(separator or LIST_MARK)
        at = entry.end()
    return LIST_MARK + LIST_MARK.join(entries)
