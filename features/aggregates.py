"""Aggregates of every table as of the request: table × keys × span × summary.

    table    the log, the impressions, or a side table
    keys     the user, the item, both, or one of them and a category of the other or of the request.
             Before a next step, the user's last item is such a category
    span     all the rows before the request, or the table's last 200, 1,000, 5,000 … before it
    summary  the count or share of the rows, their lift, the days since the first and the last, the
             mean of a number, and the share of a kind of row

Spans are counted in rows, so they follow the table's own pace: minutes of a news feed, or months of
a bank's log. Where later rows are allowed, the spans also run forwards. Where lists were shown,
each column also gets its rank within the list, and its gap to the list's mean.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.in_list import gaps, ranks
from shortlist.features.keyed_tables import keyed_tables
from shortlist.features.summaries import GroupedTable, Rows, Span
from shortlist.features.table_keys import keys_of

SPANS = 200, 1000, 5000, 25_000, 125_000  # in rows
# Means and lifts need more rows than counts do.
MEAN_SPANS, LIFT_SPANS = (1000, 5000), (1000, 5000, 25_000)
# By suffix, how a column is compared with its list, and what that adds to its meaning.
IN_LIST: dict[str, tuple[Callable[[Ints, Floats], Floats], str]] = {
    "_rank": (ranks, ", as a rank within the list"),
    "_gap": (gaps, ", less its mean over the list"),
}


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    summary: Callable[..., Floats]  # of the `Rows` of each of the `keys`
    keys: tuple[str, ...]  # names of grouped tables
    in_list: tuple[str, ...]  # the suffixes of its variants


class Aggregates(Feature):
    name = "aggregates"
    point_in_time = True
    generated = True
    worth_caching = False

    @classmethod
    def applies(cls, history: History) -> bool:
        sides = any(not table.spec.is_profile for table in history.side_tables.values())
        return sides or history.has_timed_requests or history.negatives is not None

    def learn(self, history: History) -> None:
        self.reads_context = history.roles.has_context
        self.reads_whole_lists = history.test_impressions is not None
        self.grouped, self.plan = dict[str, GroupedTable](), list[Column]()
        tables = keyed_tables(history)
        any_live = any(table.is_live for table in tables)
        for table in tables:
            for key in keys_of(table, history):
                for own in key, *key.margins:
                    if (name := f"{table.name}_{own.name}") not in self.grouped:
                        self.grouped[name] = GroupedTable(table, own, history)
                grouped = self.grouped[f"{table.name}_{key.name}"]
                # The last rows of a table that has stopped grow ever older, which a fold that is
                # shorter than the test can't show. They serve only if no table has newer ones.
                in_spans = table.is_live or not any_live
                self.plan += _columns_of(grouped, in_spans=in_spans, in_list=self.reads_whole_lists)
        self.lines = {column.name: column.meaning for column in self.plan}
        self.lines |= {c.name + s: c.meaning + IN_LIST[s][1] for c in self.plan for s in c.in_list}

    def columns(self, pairs: Pairs) -> Columns:
        moments, columns = pairs.requests.moments(self.history), Columns()
        rows = cache(lambda name: Rows(self.grouped[name], pairs, moments))
        for column in self.plan:
            wanted = [s for s in ("", *column.in_list) if column.name + s not in self.unused]
            values = column.summary(*map(rows, column.keys)) if wanted else np.zeros(0)
            for suffix in wanted:
                variant = IN_LIST[suffix][0](pairs.row, values) if suffix else values
                columns[column.name + suffix] = variant
        return columns

    def meaning(self, name: str) -> str:
        return self.lines.get(name, "")


def _columns_of(grouped: GroupedTable, *, in_spans: bool, in_list: bool) -> Iterator[Column]:
    table, key = grouped.table, grouped.key
    own, *margins = (f"{table.name}_{one.name}" for one in (key, *key.margins))
    rows = f"the rows for {key.phrase} in {table.title}"

    def spans(sizes: tuple[int, ...]) -> list[Span]:
        return _spans(grouped, sizes if in_spans else ())

    def column(name: str, meaning: str, summary: Callable[..., Floats]) -> Column:
        suffixes = (*IN_LIST,) if in_list and key.candidate else ()
        return Column(f"{own}_{name}", meaning, summary, (own,), suffixes)

    if key.has_category:
        for span in spans(LIFT_SPANS):
            about = f"the log lift over chance of {rows}{span.phrase}"
            lift = partial(_lift, span)
            yield Column(f"{own}_lift{span.suffix}", about, lift, (own, *margins), ())
        return
    for span in spans(SPANS):
        name, of_rows = ("count", Rows.count) if key.request else ("share", Rows.share)
        about = f"the {name} of {rows}{span.phrase}"
        yield column(name + span.suffix, about, partial(of_rows, span=span))
    for span in spans(() if key.request else MEAN_SPANS):
        for name in grouped.columns:
            about = f"the mean {name} of {rows}"
            if name in table.kinds:
                about = f"the share that are {name!r} of {rows}"
            summary = partial(Rows.mean, name=name, span=span)
            mean = column(f"{name}_mean{span.suffix}", about + span.phrase, summary)
            if name not in table.other_numbers:
                yield mean
            elif span.rows is None:
                yield replace(mean, in_list=())
    if grouped.is_timed:
        yield column("since_first", f"days since the first of {rows}", Rows.days_since_first)
        yield column("since_last", f"days since the latest of {rows}", Rows.days_since_last)
    if grouped.is_timed and not grouped.stops_at_request:
        yield column("until_next", f"days until the next of {rows}", Rows.days_until_next)
        yield column("until_last", f"days until the last of {rows}", Rows.days_until_last)


def _lift(span: Span, rows: Rows, *margins: Rows) -> Floats:
    return rows.lift(span, *margins)


def _spans(grouped: GroupedTable, sizes: tuple[int, ...]) -> list[Span]:
    """All the rows, and those of the spans that the table is long enough for."""
    fitting = [size for size in sizes if grouped.is_timed and size < len(grouped.table.rows)]
    forwards = [] if grouped.stops_at_request else [Span(size, forwards=True) for size in fitting]
    return [Span(), *map(Span, fitting), *forwards]
