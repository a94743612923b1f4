"""Which table is the log, and which of its columns hold the users and the items.

Every table and pair of columns earns points for each sign in its favour, and the most points win.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from math import log10

import numpy as np
import pandas as pd

from shortlist.init.fields import FEW, MOST, Field
from shortlist.init.hints import FAIR, STRONG, WEAK, Hint
from shortlist.init.survey import Join, SurveyedTable
from shortlist.init.targets import Targets
from shortlist.init.times import read_times

FEW_VALUES = 12  # as many as a scale of ratings has
MANY_VALUES = 1_000  # more than this make a column no likelier to hold ids
USER_COLUMNS_TRIED = 3


@dataclass(frozen=True)
class Sign:
    points: float
    words: str = ""  # for the draft's comment, if it is worth saying


@dataclass(frozen=True)
class Choice:
    field: Field
    signs: list[Sign]

    @property
    def points(self) -> float:
        return sum(sign.points for sign in self.signs)

    @property
    def reason(self) -> str:
        said = [sign.words for sign in self.signs if sign.points > 0 and sign.words]
        return "; ".join([f"It has {self.field.entries.distinct:,} ids", *said]) + "."


@dataclass(frozen=True)
class LogTable:
    table: SurveyedTable
    user: Choice
    item: Choice
    explains_sample: bool  # the sample's rows are baskets of the table that this one joins
    anonymous: int = 0  # rows that had no user, and are no longer in `table`

    @property
    def points(self) -> float:
        name = self.table.stem
        return (
            self.user.points
            + self.item.points
            + log10(len(self.item.field.entries))
            + FAIR * Hint.LOG.fits(name)
            + STRONG * self.explains_sample
            - STRONG * (Hint.FEATURES.fits(name) or Hint.CANDIDATES.fits(name))
            - FAIR * Hint.ANSWERS.fits(name)
        )


def find_log(tables: list[SurveyedTable], targets: Targets | None) -> LogTable | None:
    """`tables` are without the sample and the list of target users."""
    joined = [one for table in tables for one in _with_baskets(table, tables)]
    options = [log for table in [*tables, *joined] for log in _options(table, tables, targets)]
    return _without_anonymous(max(options, key=lambda log: log.points)) if options else None


def _without_anonymous(log: LogTable) -> LogTable:
    """Or the rows without a user would count as those of one very busy user."""
    if not (anonymous := log.user.field.column.blank).any():
        return log
    table = replace(log.table, fields=[Field(f.column.take(~anonymous)) for f in log.table.fields])
    user, item = (replace(one, field=table[one.field.name]) for one in (log.user, log.item))
    return replace(log, table=table, user=user, item=item, anonymous=int(anonymous.sum()))


def names_baskets(targets: Targets, lines: SurveyedTable) -> bool:
    """Are the sample's rows coming orders, which have a user but no lines yet?"""
    if (join := lines.join) is None:
        return False
    rows = targets.asked.rows
    return rows.share_in(join.table[join.on]) == 1 and rows.share_in(lines[join.on]) == 0


def counts_steps(field: Field, user: Field) -> bool:
    """Does it number each user's events or baskets 1, 2, 3 and so on?"""
    if not field.is_whole or field.numbers is None or field.distinct < 2:
        return False
    # A scale of a few values has no gaps either, but a user takes each of them many times.
    is_scale = field.distinct <= FEW_VALUES and field.pairs_with(user) < len(field)
    if is_scale and not (Hint.ORDER.fits(field.name) or Hint.BASKET.fits(field.name)):
        return False
    spans = pd.Series(field.numbers).groupby(user.column.codes).agg(["min", "max", "nunique"])
    spans = spans[spans["nunique"] > 1]
    gapless = spans["max"] - spans["min"] + 1 == spans["nunique"]
    starts_anew = spans["min"] == spans["min"].min()  # as the numbers of the rows don't
    return len(spans) > 0 and bool(gapless.mean() > 1 - FEW and starts_anew.mean() > MOST)


def _options(
    table: SurveyedTable, tables: list[SurveyedTable], targets: Targets | None
) -> Iterator[LogTable]:
    keys = [(other, key) for other in tables for key in other.fields[:2] if key.is_key]
    keys = [(other, key) for other, key in keys if other.file != table.file]
    fields = [one for one in table.fields if one.entries.may_be_ids and one.entries.distinct > 1]
    shared = {one: list(_signs_of_ids(one)) for one in fields}
    users = {one: list(_signs_of_users(one, keys, targets)) for one in fields}
    items = {one: list(_signs_of_items(one.entries, keys, targets)) for one in fields}
    likeliest = sorted(fields, key=lambda one: -Choice(one, shared[one] + users[one]).points)
    explains_sample = targets is not None and names_baskets(targets, table)
    for user, item in permutations(fields, 2):
        repeats = user.distinct < len(user) or item.list_separator
        if user in likeliest[:USER_COLUMNS_TRIED] and repeats and not user.list_separator:
            first = Sign(WEAK * (fields.index(user) < fields.index(item)), "it is before the items")
            yield LogTable(
                table,
                Choice(user, [*shared[user], *users[user], first]),
                Choice(item, [*shared[item], *items[item], *_signs_of_pair(user, item)]),
                explains_sample,
            )


