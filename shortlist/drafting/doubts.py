"""Check a finished draft against the sample. Whatever it leaves unexplained becomes a question.

The first choice of each is the one that fits the sample or, failing that, can't mislead.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from shortlist.drafting.clock import counts_steps
from shortlist.drafting.document import Choice, Guess, listing, question
from shortlist.drafting.fields import FEW, MOST, Field
from shortlist.drafting.hints import HELD_OUT, Hint, named_by
from shortlist.drafting.log import Log
from shortlist.drafting.reading import Reading
from shortlist.drafting.related import files_of, is_answers
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

Doubts: TypeAlias = Iterator[tuple[str, Guess]]  # by a key such as `events.item`


def doubts(reading: Reading, asked: Targets | None, tables: list[SurveyedTable]) -> Doubts:
    """The answer to one may settle those after it."""
    others = [table for table in tables if not (asked and table in asked.tables)]
    if log := reading.log:
        yield from _test_in_parts(reading, log)
        yield from _other_logs(reading, log, others)
        yield from _other_users(reading, log)
        yield from _order_starts_again(reading, log)
    if asked and "item" in reading.events:
        yield from _other_items(reading, asked, others)
        yield from _ids_start_again(reading, asked)
        yield from _own_lists(reading, asked)


def _test_in_parts(reading: Reading, log: Log) -> Doubts:
    """Some of the log's files have just the sample's users between them, and the rest have none."""
    if not (log.targets and log.clock.name) or "test" in reading.holdouts[0]:
        return
    rows, name = log.targets.rows, log.user.name
    files = [table for table in log.alike if name in table.names and not is_answers(table)]
    test = [table for table in files if table[name].share_in(rows) > 1 - FEW]
    train = [table for table in files if table[name].share_in(rows) < FEW]
    if test and train and len(test + train) == len(files):
        text = (
            f"Only {listing(table.file for table in test)} have the sample's users. If those are "
            "the test's sessions, join them into one file and run `init` again. Are they history?"
        )
        yield "events.file", question(text, [(files_of(*files), "yes, all are one log")])


def _other_logs(reading: Reading, log: Log, tables: list[SurveyedTable]) -> Doubts:
    """A table with other columns pairs the same users with the same items."""

    def like(own: Field, table: SurveyedTable) -> Field | None:
        least = {f: FEW if table.has_header and f.name == own.name else MOST for f in table.fields}
        alike = [f for f in table.fields if f.overlap(own) > least[f] and not f.is_key]
        return max(alike, key=lambda f: (f.name == own.name, f.overlap(own)), default=None)

    used = [table.file for table in (*log.alike, *reading.tables)]
    items = {log.table: log.item.entries}
    for table in (table for table in tables if table.file not in used):
        if not table.named(Hint.FEATURES, Hint.CANDIDATES, *HELD_OUT):
            user, item = like(log.user, table), like(log.item.entries, table)
            items |= {table: item} if user and item and user is not item else {}
    if len(items) == 1:
        return
    shown = {t: log.targets.shows(item) if log.targets else 0 for t, item in items.items()}
    drafted, choices = reading.events["file"], list[Choice]()
    for table in sorted(items, key=lambda t: (-t.named(Hint.LOG), -shown[t], -items[t].distinct)):
        facts = f"{items[table].distinct:,} items, and the columns {listing(table.names)}"
        own = drafted.choices or [(drafted.value, facts)]
        choices += own if table is log.table else [(table.file, facts)]
    text = "Several tables pair users with items. Which has the kind of event that is scored?"
    yield "events.file", question(text, choices)


def _other_users(reading: Reading, log: Log) -> Doubts:
    """The sample's header or its ids belong to another column, or to none."""
    if log.targets is None or "rows" in reading.track:
        return
    asked, user = log.targets, log.user
    held = {f.name: asked.rows.share_in(f) for f in log.table.fields if f is user or not f.is_key}
    header = [asked.rows.name] if asked.table.has_header else []
    named = named_by(header, [name for name, share in held.items() if share])
    if named and user.name not in named:
        text = f"The sample's ids are headed {asked.rows.name!r}. Which column holds them?"
        choices = [(name, f"it has {held[name]:.0%} of them") for name in (*named, user.name)]
        yield "events.user", question(text, choices)
    files = [table for table in reading.tables if user.name in table.names]
    known = sum(asked.rows.share_in(table[user.name]) for table in files)
    if known < MOST:
        reason = f"Are these the users? The column has only {known:.0%} of the sample's ids."
        yield "events.user", Guess(user.name, reason, from_rules=True)


