"""The scorer of a pass on a fold: the only part of a run that uses the labels being predicted."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.scoring import has_both_classes
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import BASELINE
from shortlist.outputs.level import Level
from shortlist.outputs.registry import output_of
from shortlist.outputs.top_k import TopK
from shortlist.pipeline.funnel import Funnel
from shortlist.pipeline.predict import Block, item_ids
from shortlist.store.record import Demand

DEMAND_ITEMS = 40


class Scorecard:
    """Collects every model's answers block by block, and has the Output score them at the end."""

    def __init__(
        self, competition: Competition, track: Track, fold: Fold, truth: IdLists, final: str
    ) -> None:
        """`final` is the model whose predictions are submitted."""
        self.track, self.output, self.fold, self.final = track, output_of(track), fold, final
        self.ids, self.lists = item_ids(competition, fold.history, track), truth.reindex(fold.ids)
        self.truth = truth.matrix(fold.ids, self.ids)
        self.scored = (self.lists.lengths > 0) | (not track.spec.skip_empty)
        if track.metric.needs_both_classes and (allowed := fold.requests.allowed) is not None:
            candidates = IdLists.from_matrix(fold.ids, allowed, self.ids)
            self.scored &= has_both_classes(candidates, self.lists, track.metric)
        self.funnel = Funnel(track, len(fold), int(self.scored.sum()))
        self.unserved = 0
        self._answers: dict[str, list[tuple[Ints, Any]]] = defaultdict(list)

    def add(self, block: Block, level: Level, answer: Any) -> None:
        self.unserved += self.output.unserved(block.members, self.final)
        self._add(block.positions, self.output.each_alone(block.members) | {self.final: answer})

    def _add(self, positions: Ints, answers: dict[str, Any]) -> None:
        for model, answer in answers.items():
            self._answers[model].append((positions, answer))

    def per_user(self) -> dict[str, Floats]:
        """(scored rows,) values whose mean is the score, for each model that served every block."""
        output, blocks, values = self.output, len(self._answers[self.final]), {}
        for model, answers in self._answers.items():
            if len(answers) == blocks:
                lists = output.gather([*answers], self.fold, self.ids)
                values[model] = output.score(lists, self.lists, self.track.spec.skip_empty).per_user
        return values

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """Forecast and actual purchase rates, for the items where either is highest."""
        actual = self.truth.sign().sum(axis=0)[: len(forecast)] / self.truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]


class ListScorecard(Scorecard):
    """Scores each block's lists at once, as those of every model are too large to keep."""

    def add(self, block: Block, level: Level, answer: Ints) -> None:
        super().add(block, level, answer)
        rows, users = block.positions, self.fold.requests.users
        self.funnel.add(block, level, answer, users[rows], self.truth[rows], self._shares[rows])

    def _add(self, positions: Ints, answers: dict[str, Ints]) -> None:
        truth = self.truth[positions]
        for model, top in answers.items():
            self._values[model][positions] = self.output.metric.of_top(top, truth)

    def per_user(self) -> dict[str, Floats]:
        """Popularity stands in for the requests that a source doesn't serve, such as new users'."""
        return {
            model: (np.where(np.isnan(own), self._values[BASELINE], own) * self._shares)[
                self.scored
            ]
            for model, own in self._values.items()
        }

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """By model, (rows,) each request's score."""
        return defaultdict(lambda: np.full(len(self.fold), np.nan))

    @cached_property
    def _shares(self) -> Floats:
        """(rows,) each request's weight in the metric: 1 on average over those that are scored."""
        scored, mix, shares = self.scored, self.lists.weights, np.zeros(len(self.scored))
        true, mix = np.diff(self.truth.indptr)[scored], None if mix is None else mix[scored]
        shares[scored] = self.output.metric.shares(self.fold.ids[scored], true, mix)
        return shares


def scorecard_for(
    competition: Competition, track: Track, fold: Fold, truth: IdLists, final: str
) -> Scorecard:
    kind = ListScorecard if isinstance(output_of(track), TopK) else Scorecard
    return kind(competition, track, fold, truth, final)
