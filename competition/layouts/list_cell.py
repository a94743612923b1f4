"""A row for each request, with its list in one cell: `1 2`, `1,2` or `[1, 2]`."""

import re
from dataclasses import dataclass
from typing import Self

import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.layouts.layout import Clues, Layout, LearnedSample, Lines
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import LIST_MARK, Column
from shortlist.competition.reading.list_cells import PRINTED, split_lists
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.reading.tables import SourceTable
from shortlist.competition.text import arrow, fullmatch, join_lists, text_index

SPACE = "\\s\u00a0\u3000"
BRACKETED = r"(?s)\[.*\]"
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


@dataclass(frozen=True)
class Spaces(Layout):
    name = "spaces"

    separator: str = " "

    @classmethod
    def learn(cls, clues: Clues) -> LearnedSample | None:
        if len(clues.others) != 1:
            return None
        lists = clues.head[clues.others[0]]
        # A typed table's own lists show nothing of how they are to be written.
        text = lists.values[~lists.matches(f"(?s)|{LIST_MARK}.*")]
        if (layout := cls._shown_by(text, (clues.row, lists.name), clues.named)) is None:
            return None
        return LearnedSample(layout, clues.sheet().ids(clues.row), layout._split(lists)[0].values)

    @classmethod
    def _shown_by(cls, cells: pd.Index, header: tuple[str, str], named: bool) -> Self | None:
        return None if fullmatch(cells, PRINTED).any() else cls(header)

    @classmethod
    def plain(cls, header: tuple[str, ...], k: int | None) -> Self | None:
        return cls(header) if len(header) == 2 else None

    def cells(self, lists: IdLists, lines: Lines) -> dict[str, pd.Index]:
        lists = lists.take(lines.requests)
        return {self.row_column: lists.users, self.item_column: self._text(lists)}

    def _text(self, lists: IdLists) -> pd.Index:
        return self._joined(lists, lists.ids)

    def _joined(self, lists: IdLists, ids: pd.Index) -> pd.Index:
        return join_lists(lists.offsets, arrow(ids).take(lists.codes), self.separator)

    def read(self, table: SourceTable) -> ListFile:
        return ListFile.read(table, self.row_column, self.item_column, self._split)

    def _split(self, cells: Column) -> tuple[Column, Ints]:
        return split_lists(cells, self.separator.strip() or " ", printed=False)

    def holds(self, table: SourceTable) -> bool:
        """Never, as the general reader takes lists in a cell in any style."""
        return False

    @property
    def reserved(self) -> str | None:
        return f"[{SPACE}]"

    def __str__(self) -> str:
        example = self._text(IdLists.from_dict({"": "1 2"}))[0]
        return f"a list for each user, written as `{example}`"


@dataclass(frozen=True)
class _Punctuated(Spaces):
    """Every cell must be punctuated as the sample's are."""

    def faults(self, table: SourceTable) -> list[str]:
        for sheet in table.sheets([self.row_column, self.item_column]):
            cells = sheet[self.item_column]
            odd = ~(self._follows(cells) | cells.matches(f"(?s){LIST_MARK}.*"))
            if odd.any():
                return cells.tally(odd[cells.codes], f"differs from the sample, which has {self}.")
        return []

    def holds(self, table: SourceTable) -> bool:
        if not self.heads(table):
            return False
        cells = table.head(self.header)[self.item_column]
        return bool(self._follows(cells).all() and cells.values.str.contains("[,;|[]").any())

    def _follows(self, cells: Column) -> Bools:
        """(values,) whether each is punctuated as the sample is."""
        mark = re.escape(self.separator.strip())
        one = rf"[^\s{mark}](?:[^{mark}]*[^\s{mark}])?"
        lists = cells.matches(f"(?:{one}(?:{_pattern(self.separator)}{one})*)?")
        return lists & ~cells.matches(PRINTED)


