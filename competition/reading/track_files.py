"""A track's files: the sample submission, the validation users' truth and given candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.competition.errors import InputError
from shortlist.competition.layouts.layout import LISTS, Layout, LearnedSample
from shortlist.competition.layouts.pairs import PairRows
from shortlist.competition.layouts.registry import learn_layout
from shortlist.competition.layouts.sample import Sample
from shortlist.competition.layouts.spelling import Spelling, lost_width, unpadded
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS, SETS
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.reading.columns import Column
from shortlist.competition.reading.folder import Sources
from shortlist.competition.reading.forms.baskets import read_baskets
from shortlist.competition.reading.forms.long_lists import (
    ordering_column,
    relevant,
)
from shortlist.competition.reading.ids import KnownIds, among
from shortlist.competition.reading.list_files import (
    ListFile,
    named_columns,
    require_header,
)
from shortlist.competition.reading.list_tables import lists_in
from shortlist.competition.reading.parquet import ParquetTable
from shortlist.competition.reading.request_files import RequestRows, TestFile
from shortlist.competition.reading.row_keys import HeldTable, RowKey
from shortlist.competition.reading.sample_keys import find_row_key
from shortlist.competition.reading.tables import SourceTable, plain_name
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import Spec, TrackSpec
from shortlist.competition.text import text_index
from shortlist.competition.track import Track


@dataclass(frozen=True)
class SampleSubmission:
    table: SourceTable
    learned: LearnedSample
    template: Sample
    rows: Column  # (rows,) their ids
    users: Column  # (rows,) the user behind each
    baskets: RequestRows | None = None
    spelling: Spelling = field(default_factory=Spelling)

    def matching(self, ids: Sequence[Column]) -> Self:
        """Strip leading zeros from the row ids, if none of the `ids` columns has them."""
        known = text_index().append([column.values for column in ids])
        if self.rows is not self.users or not (width := lost_width(self.rows.values, known)):
            return self
        rows = unpadded(self.rows, width)
        return replace(self, rows=rows, users=rows, spelling=Spelling(rows=width))


def read_sample(sources: Sources, spec: Spec, track: TrackSpec, test: TestFile) -> SampleSubmission:
    """Its rows and its layout. Its lists are placeholders, which show only how to write ids."""
    row_names = [*filter(None, [spec.holdout.id if spec.holdout else None]), spec.events.user]
    file = table = sources.table(track.users, track, track.header or row_names)
    names, key, others = named_columns(file), None, list[str]()
    if names and not (track.header or track.targets or track.rows == "baskets"):
        key, others = find_row_key(sources, spec, test, file, names)
    added = [*key.added] if key else []
    if key or others:
        held = HeldTable.of(file, names)
        held = key.apply(held) if key else held
        table = HeldTable(held.name, held.rows, held.cells.drop_columns(others))
    # The column that says what was taken is the one to predict, under any metric.
    says_taken = spec.events.label is not None and table.position(spec.events.label) is not None
    learned = learn_layout(
        table,
        [name for name in added if name != spec.events.item] + row_names,
        [spec.events.item],
        layout=track.layout,
        header=track.header,
        k=track.k,
        of_pairs=METRICS[track.metric].output == PAIRS or says_taken,
        whole_ids=bool(track.targets),
        row_ids=spec.events.item in added,
    )
    sample = _template(file, learned, track, key)
    rows = learned.rows
    if track.rows == "baskets":
        baskets = read_baskets(sources, spec.events, spec.timezone, rows)
        return SampleSubmission(table, learned, sample, rows, baskets.users, baskets)
    if track.targets:
        users, kinds = split_row_ids(rows.values, track.targets)
        endings = ", ".join(f"_{kind}" for kind in track.targets)
        naming = "If those are codes, give them names with events.kinds, and use the names here."
        rows.refuse(kinds < 0, f"ends in none of the track's targets: {endings}. {naming}")
        return SampleSubmission(table, learned, sample, rows, rows.with_values(users))
    return SampleSubmission(table, learned, sample, rows, rows)


def _template(
    file: SourceTable, learned: LearnedSample, track: TrackSpec, key: RowKey | None
) -> Sample:
    """What the submission copies. A plain list of ids gives only its rows."""
    layout, lines, names = learned.layout, learned.lines, tuple(named_columns(file))
    if lines and not layout.of_pairs and METRICS[track.metric].output == SETS:
        lines = None  # The competitor chooses each list's length.
    sample = Sample(layout, layout.header, learned.rows.cells, lines, key=key)
    if len(names) == 1 and not key:
        return sample
    if not track.header and {*names} != {*layout.header}:
        ids = () if lines or not layout.has_line_per_item else layout.header
        kept = [name for name in names if name not in (*layout.answers, *ids)]
        rows = learned.line_numbers if lines else learned.rows.rows
        assert rows is not None
        given = HeldTable.of(file, kept).at_rows(rows) if kept else None
        sample = replace(sample, header=names, given=given)
    elif not track.header:
        sample = replace(sample, header=names)
    # A Parquet file that stands in for a CSV is somebody's copy, and not what Kaggle wants.
    if isinstance(file, ParquetTable) and ".parquet" in track.users.lower():
        types = {plain_name(field.name): field.type for field in file.schema}
        columns = [(name, types.get(plain_name(name), pa.string())) for name in sample.header]
        return replace(sample, parquet=pa.schema(columns))
    return sample


def read_track(
    sources: Sources,
    spec: Spec,
    name: str,
    sample: SampleSubmission,
    users: KnownIds,
    listed: KnownIds,
    request_rows: RequestRows | None,
    shown: IdLists | None,
) -> tuple[Track, ListFile | None]:
    """The track, and the truth in its validation file.

    `listed` are its items or groups, and `shown` the candidates that the test's own file gives.
    """
    keys, layout = spec.tracks[name], sample.learned.layout
    spelling = replace(sample.spelling, items=lost_width(sample.learned.items, listed.ids))
    names_users = sample.rows is sample.users and not spec.labelled_rows
    row_ids = users if names_users else KnownIds.exactly(sample.rows)

    def require_names(rows: Column, lists: str) -> None:
        """Refuse a missing header: columns of unknown names were taken by position."""
        if plain_name(rows.name) != plain_name(spec.events.user):
            require_header(rows, lists, listed.ids.append(users.ids))

    def organisers_lists(file: str) -> ListFile:
        columns = keys.columns if len(keys.columns or ()) > 1 else None
        table = sources.table(file, keys.model_copy(update={"columns": columns}), layout.header)
        if layout.holds(table):
            return spelling.read(layout.read(table)).matched(row_ids, listed)
        row_names = [layout.row_column, spec.events.user]
        item_names = [layout.item_column, LISTS, spec.events.item]
        advice = "Give them the names that the sample has."
        lists = lists_in(table, row_names, item_names, ordering_column(table), listed.ids, advice)
        require_names(lists.users, lists.entries.name)
        return spelling.read(lists).matched(row_ids, listed)

    require_names(sample.rows, layout.item_column)
    rows = row_ids.match(sample.rows)
    rows.refuse_repeats()
    if request_rows := request_rows or sample.baskets:
        owners, context = request_rows.requests(rows, users)
    else:
        owners, context = users.match(sample.users).cells, None
    target = split_row_ids(rows.cells, keys.targets)[1] if keys.targets and not context else None
    allowed = _one_list(sources, spec, keys, layout, listed, spelling)
    given = None if shown is None else shown.reindex(rows.cells)
    if keys.candidates and allowed is None:
        given = replace(organisers_lists(keys.candidates), scores=None).lists()
        problem = f"has no candidates in {keys.candidates}. Add them there, or remove the row."
        rows.refuse(~among(rows.values, given.users[given.lengths > 0]), problem)
    to_order: IdLists | None
    if pairs := sample.learned.pairs:
        to_order = _sample_pairs(spelling.read(pairs).matched(row_ids, listed), given)
        given = to_order.distinct()
    elif layout.of_pairs:
        given = to_order = _given_pairs(rows, layout, given, allowed)
    else:
        to_order = given and _whole_lists(sample, given.reindex(rows.cells).distinct(), spelling)
    template = replace(sample.template, to_order=to_order)
    requests = rows.cells, owners, context, target, given
    track = Track(name, keys, template, *requests, allowed=allowed, spelling=spelling)
    _require_fitting_keys(track, rows.file)
    if keys.validation and keys.validation in sources:
        truth = relevant(organisers_lists(keys.validation))
        return replace(track, validation=truth.lists()), truth
    return track, None


def _whole_lists(sample: SampleSubmission, given: IdLists, spelling: Spelling) -> IdLists | None:
    """The items to put in order, if the sample has room for all the `given` candidates.

    They are the sample's own where it lists just those, as it may list one twice.
    """
    layout, counts = sample.learned.layout, sample.template.lengths
    if sample.table.position(layout.item_column) is None:
        return None
    if counts is not None and (counts <= given.lengths).all():
        return None
    own = spelling.read(layout.read(sample.table)).lists()
    own = replace(
        own.reindex(unpadded(sample.learned.rows, spelling.rows).cells), users=given.users
    )
    if (own.lengths < given.lengths).any():
        return None
    is_same = (given.find(own) >= 0).all() and (own.find(given) >= 0).all()
    return own if is_same and counts is not None else given


def _one_list(
    sources: Sources,
    spec: Spec,
    keys: TrackSpec,
    layout: Layout,
    listed: KnownIds,
    spelling: Spelling,
) -> pd.Index | None:
    """The allowed items, if the file of candidates is a single list for every request."""
    if keys.candidates is None:
        return None
    table = sources.table(keys.candidates, keys.model_copy(update={"columns": None}), [])
    names, item = named_columns(table), plain_name(spec.events.item)
    rows = {plain_name(layout.row_column), plain_name(spec.events.user)}
    if names[1:] and (plain_name(names[0]) != item or rows & {*map(plain_name, names)}):
        return None
    items = unpadded(table.read(names[:1]).ids(names[0]), spelling.items)
    items.refuse(items.values == spec.events.item, "is the header. Remove the rows above it.")
    if len(items) == 0:
        raise InputError(f"{table.name}: lists no items. Add them, or remove `candidates`.")
    require_header(items, "", listed.ids)
    return listed.match(items).values.sort_values()


def _sample_pairs(pairs: ListFile, given: IdLists | None) -> IdLists:
    """The pairs that the sample asks about, which must be among any candidates that are `given`."""
    lists = pairs.lists()
    if given is not None:
        problem = "isn't among the candidates of its row. Add it to them, or remove the row."
        pairs.entries.refuse_cells(given.find(lists) < 0, problem)
    return lists


def _given_pairs(
    rows: Column, layout: Layout, given: IdLists | None, allowed: pd.Index | None
) -> IdLists:
    """The pairs to predict, where the sample doesn't name their items."""
    if given is None and allowed is not None:
        given = IdLists.from_top(
            rows.cells, np.tile(np.arange(len(allowed)), (len(rows), 1)), allowed
        )
    if given is None:
        raise InputError(
            f"{rows.file}: doesn't say which items each row's numbers are for. Set the track's "
            "`candidates` or, if the test's rows are the pairs, events.taken."
        )
    given = given.reindex(rows.cells).distinct()
    if isinstance(layout, PairRows) and not layout.names_items:
        problem = "has room for one number, so it must have just one candidate."
        rows.refuse_cells(given.lengths != 1, problem)
    return given


