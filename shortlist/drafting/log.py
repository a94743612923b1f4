"""Which table is the log, and which of its columns hold the users and the items.

Every table and pair of columns earns points for each sign in its favour. The most points win, and
a near tie is a question.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from math import log10

import numpy as np

from shortlist.drafting.clock import Clock, counts_steps, find_clock, read_times
from shortlist.drafting.document import GIVEN, Answers, Guess, Keys
from shortlist.drafting.fields import FEW, FEW_VALUES, MOST, Field
from shortlist.drafting.hints import FAIR, HELD_OUT, STRONG, WEAK, Hint
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

MANY_VALUES = 1_000  # more than this make a column no likelier to hold ids
USER_COLUMNS_TRIED = 3
NEAR_TIE = 1.0  # points
NO_IDS = Hint.RATING, Hint.QUANTITY, Hint.COUNT, Hint.PRICE, Hint.TIME, Hint.KIND, Hint.TITLE


@dataclass(frozen=True)
class Log:
    table: SurveyedTable  # without the rows that have no user
    alike: list[SurveyedTable]  # all with its columns; itself first
    user: Field
    item: Field
    clock: Clock
    keys: Keys  # `user` and `item`
    targets: Targets | None
    answers: Answers


def find_log(tables: list[SurveyedTable], targets: Targets | None, answers: Answers) -> Log | None:
    """`tables` are without the sample and the list of target users."""
    joined = [one for table in tables for one in _with_baskets(table, tables)]
    options = [one for t in [*tables, *joined] for one in _options(t, tables, targets, answers)]
    options.sort(key=lambda option: -option[0])
    file = answers["events.file"] or []
    told = {*map(str, file if isinstance(file, list) else [file])}
    fitting = (one for one in options if told <= {t.file for t in _alike(one[1], one[3], tables)})
    if (first := next(fitting, None)) is None:
        return None
    most, best, user, _ = first
    rivals = [i for n, t, u, i in options if (t, u) == (best, user) and most - n < NEAR_TIE]
    choices = [(one.name, f"Users share its {one.entries.distinct:,} ids.") for one in rivals]
    item = answers.ask("events.item", "Which column holds the items to recommend?", choices)
    whose = Guess(user.name, f"Its {user.distinct:,} ids look most like users.", not targets)
    if targets and (share := targets.rows.share_in(user)):
        whose = Guess(user.name, f"It has {share:.0%} of the ids in {targets.table.file}.")
    if "events.user" in answers.given:
        whose = Guess(user.name, GIVEN)

    alike = _alike(best, best[str(item.value)], tables)
    alike.sort(
        key=lambda t: (user.name not in t.names, t.file not in told, t.named(*HELD_OUT), -len(t))
    )
    table = alike[0]
    if (anonymous := table[user.name].column.blank).any():  # or they count as one busy user's
        table = replace(table, fields=[Field(one.column.take(~anonymous)) for one in table.fields])
    users, items = table[user.name], table[str(item.value)]
    clock = find_clock(table.varied(users, items), users, items, answers)
    return Log(table, alike, users, items, clock, {"user": whose, "item": item}, targets, answers)


def names_baskets(targets: Targets | None, lines: SurveyedTable) -> bool:
    """Are the sample's rows coming orders, which have a user but no lines yet?"""
    if lines.lookup is None or targets is None:
        return False
    key = lines.lookup[1]
    return targets.rows.share_in(key) == 1 and targets.rows.share_in(lines[key.name]) == 0


def _options(
    table: SurveyedTable, tables: list[SurveyedTable], targets: Targets | None, answers: Answers
) -> Iterator[tuple[float, SurveyedTable, Field, Field]]:
    """The points for each pair of a user's column and an item's."""
    keys = [(t, key) for t in tables for key in t.fields[:2] if key.is_key and t.file != table.file]

    def as_ids(field: Field, role: Hint, other: Hint) -> float:
        """Another table may have a row for each id, and its names may say what they are."""

        def leaning(*names: str) -> int:
            return np.sign(sum(role.fits(name) - other.fits(name) for name in names))

        keyed = [(WEAK + FAIR * leaning(t.stem, key.name)) * field.overlap(key) for t, key in keys]
        points = WEAK * log10(min(field.distinct, MANY_VALUES)) + max(keyed, key=abs, default=0)
        against = (field.distinct <= FEW_VALUES) + field.is_prose + field.named(*NO_IDS)
        return points + FAIR * (leaning(field.name) - against) - STRONG * bool(read_times(field))

    fields = [one for one in table.fields if one.entries.may_be_ids and one.entries.distinct > 1]
    users = {f: as_ids(f, Hint.USER, Hint.ITEM) for f in fields if not f.list_separator}
    items = {f: as_ids(f.entries, Hint.ITEM, Hint.USER) for f in fields}
    if targets:
        items = {one: points + STRONG * targets.shows(one) for one, points in items.items()}
        for one in users:
            share = targets.rows.share_in(one)
            same_name = share > 0 and targets.rows.name == one.name and targets.table.has_header
            users[one] += FAIR * (share + same_name) + STRONG * targets.rows.overlap(one)
    own = FAIR * (table.named(Hint.LOG) - table.named(*HELD_OUT))
    own += STRONG * (names_baskets(targets, table) - table.named(Hint.FEATURES, Hint.CANDIDATES))
    allowed = [one for one in users if answers.allow("events.user", one.name)]
    likeliest = sorted(allowed, key=lambda one: -users[one])[:USER_COLUMNS_TRIED]
    for user, item in permutations(fields, 2):
        if not answers.allow("events.item", item.name):
            continue
        if user in likeliest and (user.distinct < len(user) or item.list_separator):
            points = own + users[user] + items[item] + log10(len(item.entries))
            points += WEAK * ((fields.index(user) < fields.index(item)) - bool(item.list_separator))
            if not item.list_separator:  # an order, a position or a country is no item
                tied = item.determines(user) or user.determines(item)
                points -= STRONG * (2 * tied + counts_steps(item, user))
            yield points, table, user, item


def _with_baskets(lines: SurveyedTable, tables: list[SurveyedTable]) -> Iterator[SurveyedTable]:
    """Lines that name only their order, with the columns of a table of orders and their users."""
    if lines.has_header and not any(map(Hint.USER.fits, lines.names)):
        for baskets in (table for table in tables if any(map(Hint.USER.fits, table.names))):
            shared = [one for one in baskets.fields if one.name in lines.names]
            yield from filter(None, (lines.joined(key.name, baskets, key) for key in shared))


def _alike(log: SurveyedTable, item: Field, tables: list[SurveyedTable]) -> list[SurveyedTable]:
    return [log, *(table for table in tables if _is_alike(table, log, item))]


def _is_alike(table: SurveyedTable, log: SurveyedTable, item: Field) -> bool:
    """Generic names, such as `row,col,data`, prove nothing, so the kinds of cell must agree too."""
    lacking = {*log.names} - {*table.names} - {*(log.lookup[0].names if log.lookup else [])}
    if table.file == log.file or lacking or table.named(Hint.FEATURES, Hint.CANDIDATES):
        return False
    if item.name not in table.names or not (log.has_header or table.names == log.names):
        return False
    items = table[item.name].entries
    if item.named(Hint.ITEM):
        return items.share_in(item.entries) > FEW
    kinds = [f.is_whole == log[f.name].is_whole for f in table.fields if f.name in log.names]
    named_alike = table.named(Hint.LOG, Hint.PART, Hint.TEST, Hint.ANSWERS)
    return all(kinds) and (named_alike or items.overlap(item.entries) > MOST)
