"""A track: one submission file, with its rows and its rules."""

from dataclasses import dataclass, field

import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.spec import Split, TrackSpec


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    header: tuple[str, str]
    users: pd.Index  # the rows that the submission must have, in the sample's order
    validation: IdLists | None = None  # the truth in the track's own validation file
    candidates: IdLists | None = None  # by row, the only items that it may list
    # Where the rows are coming baskets: whose each is, and its known values of `Log.numbers`.
    owners: pd.Index | None = None
    context: dict[str, Floats] = field(default_factory=dict)
    own_metric: type[Metric] | None = None  # from Python, in place of the one that `spec` names

    @property
    def metric(self) -> Metric:
        weights = {kind: target.weight for kind, target in self.spec.targets.items()}
        return (self.own_metric or METRICS[self.spec.metric])(self.spec.k, weights)

    def users_of(self, rows: pd.Index, split: Split) -> pd.Index:
        """The user behind each row's id. Validation rows name users in place of baskets."""
        if self.spec.targets:
            return split_row_ids(rows, self.spec.targets)[0]
        if self.owners is not None and split == "test":
            return self.owners[self.users.get_indexer(rows)]
        return rows