@dataclass(frozen=True)
class Commas(_Punctuated):
    """Or semicolons, or bars, if the sample has those."""

    name = "commas"

    separator: str = ","

    @classmethod
    def _shown_by(cls, cells: pd.Index, header: tuple[str, str], named: bool) -> Self | None:
        if fullmatch(cells, PRINTED).any():
            return None
        for mark in ",;|":
            marked = cells[cells.str.contains(mark, regex=False)]
            # Where most lists lack the mark but have spaces, it is a part of some id.
            if len(marked) and 2 * len(marked) >= cells.str.contains(f"[ {mark}]").sum():
                return cls(header, re.findall(f" ?[{mark}] ?", marked[0])[0])
        return cls(header) if named else None

    @property
    def reserved(self) -> str | None:
        return f"[{self.separator.strip()}]"


@dataclass(frozen=True)
class Brackets(_Punctuated):
    name = "brackets"

    separator: str = ", "
    quote: str | None = None  # if no sample shows it, all but numbers get single quotes
    longs: bool = False  # whether the sample has Python 2's `L` after its numbers

    @classmethod
    def _shown_by(cls, cells: pd.Index, header: tuple[str, str], named: bool) -> Self | None:
        if len(cells) == 0 or not fullmatch(cells, BRACKETED).all():
            return cls(header) if named and not cells.str.contains("[ ,;|]").any() else None
        inside = [text for cell in cells if (text := cell[1:-1].strip())]
        if not inside:
            return cls(header)
        quote = found[1] if (found := re.match("""u?(['"])""", inside[0])) else ""
        bare = [re.sub(QUOTED, "0", text) for text in inside]
        if any(re.search(r"[\[\](){}]", text) for text in bare):
            return None
        commas = (mark for text in bare for mark in re.findall(" ?, ?", text))
        separator = next(commas, " " if any(" " in text for text in bare) else cls.separator)
        return cls(header, separator, quote, all(re.match(r"\d+L\b", text) for text in bare))

    def _text(self, lists: IdLists) -> pd.Index:
        ids, quote = text_index(lists.ids), "'" if self.quote is None else self.quote
        if quote:
            escaped = ids.str.replace("\\", "\\\\").str.replace(quote, f"\\{quote}")
            bare = fullmatch(ids, r"0|[1-9]\d*") & (self.quote is None)
            ids = ids.where(bare, quote + escaped + quote)
        return "[" + self._joined(lists, ids) + "]"

    def _split(self, cells: Column) -> tuple[Column, Ints]:
        """Arrow takes apart the cells without escapes, which Python would do one by one."""
        quote = self.quote or ""
        one = f"{quote}[^{quote}\\\\]+{quote}" if quote else f"[^{self._marks}]+"
        simple = cells.matches(rf"\[{one}(?:{_pattern(self.separator)}{one})*\]")
        inside = cells.values.str.slice(1 + len(quote), -1 - len(quote))
        marked = LIST_MARK + inside.str.replace(quote + self.separator + quote, LIST_MARK)
        if self.longs:
            marked = marked.str.replace(r"(\d)L\b", r"\1", regex=True)
        return split_lists(cells.with_values(cells.values.where(~simple, marked)), " ")

    def _follows(self, cells: Column) -> Bools:
        quote = "'" if self.quote is None else self.quote
        one = rf"u?{quote}(?:[^{quote}\\]|\\.)+{quote}"
        if not self.quote:
            one = rf"(?:{one}|\d+)" if quote else rf"[^\s{self._marks}](?:[^{self._marks}]*)"
        return cells.matches(rf"\[(?:{one}(?:{_pattern(self.separator)}{one})*)?\]")

    @property
    def _marks(self) -> str:
        """What an id without quotes can't hold."""
        return r""",\[\]'\"""" + (SPACE if self.separator == " " else "")

    @property
    def reserved(self) -> str | None:
        return f"[{self._marks}]" if self.quote == "" else None


def _pattern(separator: str) -> str:
    return separator.replace("|", r"\|")