def _require_fitting_keys(track: Track, sample: str) -> None:
    keys, layout, metric, key = track.spec, track.layout, track.metric, f"tracks.{track.name}"
    given = track.candidates
    if (
        keys.k
        and layout.k
        and keys.k > layout.k
        and (given is None or given.lengths.max() > layout.k)
    ):
        raise InputError(
            f"{key}.k is {keys.k}, but {sample} has {layout}, and {layout.k} ranks. Remove `k`."
        )
    if metric.at_k and not (keys.k or layout.k or layout.of_pairs):
        raise InputError(f"{key}.k: is missing. Set it to the number of ids that a list may have.")
    if metric.output == PAIRS and not layout.has_scores:
        raise InputError(
            f"{key}: {metric} needs a probability for each pair, but {sample} has {layout}. "
            "Choose a metric of lists."
        )
    if metric.output == SETS and layout.of_pairs and not layout.has_scores:
        raise InputError(
            f"{key}: {metric} needs a 1 or a 0 for each pair, but {sample} has {layout}."
        )
    if not metric.at_k and track.candidates is None:
        raise InputError(f"{key}: {metric} needs each row's `candidates`, to put them in order.")
    for option in ("groups", "targets", "only_repeats", "none"):
        if layout.of_pairs and getattr(keys, option):
            raise InputError(
                f"{key}.{option} can't go with {sample}, which has a row for each pair."
            )
