"""Cells that hold a list: split by a separator, typed, or as Python and numpy print one."""

import ast
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.competition.arrays import Ints
from shortlist.competition.text import fullmatch

# Stands before each entry of a typed list that has become text.
TYPED = "\0"
OPENING = r"""\s*(['"\d(\[{-]|np\.)"""
PRINTED = rf"(?s)\[[^\[\]]*\]|\[{OPENING}.*\]|array\(\[.*\)|\(({OPENING}.*,.*)?\)|\{{{OPENING}.*\}}"
WRAPPING = re.compile(r"^(array\()?.|\](,\s*dtype=.*)?\)$|.$", re.DOTALL)
ENTRY = re.compile(
    r"""[\s,]*(?:np\.\w+\()?"""
    r"""(?:b?(?P<quoted>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"""|(?:None|nan|NaN|null|<NA>)"""
    r"""|(?P<whole>-?\d+)(?:\.0*)?"""
    r"""|(?P<bare>-?\d[\d.e+-]*|[^\s,'"()\[\]{}:.][^,()\[\]{}]*))"""
    r"""\)?(?:[\s,]+|$)"""
)


@dataclass(frozen=True)
class ListError(Exception):
    cell: int
    problem: str = (
        "is a printed list that is cut short or holds more than ids. Write every id, and only ids."
    )


def holds_lists(values: pd.Index) -> bool:
    """Whether a column's cells are lists, although no separator was declared."""
    return bool(fullmatch(values[:100], f"|{PRINTED}|{TYPED}.*").all() and (values != "").any())


def split_lists(
    cells: pa.Array, separator: str | None, printed: bool = True
) -> tuple[pa.DictionaryArray, Ints]:
    """The entries that aren't blank, and (cells,) how many each cell has."""
    if printed and pc.match_substring_regex(cells, r"^\s*([\[({]|array\()").true_count:
        cells = _typed(pc.utf8_trim_whitespace(cells), separator)
    if separator is None or pc.starts_with(cells, TYPED).true_count:
        plain = pc.replace_substring(cells, separator or TYPED, TYPED)
        lists = pc.split_pattern(pc.if_else(pc.starts_with(cells, TYPED), cells, plain), TYPED)
    elif separator == " ":
        lists = pc.ascii_split_whitespace(cells)
    else:
        lists = pc.split_pattern(cells, separator)
    entries, lengths = lists.flatten().dictionary_encode(), lists.value_lengths().to_numpy()
    blank = pc.equal(pc.utf8_trim_whitespace(entries.dictionary), "")
    if not blank.true_count:
        return entries, lengths
    kept = pc.invert(blank).take(entries.indices)
    lengths = np.bincount(pc.list_parent_indices(lists).filter(kept), minlength=len(cells))
    return lists.flatten().filter(kept).dictionary_encode(), lengths


def _typed(cells: pa.Array, separator: str | None) -> pa.Array:
    """With each printed list written as a typed one is."""
    text = cells.to_pylist()
    for cell in np.flatnonzero(pc.match_substring_regex(cells, f"^(?:{PRINTED})$")):
        inside, at, entries = WRAPPING.sub("", text[cell]).strip(), 0, []
        while at < len(inside):
            if (entry := ENTRY.match(inside, at)) is None:
                raise ListError(int(cell))
            if quoted := entry["quoted"]:
                entries.append(ast.literal_eval(quoted) if "\\" in quoted else quoted[1:-1])
            else:
                entries += (entry["whole"] or entry["bare"] or "").split(separator or TYPED)
            at = entry.end()
        text[cell] = TYPED + TYPED.join(entries)
    return pa.array(text, pa.large_string())
