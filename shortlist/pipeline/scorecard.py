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
from shortlist.store.record import Demand, ModelScore

DEMAND_ITEMS = 40


class Scorecard:
    """Collects every model's answers block by block, and has the Output score them at the end.

    Its rows are those of all its folds, one fold after another. `part` is a position among those.
    """

    def __init__(
        self, competition: Competition, track: Track, folds: list[Fold], truth: IdLists, final: str
    ) -> None:
        """`final` is the model whose predictions are submitted."""
        self.track, self.output, self.folds, self.final = track, output_of(track), folds, final
        self.ids = [item_ids(competition, fold.history, track) for fold in folds]
        self.lists = truth.reindex(folds[0].ids.append([fold.ids for fold in folds[1:]]))
        self.truths = [truth.matrix(f.ids, ids) for f, ids in zip(folds, self.ids, strict=True)]
        self.scored = (self.lists.lengths > 0) | (not track.spec.skip_empty)
        if track.metric.needs_both_classes and (candidates := self._candidates()):
            self.scored &= has_both_classes(candidates, self.lists, track.metric)
        self.funnel = Funnel(track, len(self.lists), int(self.scored.sum()))
        self.unserved = 0
        # By model, then part.
        self._answers: dict[str, list[list[tuple[Ints, Any]]]] = defaultdict(
            lambda: [[] for _ in folds]
        )

    def _candidates(self) -> IdLists | None:
        given = [
            IdLists.from_matrix(fold.ids, fold.requests.allowed, ids)
            for fold, ids in zip(self.folds, self.ids, strict=True)
            if fold.requests.allowed is not None
        ]
        return IdLists.concat(given) if given else None

    def add(self, part: int, block: Block, level: Level, answer: Any) -> None:
        self.unserved += self.output.unserved(block.members, self.final)
        answers = self.output.each_alone(block.members) | {self.final: answer}
        self._add(part, block.positions, answers)

    def _add(self, part: int, positions: Ints, answers: dict[str, Any]) -> None:
        for model, answer in answers.items():
            self._answers[model][part].append((positions, answer))

    def scores(self) -> dict[str, ModelScore]:
        """Over all the folds together, for each model that served every block."""
        output, blocks, scores = self.output, [*map(len, self._answers[self.final])], {}
        for model, parts in self._answers.items():
            if [*map(len, parts)] == blocks:
                lists = IdLists.concat(
                    [*map(output.gather, map(list, parts), self.folds, self.ids)]
                )
                score = output.score(lists, self.lists, self.track.spec.skip_empty)
                scores[model] = ModelScore.of(score.per_user, score.clusters)
        return scores

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """The first fold's forecast and actual purchase rates, where either is highest."""
        truth = self.truths[0]
        actual = truth.sign().sum(axis=0)[: len(forecast)] / truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[0][i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]


class ListScorecard(Scorecard):
    """Scores each block's lists at once, as those of every model are too large to keep."""

    def add(self, part: int, block: Block, level: Level, answer: Ints) -> None:
        super().add(part, block, level, answer)
        rows = block.positions
        users, shares = self.folds[part].requests.users[rows], self._shares[self._rows(part, rows)]
        self.funnel.add(block, level, answer, users, self.truths[part][rows], shares)

    def _add(self, part: int, positions: Ints, answers: dict[str, Ints]) -> None:
        truth, rows = self.truths[part][positions], self._rows(part, positions)
        for model, top in answers.items():
            self._values[model][rows] = self.output.metric.of_top(top, truth)

    def _rows(self, part: int, positions: Ints) -> Ints:
        return positions + sum(map(len, self.folds[:part]))

    def scores(self) -> dict[str, ModelScore]:
        """Popularity stands in for the requests that a source doesn't serve, such as new users'."""
        clusters = None if self.lists.clusters is None else self.lists.clusters[self.scored]

        def score(own: Floats) -> ModelScore:
            values = np.where(np.isnan(own), self._values[BASELINE], own) * self._shares
            return ModelScore.of(values[self.scored], clusters)

        return {model: score(own) for model, own in self._values.items()}

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """By model, (rows,) each request's score."""
        return defaultdict(lambda: np.full(len(self.lists), np.nan))

    @cached_property
    def _shares(self) -> Floats:
        """(rows,) each request's weight in the metric: 1 on average over those that are scored."""
        scored, mix, shares = self.scored, self.lists.weights, np.zeros(len(self.scored))
        true = np.concatenate([np.diff(truth.indptr) for truth in self.truths])[scored]
        mix = None if mix is None else mix[scored]
        shares[scored] = self.output.metric.shares(self.lists.users[scored], true, mix)
        return shares


def scorecard_for(
    competition: Competition, track: Track, folds: list[Fold], truth: IdLists, final: str
) -> Scorecard:
    kind = ListScorecard if isinstance(output_of(track), TopK) else Scorecard
    return kind(competition, track, folds, truth, final)