def _other_items(reading: Reading, asked: Targets, tables: list[SurveyedTable]) -> Doubts:
    """The sample's header or its items belong to another column, or to none."""
    train, drafted = reading.tables[0], reading.events["item"]
    roles = [reading.events[key].value for key in ("user", "taken") if key in reading.events]
    item = train[str(drafted.value)]
    known = max(
        asked.shows(table[item.name]) for table in reading.tables if item.name in table.names
    )

    def rivals(fields: list[Field]) -> list[Choice]:
        fields = [f for f in fields if f.entries.may_be_ids and f.name not in (*roles, item.name)]
        named = named_by(asked.headings, [item.name, *(one.name for one in fields)])
        found = {name: "the sample's header names it" for name in named if item.name not in named}
        shown = [f for f in fields if asked.shows(f) > max(MOST, known + FEW)]
        return list(({one.name: "it has the sample's items" for one in shown} | found).items())

    if choices := rivals(train.varied()):
        own = drafted.choices or [(item.name, f"it has {item.entries.distinct:,} ids")]
        choices += [choice for choice in own if choice[0] not in dict(choices)]
        yield "events.item", question("Which column holds the items to recommend?", choices)
    if known > MOST or drafted.choices:
        return
    for table in (table for table in tables if table.file != train.file):
        # A catalogue has the same items under any name, and some that the log lacks.
        fields = [f for f in table.varied() if item.entries.share_in(f.entries) < MOST]
        for name, sign in rivals(fields):
            text = (
                f"Is {name!r} of {table.file} what is to be recommended, as {sign}? "
                "If so, add that column to the log and run `init` again."
            )
            yield "events.item", question(text, [(item.name, "no, these are the items")])
    if asked.items and asked.items.distinct:
        reason = f"Are these the items? The column has only {known:.0%} of the sample's."
        yield "events.item", replace(drafted, reason=reason, from_rules=True)


def _ids_start_again(reading: Reading, asked: Targets) -> Doubts:
    """Training rows and test rows that share a number may have nothing else in common."""
    if reading.log or reading.user is None or reading.user.name not in reading.tables[1].names:
        return
    user, (train, test, *_) = reading.user, reading.tables
    tested = test[user.name]
    is_person = Hint.USER.is_all(user.name) and not user.named(Hint.BASKET)
    signs = [not is_person, asked.ids_in(test) is tested, all(map(_counts_up, (user, tested)))]
    if tested.share_in(user) > FEW and sum(signs) >= 2:
        text = f"Is a {user.name!r} of {test.file} the user who has that id in {train.file}?"
        choices = [(None, "no, each file numbers its own"), (user.name, "yes, with that history")]
        yield "events.user", question(text, choices)


def _counts_up(ids: Field) -> bool:
    """Are they 0 or 1 and the numbers after it, with few missing?"""
    numbers = ids.numbers if ids.is_whole else None
    if numbers is None:
        return False
    return bool(np.nanmin(numbers) in (0, 1) and ids.distinct > (1 - FEW) * np.nanmax(numbers))


def _order_starts_again(reading: Reading, log: Log) -> Doubts:
    name = reading.events["order"].value if "order" in reading.events else None
    if name not in log.table.names or not _starts_again(order := log.table[str(name)], log.user):
        return
    if "time" in reading.events and log.user.pairs_with(log.table[log.clock.name], order) == len(
        order
    ):
        return  # it only breaks ties in time, and leaves none
    numbers = [one for one in log.table.varied(log.user, log.item, order) if one.is_whole]
    steps = [one for one in numbers if one.determines(log.user) or counts_steps(one, log.user)]
    choices: list[Choice] = [(None, "none does")]
    choices += [(one.name, "a larger one is later") for one in steps]
    choices += [(order.name, "rows with the same one are one step, as a basket is")]
    text = f"{name!r} seems to start again in each session. Which column orders a user's events?"
    yield "events.order", question(text, choices)


def _starts_again(order: Field, user: Field) -> bool:
    """A basket's rows share a number too, but lie together, and a later one is as often larger."""
    rows = pd.DataFrame({"user": user.column.codes, "step": order.numbers})
    steps, sizes = rows.groupby("user").step, rows.groupby(["user", "step"]).size()
    if len(sizes) > (1 - FEW) * len(rows) or (steps.min() == rows.step.min()).mean() < MOST:
        return False
    comes_back = (steps.diff() != 0).sum() > (1 + FEW) * len(sizes)
    growth = sizes.groupby(level="user").diff()
    return bool(comes_back or (growth > 0).sum() < MOST * (growth < 0).sum())


def _own_lists(reading: Reading, asked: Targets) -> Doubts:
    """Lists of uneven length in a sample aren't placeholders, so they may be the candidates."""
    has_lists = "taken" in reading.events or "candidates" in reading.track
    if asked.sample and asked.is_uneven and not has_lists:
        text = "The sample has more items for some ids than for others. Which may be listed?"
        choices = [(None, "any item"), (asked.sample.file, "only those that it has for that id")]
        yield "tracks.main.candidates", question(text, choices)
