"""The interface of every kind of output: top-k lists, F1 sets or a probability for each pair.

A metric names its kind, and `registry` looks it up.

In a run, for each block of requests:   Ranked → members → blend → gather → write
For prediction files:                    check, as_submitted → score, and file_blend
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.ensembles.ranked import Ranked
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.matrix.best import Best
from shortlist.outputs.file_blend import FileBlend, MemberFile
from shortlist.outputs.level import Level
from shortlist.submissions.entries import Entries, Findings
from shortlist.submissions.slots import ListRules
from shortlist.submissions.write import write_submission

Members = TypeVar("Members")  # each model's predictions for a block, before they are blended
Answer = TypeVar("Answer")  # a block's finished predictions


@dataclass(frozen=True)
class Output(ABC, Generic[Members, Answer]):
    metric: Metric
    k: int  # how many ids a list holds, which may be more than the metric counts
    none: str | None = None  # the id that stands for an empty truth

    name: ClassVar[str]  # what `Metric.output` calls it

    # What this kind of output needs from training.

    # Whether some ranker must give calibrated probabilities. Requests with no positive among
    # their candidates are then trained on too.
    calibrated: ClassVar[bool] = False
    # Whether every candidate's score is submitted. Sources can't be blend members then, as they
    # give only their best items, and no request is held out from the rankers.
    scores_every_pair: ClassVar[bool] = False
    learns_weights: ClassVar[bool] = False  # if not, the rankers are weighted evenly
    cuts_lists: ClassVar[bool] = False  # whether probabilities decide each list's length

    @classmethod
    def trains(cls, ranker: type[Ranker]) -> bool:
        """Whether this ranker is worth training in addition to the first."""
        return True

    @property
    def needs_probabilities(self) -> bool:
        """Whether a model must give calibrated probabilities to be a blend member."""
        return False

    def weighs(self, ranker: type[Ranker]) -> bool:
        """Whether this ranker can be a blend member."""
        return ranker.gives_odds or not self.needs_probabilities

    def search_weights(
        self,
        blocks: Sequence[Members],
        labels: sparse.csr_array,
        shares: Floats,
        start: Mapping[str, float],
    ) -> dict[str, float]:
        """Blend weights, from held-out blocks with their (requests, ids) labels and weights."""
        return dict(start)

    # In a run.

    @abstractmethod
    def members(self, ranked: Ranked, level: Level) -> Members:
        """Each blend member's predictions. `ranked` has already been through `level.of`."""

    @abstractmethod
    def blend(self, members: Members, weights: Mapping[str, float]) -> Answer: ...

    @abstractmethod
    def each_alone(self, members: Members) -> dict[str, Answer]:
        """The answer of the popularity baseline and of each member, for the validation report."""

    def unserved(self, members: Members, model: str) -> int:
        """For how many requests the baseline stands in for this model."""
        return 0

    def kept_depth(self, requests: int = 1) -> int:
        """How many of a request's scores a run stores beside its predictions."""
        return 0

    def kept_scores(
        self, members: Members, weights: Mapping[str, float], answer: Answer, n: int
    ) -> Best | None:
        """(requests, n) the best candidates and their scores. None if `kept_depth` is 0."""
        return None

    @abstractmethod
    def gather(self, blocks: list[tuple[Ints, Answer]], fold: Fold, ids: pd.Index) -> IdLists:
        """A fold's predictions, from each block's positions and answer. It may empty `blocks`."""

    # For prediction files.

    def write(self, path: Path, track: Track, predictions: IdLists, split: Split) -> None:
        if split == "test" and track.layout.of_pairs:
            predictions = self.pair_values(predictions)
        write_submission(path, track, predictions, split)

    @abstractmethod
    def pair_values(self, predictions: IdLists) -> IdLists:
        """With the numbers to submit, where the sample submission has a row for each pair."""

    @abstractmethod
    def check(self, entries: Entries) -> Findings:
        """What is wrong with a file's entries. Its header and its rows are checked elsewhere."""

    @abstractmethod
    def as_submitted(
        self,
        name: object,
        predictions: IdLists,
        rules: ListRules | None = None,
        candidates: IdLists | None = None,
    ) -> IdLists:
        """The predictions read from the file `name`, in the form in which they are scored.

        Give the track's `rules` and each request's given `candidates` where they are known.
        """

    @abstractmethod
    def score(self, predictions: IdLists, truth: IdLists, skip_empty: bool | None = False) -> Score:
        """The metric over the truth's requests."""

    @abstractmethod
    def file_blend(
        self, files: Sequence[MemberFile], rules: ListRules, users: pd.Index
    ) -> FileBlend:
        """Read these files' predictions for `users`, to be blended."""


AnyOutput: TypeAlias = Output[Any, Any]
