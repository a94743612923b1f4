"""A track: one submission file, with its rows and its rules."""

from dataclasses import dataclass

import pandas as pd

from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.requests import RequestTable
from shortlist.competition.spec import TrackSpec


@dataclass(frozen=True)
class Track:
    name: str
    spec: TrackSpec
    header: tuple[str, str]
    requests: RequestTable
    validation: IdLists | None = None  # the truth in the track's own validation file
    allowed: pd.Index | None = None  # the only items that any row may list
    own_metric: type[Metric] | None = None  # from Python, in place of the one that `spec` names

    @property
    def rows(self) -> pd.Index:
        """The ids that the submission must have, in the sample's order."""
        return self.requests.ids

    @property
    def metric(self) -> Metric:
        weights = {kind: target.weight for kind, target in self.spec.targets.items()}
        return (self.own_metric or METRICS[self.spec.metric])(self.spec.k, weights)
