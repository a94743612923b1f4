"""Which table is the log, and which of its columns hold the users and the items.

The sample's ids, header and items narrow the choice. If several are left, that is a question.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from shortlist.drafting.clock import Clock, counts_steps, find_clock, read_times
from shortlist.drafting.document import GIVEN, Answers, Guess, Keys
from shortlist.drafting.fields import FEW, FEW_VALUES, MOST, Field
from shortlist.drafting.hints import HELD_OUT, Hint
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

NO_IDS = Hint.RATING, Hint.QUANTITY, Hint.COUNT, Hint.PRICE, Hint.TIME, Hint.KIND, Hint.TITLE
NO_LOG = Hint.FEATURES, Hint.CANDIDATES

T = TypeVar("T")


@dataclass(frozen=True)
class Log:
    table: SurveyedTable  # without the rows that have no user
    alike: list[SurveyedTable]  # all with its columns; itself first
    rivals: list[SurveyedTable]  # with other columns, and as likely to be the log
    user: Field
    item: Field
    clock: Clock
    keys: Keys  # `user` and `item`
    targets: Targets | None
    answers: Answers


class Option(NamedTuple):
    table: SurveyedTable
    user: Field
    items: list[Field]  # the columns that may hold them, the likeliest first


def narrow(options: list[T], *tests: Callable[[T], object]) -> list[T]:
    """Filter by each test in turn, skipping any that no option passes."""
    for test in tests:
        options = list(filter(test, options)) or options
    return options


def find_log(tables: list[SurveyedTable], targets: Targets | None, answers: Answers) -> Log | None:
    """`tables` are without the sample and the list of target users."""
    told = answers.files("events.file")
    options = [
        Option(table, who, what)
        for table in tables
        if (not told or table.file in told)
        and (who := _user_column(table, tables, targets, answers))
        and (what := _item_columns(table, who, tables, targets, answers))
    ]
    options = narrow(
        options,
        lambda one: not one.table.named(*HELD_OUT),
        lambda one: not one.table.named(*NO_LOG),
        lambda one: targets and targets.confirms(one.items[0]),
        lambda one: one.items[0].entries.distinct > FEW_VALUES,
    )
    if not options:
        return None
    best = max(options, key=lambda one: (one.table.named(Hint.LOG), one.items[0].entries.distinct))
    choices = [(one.name, f"Users share its {one.entries.distinct:,} ids.") for one in best.items]
    item = answers.ask("events.item", "Which column holds the items to recommend?", choices)
    user, items = best.user.name, best.table[str(item.value)].entries

    alike = [t for t in tables if t is best.table or _has_same_columns(t, best.table, items)]
    alike.sort(key=lambda t: (t.file not in told, t.named(*HELD_OUT), -len(t)))
    rivals = [
        one.table
        for one in options
        if one.table not in alike
        and (one.items[0].entries.overlap(items) > FEW or not best.table.named(Hint.LOG))
    ]
    table = alike[0]
    if (anonymous := table[user].column.blank).any():  # or they count as one busy user's
        table = replace(table, fields=[Field(one.column.take(~anonymous)) for one in table.fields])
    users, items = table[user], table[items.name]
    whose = Guess(user, f"Its {users.distinct:,} ids look most like users.", from_rules=True)
    if "events.user" in answers.given:
        whose = Guess(user, GIVEN)
    elif targets:
        share = targets.share_in(user, alike)
        whose = Guess(user, f"It has {share:.0%} of the ids in {targets.table.file}.", share < MOST)
    clock = find_clock(table.varied(users, items), users, items, answers)
    keys = {"user": whose, "item": item}
    return Log(table, alike, rivals, users, items, clock, keys, targets, answers)


def _user_column(
    table: SurveyedTable, tables: list[SurveyedTable], targets: Targets | None, answers: Answers
) -> Field | None:
    """The column with the sample's ids. Without a sample, the one named so, or else the first."""
    fields = [f for f in table.varied() if f.may_be_ids and not (f.list_separator or _is_time(f))]
    fields = [f for f in fields if answers.allow("events.user", f.name)]
    if not any(one.list_separator for one in table.fields):
        fields = [one for one in fields if not one.is_key]
    if targets and "events.user" not in answers.given:
        header = targets.rows.name if targets.table.has_header else None
        alike = [one for one in tables if {*table.names} <= {*one.names}]
        share = {one: targets.share_in(one.name, alike) for one in fields}

        def fits(one: Field) -> bool:
            """The sample's users may all be new, and small integers match by chance."""
            if one.named(Hint.USER):
                return one.name == header or targets.share_in(one.name, tables) > 0
            if one.name == header and any(_lists_both(t, targets.rows, one) for t in tables):
                return True
            least = 0 if one.name == header else 1 if one.named(Hint.ITEM) else MOST
            return share[one] > least

        fields = [*filter(fits, fields)]
        fields = narrow(fields, lambda f: f.name == header, lambda f: share[f] > MOST)
        fields.sort(key=lambda one: -targets.rows.overlap(one))
    by_name = narrow(fields, lambda f: Hint.USER.is_all(f.name), lambda f: not f.named(Hint.ITEM))
    return next(iter(by_name), None)


def _lists_both(table: SurveyedTable, asked: Field, logged: Field) -> bool:
    """Whether it has a row for each of the sample's ids and the log's, as a table of users has."""
    ids = table.fields[0]
    return ids.is_key and min(asked.share_in(ids), logged.share_in(ids)) > 1 - FEW


def _item_columns(
    table: SurveyedTable,
    user: Field,
    tables: list[SurveyedTable],
    targets: Targets | None,
    answers: Answers,
) -> list[Field]:
    """Columns of ids that users share. An order's number, a step or a country is no item."""
    fields = [f for f in table.others(user) if f.entries.may_be_ids and f.entries.distinct > 1]
    if "events.item" in answers.given:
        return [one for one in fields if answers.allow("events.item", one.name)]

    def is_shared(one: Field) -> bool:
        return not (one.determines(user) or user.determines(one) or counts_steps(one, user))

    keys = [one.fields[0] for one in tables if one is not table and one.fields[0].is_key]
    fields = narrow(
        [f for f in fields if (f.list_separator or is_shared(f)) and not _is_time(f.entries)],
        lambda one: one.numbers is None or not one.named(*NO_IDS),
        lambda one: targets and targets.confirms(one),
        lambda one: targets and targets.names(one) and targets.shows(one) > MOST,
    )
    if not (targets and any(map(targets.names, fields))):
        fields = narrow(
            fields,
            lambda one: not one.named(*NO_IDS),
            lambda one: Hint.ITEM.is_all(one.name),
            lambda one: one.entries.distinct > FEW_VALUES,
            lambda one: any(key.overlap(one.entries) > MOST for key in keys),
        )
    return sorted(fields, key=lambda one: -one.entries.distinct)


def _is_time(field: Field) -> bool:
    """Large integer ids can pass for Unix times."""
    times = (
        None if field.named(Hint.USER, Hint.ITEM, Hint.ID) and field.is_whole else read_times(field)
    )
    return bool(times and times.is_calendar)


def _has_same_columns(table: SurveyedTable, log: SurveyedTable, items: Field) -> bool:
    """Generic names, such as `row,col,data`, prove nothing, so it must share items too."""
    fits = {*log.names} <= {*table.names} if log.has_header else log.names == table.names
    return fits and not table.named(*NO_LOG) and table[items.name].entries.share_in(items) > FEW
