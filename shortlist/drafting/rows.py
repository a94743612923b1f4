"""The other ways to read a folder: as labelled rows, or as a 0/1 column for each item."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from shortlist.drafting.clock import Times, counts_steps, find_clock, read_times
from shortlist.drafting.columns import context_roles, entity_keys, role_keys, role_of, taken_key
from shortlist.drafting.document import GIVEN, Answers, Guess, Keys, Unproven
from shortlist.drafting.fields import CODE, FEW, FEW_VALUES, MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.reading import SHARE, Reading
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

MANY = 50  # values. A column with fewer is a category, unless its name says otherwise
AMOUNTS = Hint.RATING, Hint.QUANTITY, Hint.COUNT, Hint.PRICE, Hint.ORDER
SAMPLES_IDS = "The sample's ids are from this column."

Label = tuple[Keys, Field]  # the keys that say what a row's answer is, and the items


def read_rows(tables: list[SurveyedTable], asked: Targets, answers: Answers) -> Reading | None:
    """As labelled rows, if one table has the sample's ids and another's columns but the label."""
    for test, ids in ((t, ids) for t in tables if t.has_header and (ids := asked.ids_in(t))):
        for train in _trains(test, ids, tables):
            if label := _item_columns(train, asked, test) or _label(train, test, asked, answers):
                return _rows(
                    train, test, ids, label, [f for t in tables for f in t.fields], answers
                )
    return None


def read_wide(tables: list[SurveyedTable], asked: Targets, answers: Answers) -> Reading | None:
    """As a 0/1 column for each item, if the sample's items are the names of such columns."""
    wide = {table: found for table in tables if (found := _item_columns(table, asked))}
    if not wide:
        return None
    train = max(wide, key=lambda table: (not asked.ids_in(table), len(table)))
    used = [train, *[table for table in wide if table is not train and asked.ids_in(table)][:1]]
    shared = [one for one in train.fields if one.name in used[-1].names]
    user = max(shared, key=lambda one: one.is_key * asked.rows.share_in(used[-1][one.name]))
    (label, item), whose = wide[train], Guess(user.name, SAMPLES_IDS)
    file = Guess(train.file, "It has a row for each user, and a column for each item.")
    holdout = {"take": Guess("random", "The sample's users are in the log.", True), "share": SHARE}
    if len(used) > 1:
        reason = "The test's users are new and show items, so one of each seems to be removed."
        holdout = {"take": Guess("one", reason, True), "test": Guess(used[1].file, "It has those.")}
    others = [one for one in train.varied(user) if one in shared and one.name not in item.values]
    files = Guess([table.file for table in used], "Their other columns describe the users.")
    columns = entity_keys("users", others, [], answers)
    profiles = {"file": files, **train.layout, "id": whose, **columns} if others else {}
    keys = {"file": file, **train.layout, "user": whose, **label}
    return Reading(keys, holdout, used, user, item, profiles=profiles)


def _trains(
    test: SurveyedTable, ids: Field, tables: list[SurveyedTable]
) -> Iterator[SurveyedTable]:
    """The tables with most of the test's columns, the likeliest first."""
    context = {*test.names} - {ids.name}
    alike = [t for t in tables if t is not test and len(context & {*t.names}) > MOST * len(context)]
    # One that has the test's own ids is likelier a side table.
    alike.sort(key=lambda t: (ids.name in t.names and ids.share_in(t[ids.name]) > MOST, -len(t)))
    for train in alike:
        own = train.get(ids.name)
        is_fixed = own and all(own.determines(train[name]) for name in context & {*train.names})
        if own and is_fixed and test.share_in(train) > MOST * ids.share_in(own) > 0:
            continue  # a table of users whose columns the log repeats is no test
        logs = (one for t in tables for one in t.fields if t is not test and not one.is_key)
        is_logged = (one.share_in(ids) > MOST for one in logs if one.name == ids.name)
        if not test.named(Hint.TEST) and (test.named(Hint.USER) or (not own and any(is_logged))):
            continue  # nor is one that merely names some columns as another table does
        yield train


