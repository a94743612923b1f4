"""Whom the competition asks about: the sample submission, or a list of target users."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.list_cells import split_lists
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import FAIR, STRONG, WEAK, Hint
from shortlist.init.survey import SurveyedTable

FEW_PLACEHOLDERS = 3  # distinct lists
MAX_KINDS = 5
USUAL_USER_COLUMN = "user_id"
LAST_WORD = r"^(.+)_([^_\d]+)$"


@dataclass(frozen=True)
class UserLists:
    """A table with one row for each user, and perhaps a list of items in each."""

    table: SurveyedTable
    rows: Field  # the ids of its rows
    lists: Field | None

    @classmethod
    def of(cls, table: SurveyedTable) -> "UserLists | None":
        keys = [one for one in table.fields if one.is_key and not one.is_prose]
        if not keys or len(table.fields) > 2 + Hint.SAMPLE.fits(table.stem):
            return None
        rows = max(keys, key=lambda one: Hint.USER.fits(one.name))
        others = table.others(rows)
        return cls(table, rows, others[-1] if others else None)

    @cached_property
    def lengths(self) -> list[int]:
        """The distinct lengths of its lists, ascending."""
        if self.lists is None or self.lists.list_separator is None:
            return [1]
        return np.unique(split_lists(self.lists.some_cells, self.lists.list_separator)[1]).tolist()

    @cached_property
    def kinds(self) -> list[str]:
        """Such as `clicks` and `orders`, if each user has the rows USER_clicks and USER_orders."""
        if self.rows.share_matching(LAST_WORD) < 1:
            return []
        counts = self.rows.values.str.replace(LAST_WORD, r"\2", regex=True).value_counts(sort=False)
        return (
            counts.index.tolist() if 1 < len(counts) <= MAX_KINDS and counts.nunique() == 1 else []
        )

    @cached_property
    def users(self) -> Field:
        if not self.kinds:
            return self.rows
        column = self.rows.column
        return Field(column.with_values(column.values.str.replace(LAST_WORD, r"\1", regex=True)))

    @property
    def has_placeholders(self) -> bool:
        """Is much the same list given to everyone? A column of a few labels is no such list."""
        if self.lists is None or self.lists.distinct > FEW_PLACEHOLDERS:
            return False
        return self.lists.distinct <= 1 or self.lists.list_separator is not None


@dataclass(frozen=True)
class Targets:
    asked: UserLists  # the users of the submission
    sample: UserLists | None  # shows the header and the length of a list; often the same file
    reason: str
    same_users: UserLists | None = None  # a plain list of the same users

    @property
    def files(self) -> list[str]:
        return [found.table.file for found in (self.asked, self.sample, self.same_users) if found]


def everyone(file: str, users: pd.Index, name: str) -> Targets:
    """As if `file` listed these users in a column of that name."""
    rows = np.arange(len(users))
    field = Field(Column(file, name, rows, rows, users))
    reason = "No file says whom to predict for, so `init` wrote this list of every user."
    return Targets(UserLists(SurveyedTable(file, [field]), field, None), None, reason)


def find_targets(tables: list[SurveyedTable]) -> Targets | None:
    found = [lists for table in tables if (lists := UserLists.of(table))]
    sample = max((one for one in found if _as_sample(one) > 0), key=_as_sample, default=None)
    listed = max((one for one in found if _as_list(one) > 0), key=_as_list, default=None)
    if sample is None:
        return None if listed is None else Targets(listed, None, "It lists ids and nothing else.")
    if listed and _is_fuller(listed, sample):
        reason = (
            f"It lists {len(listed.table):,} users to predict for, "
            f"and {sample.table.file} has {len(sample.table):,}."
        )
        return Targets(listed, sample, reason)
    look = "the same placeholder" if sample.has_placeholders else "a list"
    reason = f"It has {look} for each of {len(sample.table):,} ids."
    if listed and listed.users.overlap(sample.users) == 1:
        return Targets(sample, sample, f"{reason} {listed.table.file} lists the same.", listed)
    return Targets(sample, sample, reason)


def _is_fuller(listed: UserLists, sample: UserLists) -> bool:
    """In-class competitions often give a sample of a few rows, and the real users apart."""
    related = sample.users.share_in(listed.users) > MOST or len(sample.table) < len(listed.table)
    differ = listed.users.overlap(sample.users) < 1
    return related and differ and Hint.TARGETS.fits(listed.table.stem)


def _as_sample(found: UserLists) -> float:
    """How much it looks like a sample submission."""
    if found.lists is None:
        return 0
    name = found.table.stem
    is_named = Hint.SAMPLE.fits(name)
    even_lists = len(found.lengths) == 1 and found.lengths[0] > 1
    even_lists &= found.lists.list_separator is not None
    of_items = Hint.FEATURES.fits(name) or Hint.ITEM.fits(found.rows.name) or Hint.LOG.fits(name)
    # Among even lists, the longer ones are more likely to be candidates.
    brevity = even_lists / (1 + found.lengths[-1])
    return (
        STRONG * is_named
        + FAIR * found.has_placeholders
        + WEAK * (even_lists + brevity)
        - (FAIR + WEAK) * of_items
    )


def _as_list(found: UserLists) -> float:
    """How much it looks like a plain list of the users to predict for."""
    if found.lists is not None:
        return 0
    names = found.table.stem, found.rows.name
    of_users, of_items = (any(map(hint.fits, names)) for hint in (Hint.USER, Hint.ITEM))
    return (
        WEAK * (1 + of_users)
        + FAIR * Hint.TARGETS.fits(names[0])
        - STRONG * (of_items and not of_users)
    )
