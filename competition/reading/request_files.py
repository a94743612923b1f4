"""The test's own file: its users' known events, and what is known of its requests."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.event_rows import EventRows
from shortlist.competition.reading.event_tables import EventsFile
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.ids import KnownIds, among, locate
from shortlist.competition.reading.odd_cells import with_context_restored, with_matching_categories
from shortlist.competition.spec import Spec
from shortlist.competition.table import Log, Table, concat, no_ids, undated
from shortlist.competition.table_specs import ROW
from shortlist.competition.text import text_index

log = logging.getLogger("shortlist")


@dataclass(frozen=True)
class RequestRows:
    """The test's rows: one for each request or, in shown lists, one for each impression."""

    ids: Column  # (rows,) of their requests
    users: Column  # (rows,)
    details: Log
    key: str = ""  # for baskets, the events' column that holds the basket's id

    def without_candidate_columns(self, logs: Sequence[Log]) -> Self:
        """Drop the columns that vary within a training request: they describe its candidates."""
        training = concat(logs)
        assert training.request is not None
        _, firsts, request = np.unique(training.request.codes, True, True)

        def agree(values: Floats | Ints) -> bool:
            return np.array_equal(values[answers], values[firsts][request][answers], equal_nan=True)

        answers, details = training.request.codes >= 0, self.details
        numbers = {n: c for n, c in details.numbers.items() if agree(training.numbers[n])}
        labels = {
            n: c for n, c in details.categories.items() if agree(training.categories[n].codes)
        }
        return replace(self, details=replace(details, numbers=numbers, categories=labels))

    def requests(self, wanted: Column, users: KnownIds) -> tuple[pd.Index, Log]:
        """The user and context of each `wanted` request. Context is constant within a request."""
        ids = KnownIds.exactly(wanted).match(self.ids)
        firsts = np.unique(ids.codes, return_index=True)[1]
        places = locate(wanted.values, ids.values)
        problem = f"has no row to predict in {ids.file}. Check the id columns of both files."
        wanted.refuse(places < 0, problem)
        first, details = firsts[places[wanted.codes]], self.details
        owners = users.match(self.users)
        if (other := owners.codes != owners.codes[firsts][ids.codes]).any():
            raise InputError(ids.describe(int(other.argmax()), "has a second user. Keep one."))

        def is_context(values: Floats) -> bool:
            shared = np.array_equal(values, values[firsts][ids.codes], equal_nan=True)
            return shared and not np.isnan(values).all()

        categories = {
            name: column[first]
            for name, column in details.categories.items()
            if is_context(np.where(column.codes < 0, np.nan, column.codes))
        }
        numbers = {name: c[first] for name, c in details.numbers.items() if is_context(c)}
        began = undated(len(first))
        if details.dated:
            began = pd.Series(details.time).groupby(ids.codes).min().to_numpy()[ids.codes[first]]
        blank = no_ids(len(first))
        return owners.cells[first], Table(blank, blank, began, numbers, categories)