def _signs_of_ids(field: Field) -> Iterator[Sign]:
    yield Sign(WEAK * log10(min(field.entries.distinct, MANY_VALUES)))
    yield Sign(-FAIR * (field.entries.distinct <= FEW_VALUES))
    yield Sign(-FAIR * field.entries.is_prose)
    yield Sign(-STRONG * (read_times(field) is not None))
    roles = Hint.RATING, Hint.QUANTITY, Hint.PRICE, Hint.TIME, Hint.KIND, Hint.TITLE
    yield Sign(-FAIR * any(hint.fits(field.name) for hint in roles))


def _signs_of_users(
    field: Field, keys: list[tuple[SurveyedTable, Field]], targets: Targets | None
) -> Iterator[Sign]:
    yield _named(field, Hint.USER, Hint.ITEM)
    yield _keyed(field, keys, Hint.USER, Hint.ITEM)
    if targets:
        asked, file = targets.asked.users, targets.asked.table.file
        share = asked.share_in(field)
        words = f"{share:.0%} of the users in {file} are among them"
        yield Sign(FAIR * share + STRONG * asked.overlap(field), words)
        yield Sign(
            FAIR * (share > 0 and asked.name == field.name and targets.asked.table.has_header)
        )


def _signs_of_items(
    field: Field, keys: list[tuple[SurveyedTable, Field]], targets: Targets | None
) -> Iterator[Sign]:
    yield _named(field, Hint.ITEM, Hint.USER)
    yield _keyed(field, keys, Hint.ITEM, Hint.USER)
    if targets and targets.sample and targets.sample.lists:
        listed = targets.sample.lists.entries
        # Placeholders such as `1 2 3` are in almost any column of numbers.
        telling = not listed.is_whole or listed.values.str.len().max() > 2
        share = listed.share_in(field) * telling
        yield Sign(STRONG * share, f"{share:.0%} of the sample's items are among them")


def _signs_of_pair(user: Field, item: Field) -> Iterator[Sign]:
    """Users share items, and have several each. An order, a position or a country is no item."""
    if item.list_separator:
        yield Sign(-WEAK, "its cells are lists")
        return
    yield Sign(-2 * STRONG * (item.determines(user) or user.determines(item)))
    yield Sign(-STRONG * counts_steps(item, user))


def _named(field: Field, role: Hint, other_role: Hint) -> Sign:
    points = FAIR * (role.fits(field.name) - other_role.fits(field.name))
    return Sign(points, f"its name suggests {role.name.lower()}s")


def _keyed(
    field: Field, keys: list[tuple[SurveyedTable, Field]], role: Hint, other_role: Hint
) -> Sign:
    """Another table has a row for each of these ids, and its names may say what they are."""

    def sign(table: SurveyedTable, key: Field) -> Sign:
        leaning = sum(role.fits(name) - other_role.fits(name) for name in (table.stem, key.name))
        points = (WEAK + FAIR * int(np.sign(leaning))) * field.overlap(key)
        return Sign(points, f"{table.file} has a row for {field.share_in(key):.0%} of them")

    signs = [sign(table, key) for table, key in keys]
    return max(signs, key=lambda one: abs(one.points), default=Sign(0))


def _with_baskets(lines: SurveyedTable, tables: list[SurveyedTable]) -> Iterator[SurveyedTable]:
    """Lines that name only their order, with the columns of a table of orders and their users."""
    if any(Hint.USER.fits(name) for name in lines.names) or not lines.has_header:
        return
    for baskets in tables:
        if not any(Hint.USER.fits(name) for name in baskets.names):
            continue
        added = [one for one in baskets.fields if one.name not in lines.names]
        for key in (one for one in baskets.others(*added) if one.is_key):
            own = lines[key.name].column
            if (rows := key.column.cells.get_indexer(own.values)).min() >= 0:
                looked_up = [Field(one.column.take(rows[own.codes])) for one in added]
                yield replace(lines, fields=lines.fields + looked_up, join=Join(baskets, key.name))
