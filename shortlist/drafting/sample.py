"""What the competition asks about: the sample submission, or a list of target users."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from shortlist.competition.errors import InputError
from shortlist.competition.layouts.list_cell import Spaces
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.layouts.registry import LAYOUTS, learn_layout
from shortlist.competition.reading.ids import among
from shortlist.competition.reading.list_cells import split_lists
from shortlist.drafting.document import Unproven
from shortlist.drafting.fields import FEW, MOST, Field
from shortlist.drafting.hints import Hint, is_named_in
from shortlist.drafting.survey import SurveyedTable

FEW_PLACEHOLDERS = 3  # distinct lists


@dataclass(frozen=True)
class Targets:
    table: SurveyedTable  # has the submission's rows
    rows: Field  # their ids, without the rank or item that they may end in
    reason: str
    sample: SurveyedTable | None = None  # shows the layout; often the same table
    items: Field | None = None  # some that the sample names
    length: int = 1  # of its lists
    layout: str = Spaces.name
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

    def names(self, field: Field) -> bool:
        """Whether the sample's header calls its items by that column's name."""
        return any(is_named_in(field.name, heading) for heading in self.headings)

    def confirms(self, field: Field) -> bool:
        return self.names(field) or self.shows(field) > MOST

    def share_in(self, column: str, tables: list[SurveyedTable]) -> float:
        """The share of its rows' ids that the tables have between them, in that column."""
        ids = [table[column].ids for table in tables if column in table.names]
        found = [among(self.rows.ids, one) for one in ids]
        return float(np.any(found, axis=0).mean())


def find_targets(tables: list[SurveyedTable], of_pairs: bool) -> Targets | None:
    samples = sorted(
        filter(_is_sample, tables), key=lambda t: ("sample" not in t.stem, not t.named(Hint.SAMPLE))
    )
    lists = filter(_is_user_list, tables)
    listed = max(lists, key=lambda t: (t.named(Hint.TEST), t.named(Hint.USER)), default=None)
    plain = Targets(listed, listed.fields[0], "It lists ids and nothing else.") if listed else None
    for table in samples:
        with suppress(InputError):  # it is no submission, or one in no known layout
            found = _sample(table, [one for one in tables if one is not table], of_pairs)
            # In-class competitions often give a sample of a few rows, and the real users apart.
            if plain and plain.table.named(Hint.TEST) and plain.table not in found.copies:
                is_fuller = len(table) < len(plain.table) or found.rows.share_in(plain.rows) > MOST
                reason = f"It lists {len(plain.rows):,} users, and the sample {len(found.rows):,}."
                if is_fuller:
                    return replace(found, table=plain.table, rows=plain.rows, reason=reason)
            return found
    if samples and samples[0].named(Hint.SAMPLE):
        raise Unproven(f"{samples[0].file} seems to be the sample, but is in no known layout.")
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
    are_real = shown.pairs or not items.is_whole or items.values.str.len().max() > 2
    reason = f"It is a submission for {rows.distinct:,} ids."
    found = Targets(table, rows, reason, table, items if are_real else None, length)
    if not shown.layout.of_pairs:
        headings = (shown.layout.item_column,) if table.has_header else ()
        found = replace(found, headings=headings, is_uneven=len({*sizes} - {0}) > 1)

    def is_copy(other: SurveyedTable) -> bool:
        alike = other.names == table.names and len(other[cells.name].entries) == len(cells.entries)
        alike &= length > 1 and not other.named(Hint.LOG, Hint.CANDIDATES)
        is_bare = len(other.fields) == 1 or alike or other.named(Hint.SAMPLE)
        return is_bare and any(one.overlap(rows) == 1 for one in other.fields)

    return replace(found, copies=tuple(filter(is_copy, others)), layout=shown.layout.name)


def _is_sample(table: SurveyedTable) -> bool:
    """By its name, or by having only placeholders beside a column of ids."""
    ids = next((one for one in table.fields if one.is_key and not one.is_prose), None)
    if len(table.fields) == 1 or table.named(Hint.SAMPLE):
        return len(table.fields) > 1
    if ids is None or ids.named(Hint.ITEM) or table.named(Hint.FEATURES, Hint.LOG):
        return False
    return all(
        f.distinct <= (FEW_PLACEHOLDERS if f.list_separator else 1) for f in table.others(ids)
    )


def _is_user_list(table: SurveyedTable) -> bool:
    ids = table.fields[0]
    of_users, of_items = (table.named(hint) or ids.named(hint) for hint in (Hint.USER, Hint.ITEM))
    return len(table.fields) == 1 and ids.is_key and (of_users or not of_items)