def _item_columns(
    table: SurveyedTable, asked: Targets, test: SurveyedTable | None = None
) -> Label | None:
    """Among the columns that `test` lacks."""
    named = set(asked.items.values if asked.items else [])
    own = [one for one in table.fields if not (test and one.name in test.names)]
    runs = [[one.name for one in run] for flags, run in groupby(own, lambda f: f.is_flag) if flags]
    # A sample of pairs names every item, while one of lists shows only some.
    runs = [run for run in runs if named & set(run)]
    items = [name for run in runs for name in run if name in named or not asked.of_pairs]
    if not named or not named <= set(items):
        return None
    if any(asked.rows.share_in(one) > MOST and not one.is_key for one in table.fields):
        raise Unproven(f"{table.file} has a 0/1 column for each item, and several rows for a user.")
    reason = "The sample's items are among these 0/1 columns. Remove any that is no item."
    return {"item_columns": Guess(items, reason, not asked.of_pairs)}, Field.of("item", items)


def _label(
    train: SurveyedTable, test: SurveyedTable, asked: Targets, answers: Answers
) -> Label | None:
    """A column of items that the test lacks, or one that says which of its items were taken."""
    ids, header = asked.ids_in(test), asked.table.names
    assert ids
    fields = [one for one in train.varied() if one.name != ids.name]
    shared, extra = ([f for f in fields if (f.name in test.names) == way] for way in (True, False))
    if ids.name in train.names and not ids.is_key:  # a list's own columns say nothing of its items
        own = train[ids.name]
        shared, extra = ([f for f in some if not own.determines(f)] for some in (shared, extra))
    flags = [one for one in extra if one.is_flag]
    flags = [one for one in flags if one.name in header] or flags
    grades = extra if len(extra) == 1 and not flags and _holds_grades(extra[0]) else []
    is_shown = bool(flags and asked.of_pairs) or bool((flags or grades) and not ids.is_key)
    pool = [f for f in (shared if is_shown else extra) if f.entries.may_be_ids and not f.is_flag]
    pool = [f for f in pool if not (read_times(f) or Hint.USER.is_all(f.name))]
    pool = [f for f in pool if f.numbers is None or not f.named(*AMOUNTS)]
    proven = [f for f in pool if f.name in header] or [*filter(asked.confirms, pool)]
    pool = proven or [one for one in pool if Hint.ITEM.is_all(one.name)] or pool
    if is_shown:  # the test's other columns are its candidates' positions, amounts and categories
        pool = [one for one in pool if not counts_steps(test[one.name], ids)]
        pool = [one for one in pool if one.distinct > MANY] or pool
    has_items = any(asked.shows(one) > MOST and not one.list_separator for one in shared)
    if not pool or not (is_shown or (ids.is_key and (proven or not has_items))):
        return None
    if "events.item" in answers.given:
        pool = [one for one in fields if answers.allow("events.item", one.name)] or pool
    pool.sort(key=lambda one: -one.entries.distinct)
    choices = [(one.name, "It was shown." if is_shown else "The test lacks it.") for one in pool]
    keys = {"item": answers.ask("events.item", "Which column holds the items?", choices)}
    if is_shown and grades:
        keys["grade"] = Guess(grades[0].name, "The test lacks only this, a short scale from 0.")
    elif is_shown:
        keys["taken"] = taken_key(flags, answers)
    return keys, train[str(keys["item"].value)]


def _holds_grades(field: Field) -> bool:
    numbers = field.numbers if field.is_whole else None
    return numbers is not None and numbers.min() == 0 and numbers.max() < FEW_VALUES


def _ids_restart(user: Field, tested: Field, request: Field) -> bool:
    """Whether each file may number its own rows, so that a shared id means nothing."""

    def counts_up(ids: Field) -> bool:
        numbers = ids.numbers if ids.is_whole else None
        if numbers is None:
            return False
        return bool(np.nanmin(numbers) in (0, 1) and ids.distinct > (1 - FEW) * np.nanmax(numbers))

    is_person = Hint.USER.is_all(user.name) and not user.named(Hint.BASKET)
    signs = [not is_person, request is tested, counts_up(user) and counts_up(tested)]
    return tested.share_in(user) > FEW and sum(signs) >= 2


