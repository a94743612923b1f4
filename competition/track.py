"""A track: one submission file, with its rows and its rules."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.layouts.layout import Layout
from shortlist.competition.layouts.pairs import VALUE, PairRows
from shortlist.competition.layouts.rank_rows import RankRows
from shortlist.competition.layouts.sample import Sample
from shortlist.competition.layouts.spelling import Spelling
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import MAX_K, PAIRS, SETS, Metric
from shortlist.competition.metrics.registry import METRICS, for_lists, for_pairs
from shortlist.competition.reading.ids import locate
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.spec import Split, TrackSpec
from shortlist.competition.table import Log


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    sample: Sample
    rows: pd.Index  # (rows,) the ids of the test's requests, in the sample's order
    users: pd.Index  # (rows,) who makes each
    context: Log | None = None  # (rows,) each request's own columns, if a file gives any
    target: Ints | None = None  # (rows,) which of the track's targets each asks for
    candidates: IdLists | None = None  # by request, the only items that it may list
    validation: IdLists | None = None  # the truth in the track's own validation file
    allowed: pd.Index | None = None  # the only items that any row may list
    own_metric: type[Metric] | None = None  # from Python, in place of the one that `spec` names
    spelling: Spelling = field(default_factory=Spelling)

    @property
    def header(self) -> tuple[str, ...]:
        return self.sample.header

    @property
    def layout(self) -> Layout:
        return self.sample.layout

    def row_column(self, user: str) -> str:
        """What frames call its rows: the `user` column, unless they are baskets or targets."""
        if self.rows.equals(self.users):
            return user
        return "row" if (name := self.layout.row_column) == user else name

    def listed_column(self, item: str) -> str:
        """What frames call the ids that it lists: the `item` column, unless they are groups."""
        return self.layout.item_column if self.spec.groups else item

    def with_data_ids(self, file: ListFile) -> ListFile:
        """A file's ids as the data spells them, where the sample spells them otherwise."""
        if (spelled := self.sample.ids) is not None and not spelled.equals(self.rows):
            at = locate(ids := file.users.values, spelled)
            file = replace(file, users=file.users.with_values(ids.where(at < 0, self.rows[at])))
        return self.spelling.read(file)

    def sample_of(self, split: Split) -> Sample:
        """What a split's file follows. Validation has other requests, so only the layout."""
        if split == "test":
            return self.sample
        layout, names = self.layout, ("row", "item")
        if isinstance(layout, RankRows) and self.lengths is not None and self.candidates:
            layout = replace(layout, count=None)
        elif layout.of_pairs and self.metric.output != PAIRS:
            layout = RankRows((*names, "rank"), *names, "rank")
        elif isinstance(layout, PairRows) and not layout.names_items:
            layout = PairRows((*names, VALUE), "row", VALUE, "item")
        return Sample(layout, layout.header)

    def scored_part(self, truth: IdLists) -> IdLists:
        """A truth without the test's requests whose lists are too short to be scored."""
        if self.candidates is None or (least := self.spec.min_candidates) is None:
            return truth
        return truth.take(np.flatnonzero(self.candidates.reindex(truth.users).lengths >= least))

    @property
    def rows_are_users(self) -> bool:
        """Whether a request is just a user, with no context, target or given candidates."""
        return self.context is None and self.target is None and self.candidates is None

    @property
    def metric(self) -> Metric:
        weights = {kind: target.weight for kind, target in self.spec.targets.items()}
        kind = self.own_metric or METRICS[self.spec.metric]
        kind = (for_pairs if self.layout.has_scores else for_lists)(kind)
        lists = self.candidates
        is_whole = self.sample.lengths is not None and not self.layout.of_pairs
        is_short = not is_whole and (self.spec.k or self.layout.k)
        if kind.at_k or kind.output == PAIRS or is_short or lists is None:
            return kind(self._k, weights)
        # A metric without a cut-off scores the whole of each list.
        return kind(self.layout.k or max(self._k, int(lists.lengths.max(initial=1))), weights)

    @cached_property
    def lengths(self) -> Ints | None:
        """(rows,) each test list's length, unless the competitor chooses it, as under F1."""
        return None if self.metric.output in (SETS, PAIRS) else self.sample.lengths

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
