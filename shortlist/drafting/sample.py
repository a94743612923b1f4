"""What the competition asks about: the sample submission, or a list of target users."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from shortlist.competition.errors import InputError
from shortlist.competition.layouts.list_cell import Spaces
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.layouts.registry import LAYOUTS, learn_layout
from shortlist.competition.reading.list_cells import split_lists
from shortlist.drafting.fields import FEW, MOST, Field
from shortlist.drafting.hints import FAIR, STRONG, WEAK, Hint
from shortlist.drafting.survey import SurveyedTable

FEW_PLACEHOLDERS = 3  # distinct lists
MAX_KINDS = 5
LAST_WORD = r"^(.+)_([^_\d]+)$"


@dataclass(frozen=True)
class Targets:
    table: SurveyedTable  # has the submission's rows
    rows: Field  # their ids, without the rank, item or kind of event that they may end in
    reason: str
    sample: SurveyedTable | None = None  # shows the layout; often the same table
    items: Field | None = None  # some that the sample names
    length: int = 1  # of its lists
    layout: str = Spaces.name
    kinds: tuple[str, ...] = ()  # as of the rows USER_clicks and USER_orders
    copies: tuple[SurveyedTable, ...] = ()  # other submissions, and plain lists of the same ids
    headings: tuple[str, ...] = ()  # of the sample's items
    is_uneven: bool = False  # some ids have more items than others

    @property
    def tables(self) -> list[SurveyedTable]:
        return [self.table, self.sample or self.table, *self.copies]

    @property
    def of_pairs(self) -> bool:
        """Does it ask for a probability for each pair?"""
        return LAYOUTS[self.layout].of_pairs

    def ids_in(self, table: SurveyedTable) -> Field | None:
        """The column that has just the ids of its rows."""
        same = [one for one in table.fields if one.overlap(self.rows) > 1 - FEW]
        return max(same, key=lambda one: one.name == self.rows.name, default=None)

    def shows(self, field: Field) -> float:
        """The share of the sample's items that are in that column."""
        return self.items.share_in(field.entries) if self.items else 0.0


def find_targets(tables: list[SurveyedTable], of_pairs: bool) -> Targets | None:
    listed = max((table for table in tables if _as_list(table) > 0), key=_as_list, default=None)
    plain = Targets(listed, listed.fields[0], "It lists ids and nothing else.") if listed else None
    for table in sorted((one for one in tables if _as_sample(one) > 0), key=_as_sample)[::-1]:
        with suppress(InputError):  # it is no submission, or one that the draft will ask about
            found = _sample(table, [one for one in tables if one is not table], of_pairs)
            # In-class competitions often give a sample of a few rows, and the real users apart.
            if plain and plain.table.named(Hint.TEST) and plain.table not in found.copies:
                is_fuller = len(table) < len(plain.table) or found.rows.share_in(plain.rows) > MOST
                reason = f"It lists {len(plain.rows):,} users, and the sample {len(found.rows):,}."
                if is_fuller:
                    return replace(found, table=plain.table, rows=plain.rows, reason=reason)
            return found
    return plain


def _sample(table: SurveyedTable, others: list[SurveyedTable], of_pairs: bool) -> Targets:
    ids = max(table.fields, key=lambda f: (f.is_key, f.named(Hint.USER), not f.named(Hint.ITEM)))
    cells = table.others(ids)[-1]
    namesakes = [one for other in others for one in other.fields if one.name in table.names]
    is_whole = any(one.name == ids.name and ids.share_in(one) > MOST for one in namesakes)
    of_pairs |= any(one.name == cells.name and one.is_flag for one in namesakes)
    shown = learn_layout(table.opened(), [ids.name] * is_whole, of_pairs=of_pairs)
    rows, items, length = Field(shown.rows), Field.of("item", shown.items), shown.k or 1
    sizes = split_lists(cells.some_cells, cells.list_separator or " ")[1]
    if shown.k is None:
        length = int(sizes.max())
    if shown.layout.name == RankRows.name:
        sizes = np.bincount(table[shown.layout.row_column].column.codes)
    # Placeholders such as `1 2 3` are in almost any column of numbers.
    is_telling = shown.pairs or not items.is_whole or items.values.str.len().max() > 2
    reason = f"It is a submission for {rows.distinct:,} ids."
    found = Targets(table, rows, reason, table, items if is_telling else None, length)
    if not shown.layout.of_pairs:
        headings = (shown.layout.item_column,) if table.has_header else ()
        found = replace(found, headings=headings, is_uneven=len({*sizes} - {0}) > 1)

    def is_copy(other: SurveyedTable) -> bool:
        alike = other.names == table.names and len(other[cells.name].entries) == len(cells.entries)
        alike &= length > 1 and not other.named(Hint.LOG, Hint.CANDIDATES, Hint.PART)
        is_bare = len(other.fields) == 1 or alike or other.named(Hint.SAMPLE)
        return is_bare and any(one.overlap(rows) == 1 for one in other.fields)

    found = replace(found, copies=tuple(filter(is_copy, others)), layout=shown.layout.name)
    users, kinds = (rows.values.str.replace(LAST_WORD, n, regex=True) for n in (r"\1", r"\2"))
    counts = kinds.value_counts(sort=False)
    if rows.share_matching(LAST_WORD) == counts.nunique() == 1 < len(counts) <= MAX_KINDS:
        return replace(found, rows=Field.of(rows.name, users), kinds=tuple(counts.index))
    return found


def _as_sample(table: SurveyedTable) -> float:
    """How much it looks like a sample submission."""
    ids = next((one for one in table.fields if one.is_key and not one.is_prose), None)
    if len(table.fields) == 1 or not (ids or (table.named(Hint.SAMPLE) and len(table.fields) < 4)):
        return 0
    *_, cells = others = table.others(ids)
    placeholders = all(f.distinct <= (FEW_PLACEHOLDERS if f.list_separator else 1) for f in others)
    length = len(cells.entries) / len(cells)
    is_even = len(others) == 1 and length > 1 and length.is_integer()
    of_items = table.named(Hint.FEATURES, Hint.LOG) or bool(ids and ids.named(Hint.ITEM))
    points = (STRONG + WEAK * ("sample" in table.stem.lower())) * table.named(Hint.SAMPLE)
    points += WEAK * is_even * (1 + 1 / (1 + length))  # longer lists are likelier candidates
    return points + FAIR * placeholders - (FAIR + WEAK) * of_items


def _as_list(table: SurveyedTable) -> float:
    """How much it looks like a plain list of the users to predict for."""
    ids = table.fields[0]
    of_users, of_items = (table.named(hint) or ids.named(hint) for hint in (Hint.USER, Hint.ITEM))
    is_list = len(table.fields) == 1 and ids.is_key and (of_users or not of_items)
    return is_list * (WEAK * (1 + of_users) + FAIR * table.named(Hint.TEST))