@dataclass(frozen=True)
class TestFile:
    """The file that `holdout.test` names, in up to three parts. Without that key it is empty."""

    # What the test's users did before: session prefixes, or the items of `events.held`.
    known: list[EventsFile] = field(default_factory=list)
    shown: EventsFile | None = None  # with `events.taken`, the impressions to rank
    request_rows: RequestRows | None = None  # each request's id, user and context

    @classmethod
    def read(cls, sources: Sources, spec: Spec) -> Self:
        if spec.holdout is None or (file := spec.holdout.test) is None:
            return cls()
        if spec.labelled_rows:
            return cls._of_rows(sources, spec, file)
        rows = EventRows.read(sources, spec, file)
        if (mask := spec.holdout.masked) is None:
            return cls([EventsFile.of(rows)])
        items = rows.sheet[spec.events.item]
        if not (masked := (items.values == mask)[items.codes]).any():
            raise InputError(f"{items.file}: no {items.name} is {mask!r}, as holdout.masked says.")
        asked = rows.take(masked)
        asked.users.refuse_repeats("has a second masked row, where only the next can be.")
        _require_last(rows, masked)
        request_rows = RequestRows(asked.users, asked.users, asked.details())
        return cls([EventsFile.of(rows.take(~masked))], request_rows=request_rows)

    @property
    def requests(self) -> Column:
        """The request of each of the file's rows, or of each item that is shown."""
        if self.shown is None:
            return self.request_rows.ids if self.request_rows else self.known[0].users
        assert self.request_rows is not None
        ids = self.shown.details.request
        assert ids is not None
        rows = self.shown.items.rows
        return replace(self.request_rows.ids, rows=rows, codes=ids.codes, values=ids.categories)

    def with_matching_columns(self, events: list[EventsFile]) -> tuple[Self, list[EventsFile]]:
        """Read the test's and the training files' columns alike, whatever stray cells one has."""
        files = [*events, *self.known, *filter(None, [self.shown])]
        logs, places = [file.details for file in files], [file.users for file in files]
        if rows := self.request_rows:
            logs, places = [*logs, rows.details], [*places, rows.ids]
        logs = with_matching_categories(logs)
        if self.shown:
            logs = with_context_restored(logs, places)
        files = [replace(file, details=own) for file, own in zip(files, logs, strict=False)]
        shown = files.pop() if self.shown else None
        rows = replace(rows, details=logs[-1]) if rows else None
        return type(self)(files[len(events) :], shown, rows), files[: len(events)]

    def grouped_like_test(self, spec: Spec, events: list[EventsFile]) -> list[EventsFile]:
        """The training files, with their rows grouped into requests as the test's are."""
        if self.request_rows is None or spec.holdout is None or not spec.labelled_rows:
            return events
        ids, users, training = self.request_rows.ids, self.request_rows.users, events[0]
        if self.shown:
            assert training.details.request is not None
            one_row_per_request = len(training.details.request.categories) == len(training.items)
            if one_row_per_request and len(ids) >= 2 * len(ids.values):
                raise InputError(
                    f"{ids.file} has several rows for one {ids.name}, but {training.items.file} "
                    f"shows no such list to learn from. Give its rows their {ids.name} too."
                )
            return events
        # If most test users are also training users, each training row is its own request.
        known = text_index().append([file.users.values for file in events]).unique()
        returning = 2 * among(users.values, known).sum() > len(users.values)
        if returning and spec.holdout.id in (None, spec.events.user):
            return [file.with_a_request_for_each_row() for file in events]
        return events

    @classmethod
    def _of_rows(cls, sources: Sources, spec: Spec, file: str) -> Self:
        assert spec.holdout
        if spec.events.user == ROW and spec.holdout.id is None:
            raise InputError(
                f"{file}: set holdout.id to the column that the sample's ids name, "
                f'or to "{ROW}" if no single column names its rows.'
            )
        rows = EventRows.read(sources, spec, file, unlabelled=True)
        assert rows.requests is not None
        request_rows = RequestRows(rows.requests, rows.users, rows.details())
        declared = [*spec.events.numbers, *spec.events.categories, *spec.events.text]
        known = request_rows.details.numbers | request_rows.details.categories
        if lacking := [name for name in declared if name not in known]:
            log.info("%s has no %s, which can only describe the past", file, ", ".join(lacking))
        if spec.events.label:
            return cls(EventsFile.held_in(rows), EventsFile.of(rows), request_rows)
        rows.requests.refuse_repeats(
            "is there twice. Set holdout.id to a column that names each row or, if the rows are "
            "items that were shown, set events.taken."
        )
        return cls(EventsFile.held_in(rows), request_rows=request_rows)


def _require_last(rows: EventRows, masked: Bools) -> None:
    """Refuse events after a masked row: they would be taken for the session's history."""
    details = rows.details()
    moment = pd.Series(details.time if details.dated else details.order)
    early = masked & (moment < moment.groupby(rows.users.codes).transform("max")).to_numpy()
    problem = "goes on after this masked row, which must be its last. Remove the later rows."
    rows.users.refuse_cells(early, problem)


def shown_lists(impressions: Log) -> IdLists:
    """By request, the distinct items that it is shown."""
    assert impressions.request is not None
    rows, items = impressions.request, impressions.item
    pairs = pd.DataFrame({"row": rows.codes, "item": items.codes}).drop_duplicates()
    pairs = pairs.sort_values(["row", "item"])
    lengths: Ints = np.bincount(pairs.row, minlength=len(rows.categories))
    return IdLists.from_lengths(rows.categories, lengths, pairs.item.to_numpy(), items.categories)


def spelled_as(impressions: Log, rows: Column) -> Log:
    """With the ids of its requests as the sample spells them."""
    assert impressions.request is not None
    ids = impressions.request.categories
    column = Column(rows.file, rows.name, np.zeros(len(ids), int), np.arange(len(ids)), ids)
    matched = KnownIds.exactly(rows).match(column).categorical()
    return replace(impressions, request=matched[impressions.request.codes])