def _rows(
    train: SurveyedTable,
    test: SurveyedTable,
    ids: Field,
    label: Label,
    every: list[Field],
    answers: Answers,
) -> Reading:
    request, item = train.get(ids.name), label[1]
    shared = [one for one in train.varied(request, item) if one.name in test.names]
    user, whose = _user([f for f in shared if not request or request.determines(f)], request, test)
    if user and user.name in test.names and _ids_restart(user, test[user.name], ids):
        text = f"Is a {user.name!r} of {test.file} the user who has that id in {train.file}?"
        choices = [(None, "no, each file numbers its own"), (user.name, "yes, with that history")]
        whose = answers.ask("events.user", text, choices, only=False)
    elif "events.user" in answers.given:
        whose = Guess(answers["events.user"], GIVEN)
    user = train.get(whose.value)
    file = Guess(train.file, f"It has the columns of {test.file}, and the label.")
    keys = {"file": file, **test.layout, **train.layout, "user": whose, **label[0]}
    lists = (f for f in shared if f.list_separator and f.entries.share_in(item.entries) > MOST)
    if held := next(lists, None):
        keys["held"] = Guess(held.name, "It lists items, and the test has it too.")
    mark = item.list_separator or (held.list_separator if held else None)
    keys["list_separator"] = Guess(mark, "A cell lists several items.")
    # Numbered days are a time if the test's are later, which also proves that they run forwards.
    dated = [one for one in shared if (t := read_times(one)) and _is_time(t, one, test[one.name])]
    if len(item) == len(train):
        later = [one for one in dated if _is_later(one, test[one.name])]
        keys |= find_clock(later or dated, user or item, item, answers).keys
        keys.pop("backwards", None)
    roles = {f: role for f in shared if f not in (user, held, *dated) and (role := role_of(f))}
    roles |= {one: "text" for one in roles if one.is_prose and one.distinct > MANY}
    roles |= context_roles([one for one in shared if one not in (user, held)], keys, every)
    keys |= role_keys(
        "events", roles, [(item, item)] * bool({"taken", "grade"} & keys.keys()), answers
    )
    holdout = {"take": Guess("rows", "The training rows have a label that the test's lack.")}
    holdout["test"] = Guess(test.file, "It has the sample's rows.")
    holdout["id"] = Guess(None if user and user is request else ids.name, SAMPLES_IDS)
    return Reading(keys, holdout, [train, test], user, item.entries)


def _is_time(times: Times, known: Field, asked: Field) -> bool:
    if times.is_calendar or known.numbers is None or asked.numbers is None:
        return times.is_calendar
    return asked.numbers.min() >= known.numbers.max() and not known.named(Hint.BACKWARDS)


def _is_later(known: Field, asked: Field) -> bool:
    """Whether the test starts where training ends, as it does in the time and in no other date."""
    before, after = read_times(known), read_times(asked)
    return bool(before and after and np.nanmin(after.days) >= np.nanmax(before.days))


def _user(
    shared: list[Field], request: Field | None, test: SurveyedTable
) -> tuple[Field | None, Guess]:
    """Whose history describes a row: ids that the test's rows share with the training rows."""
    if named := [one for one in [*shared, request] if one and Hint.USER.is_all(one.name)]:
        user = min(named, key=lambda one: one.distinct)  # a user has sessions, not the reverse
        return user, Guess(user.name, f"It has {user.distinct:,} ids, and is named as the users.")
    ids = [f for f in shared if f.may_be_ids and f.share_matching(CODE) > MOST]
    ids = [f for f in ids if MANY < f.distinct < len(f) and test[f.name].share_in(f) > MOST]
    ids = [one for one in ids if not (one.is_amount or one.list_separator or read_times(one))]
    if ids and not (request and not request.is_key and test[request.name].share_in(request)):
        user = max(ids, key=lambda one: one.distinct)
        return user, Guess(user.name, "Its ids recur, in the test too: each has a history.", True)
    if request is None or (request.is_key and test[request.name].share_in(request)):
        return None, Guess(None)  # each file numbers its own rows
    return request, Guess(request.name, SAMPLES_IDS)
