"""A track: one submission file, with its rows and its rules."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.layouts.pairs import VALUE, PairRows
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.layouts.spelling import Spelling
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import MAX_K, PAIRS, SETS, Metric
from shortlist.competition.metrics.registry import METRICS, for_lists, for_pairs
from shortlist.competition.spec import Split, TrackSpec
from shortlist.competition.table import Log


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    layout: Layout
    rows: pd.Index  # (rows,) the ids of the test's requests, in the sample's order
    users: pd.Index  # (rows,) who makes each
    context: Log | None = None  # (rows,) each request's own columns, if a file gives any
    target: Ints | None = None  # (rows,) which of the track's targets each asks for
    candidates: IdLists | None = None  # by request, the only items that it may list
    validation: IdLists | None = None  # the truth in the track's own validation file
    allowed: pd.Index | None = None  # the only items that any row may list
    own_metric: type[Metric] | None = None  # from Python, in place of the one that `spec` names
    spelling: Spelling = field(default_factory=Spelling)
    sample_lengths: Ints | None = None  # (rows,) where the sample says how long each list is
    shown_twice: IdLists | None = None  # by row, the candidates that the sample lists twice

    @property
    def header(self) -> tuple[str, ...]:
        return self.layout.header

    def row_column(self, user: str) -> str:
        """What frames call its rows: the `user` column, unless they are baskets or targets."""
        if self.rows.equals(self.users):
            return user
        return "row" if (name := self.layout.row_column) == user else name

    def listed_column(self, item: str) -> str:
        """What frames call the ids that it lists: the `item` column, unless they are groups."""
        return self.layout.item_column if self.spec.groups else item

    def layout_of(self, split: Split) -> Layout:
        """A split's layout. A validation file can't reuse the sample's pairs or lengths."""
        layout = self.layout
        if split != "test" and isinstance(layout, RankRows) and self.lengths is not None:
            return layout if self.candidates is None else replace(layout, count=None)
        if split == "test" or not isinstance(layout, PairRows):
            return layout
        names = ("row", "item")
        if self.metric.output != PAIRS:
            return RankRows((*names, "rank"), *names, "rank")
        if layout.names_items:
            return replace(layout, order=None)
        return PairRows((*names, VALUE), "row", VALUE, "item")

    @property
    def rows_are_users(self) -> bool:
        """Whether a request is just a user, with no context, target or given candidates."""
        return self.context is None and self.target is None and self.candidates is None

    @property
    def metric(self) -> Metric:
        weights = {kind: target.weight for kind, target in self.spec.targets.items()}
        kind = self.own_metric or METRICS[self.spec.metric]
        kind, lists = (
            (for_pairs if self.layout.of_pairs else for_lists)(kind),
            self.candidates,
        )
        is_short = self.sample_lengths is None and (self.spec.k or self.layout.k)
        if kind.at_k or kind.output == PAIRS or is_short or lists is None:
            return kind(self._k, weights)
        # A metric without a cut-off scores the whole of each list.
        return kind(self.layout.k or max(self._k, int(lists.lengths.max(initial=1))), weights)

    @cached_property
    def lengths(self) -> Ints | None:
        """(rows,) each test list's length, unless the competitor chooses it, as under F1."""
        if self.metric.output in (SETS, PAIRS):
            return None
        if self.layout.of_pairs and self.candidates is not None:
            return self.candidates.reindex(self.rows).lengths
        return self.sample_lengths

    @property
    def depth(self) -> int:
        """How many ids are ranked for a row. The sample may ask for more than the metric counts."""
        if self.metric.output == SETS:
            return self.metric.k
        longest = self.layout.k or (0 if self.lengths is None else int(self.lengths.max()))
        return max(self.metric.k, longest)

    @property
    def _k(self) -> int:
        """Where neither the track nor its sample says, a list has room for all its candidates."""
        if k := self.spec.k or self.layout.k:
            return k
        lists = self.candidates
        return MAX_K if lists is None else min(int(lists.lengths.max(initial=1)), MAX_K)
