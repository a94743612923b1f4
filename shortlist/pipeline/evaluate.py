"""A recipe's score on one fold. Validation, backtests, tuning and ablations all call this.

The scorecard here is the only part of a run that reads the labels being predicted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.lists import IdLists
from shortlist.competition.splits import task_of, track_repeats, validation_truth
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.list_maker import BASELINE, ListMaker
from shortlist.ensembles.meanings import meanings_of
from shortlist.pipeline.job import Job
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.predict import Block, Prediction, item_ids, predict
from shortlist.store.record import Demand, ModelScore, SourceRecall, TrackRecord

DEMAND_ITEMS = 40


@dataclass(frozen=True)
class Evaluation:
    fold: str  # its name
    lists: IdLists
    record: TrackRecord
    per_user: dict[str, Floats]  # by model, values whose mean is its score


def evaluate(
    job: Job, tracks: Sequence[Track], fold: int = 0, most_rows: int | None = None
) -> dict[str, Evaluation]:
    """Fit on what came before the fold, predict it, and score every model.

    A track with no labels in the fold is left out. With `most_rows`, only a sample is predicted,
    which is the same for every recipe.
    """
    competition, evaluations = job.competition, dict[str, Evaluation]()
    truths = {t.name: truth for t in tracks if (truth := validation_truth(competition, t, fold))}
    for alike in sharing_a_task(competition, [track for track in tracks if track.name in truths]):
        key = job.data_key, job.recipe.key(), [track.name for track in alike], fold, most_rows
        compute = partial(_evaluate, job, alike, truths, fold, most_rows)
        evaluations |= job.remember("evaluations", key, compute, own=job.has_own_code)
    return evaluations


def _evaluate(
    job: Job, tracks: list[Track], truths: dict[str, IdLists], fold: int, most_rows: int | None
) -> dict[str, Evaluation]:
    now, rows, cards = Pass.of(job.competition, tracks[0], fold), {}, {}
    for track in tracks:
        truth, ids = truths[track.name], item_ids(job.competition, now.history, track)
        sample = np.sort(np.random.default_rng(0).permutation(len(truth))[:most_rows])
        rows[track.name] = truth.users.sort_values()[sample]
        cards[track.name] = Scorecard(track, truth, rows[track.name], ids, job.recipe.final)

    def watch(block: Block, maker: ListMaker, top: Ints) -> None:
        cards[block.track].add(block, maker, top)

    prediction = predict(job, now, tracks, rows, watch)
    return {t.name: _evaluation(job, now, t, prediction, cards[t.name]) for t in tracks}


class Scorecard:
    """Takes a track's lists block by block."""

    def __init__(
        self, track: Track, truth: IdLists, rows: pd.Index, ids: pd.Index, final: str
    ) -> None:
        self.metric, self.ids, self.final = track.metric, ids, final
        self.truth = truth.matrix(rows, ids)
        true = np.diff(self.truth.indptr)
        self.scored = (true > 0) | (not track.spec.skip_empty)
        self.shares = self.metric.shares(rows[self.scored], true[self.scored])
        self.worth: dict[str, Floats] = defaultdict(lambda: np.full(len(rows), np.nan))
        # True items proposed, rows with one proposed, and candidates.
        self.coverage: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
        self.unserved = 0

    def add(self, block: Block, maker: ListMaker, blend: Ints) -> None:
        members, truth = block.members, self.truth[block.positions]
        lists = {BASELINE: members.popular} | {n: r.items for n, r in members.rankings.items()}
        self.unserved += members.unserved(self.final)
        finished = {name: maker.finish(top, members) for name, top in lists.items()}
        for model, top in (finished | {self.final: blend}).items():
            self.worth[model][block.positions] = self.metric.of_top(top, truth)
        for source, items in members.proposed.items():
            self.coverage[source] += _coverage(items, truth)

    def per_user(self) -> dict[str, Floats]:
        """By model, (scored rows,) values whose mean is its score."""
        # A source that serves only seen users leaves the others to popularity.
        return {
            model: np.where(np.isnan(own), self.worth[BASELINE], own)[self.scored] * self.shares
            for model, own in self.worth.items()
        }

    def recall(self) -> dict[str, SourceRecall]:
        rows, purchases = self.truth.shape[0], max(self.truth.nnz, 1)
        return {
            source: SourceRecall(
                recall=hits / purchases, hit_rate=lucky / rows, candidates=size / rows
            )
            for source, (hits, lucky, size) in self.coverage.items()
        }

    def demand(self, forecast: Floats, sold: Bools) -> list[Demand]:
        """The items most forecast or most bought."""
        actual = self.truth.sum(axis=0)[: len(forecast)] / self.truth.shape[0]
        shown = np.argsort(-np.maximum(forecast, actual), kind="stable")[:DEMAND_ITEMS]
        return [
            Demand(item=self.ids[i], forecast=forecast[i], actual=actual[i], new=not sold[i])
            for i in shown
        ]


def _coverage(items: Ints, truth: sparse.csr_array) -> tuple[int, int, int]:
    true = truth.tocoo()
    found = (items[true.row] == true.col[:, None]).any(axis=1)
    return int(found.sum()), len(np.unique(true.row[found])), int(np.sum(items != NO_ITEM))


def _evaluation(
    job: Job, now: Pass, track: Track, prediction: Prediction, card: Scorecard
) -> Evaluation:
    history, lists = now.history, prediction.lists[track.name]
    requests = prediction.requests[track.name]
    record, per_user = blank_record(job, track), card.per_user()
    record.validation_users, record.unserved_users = int(card.scored.sum()), card.unserved
    record.scores = {model: ModelScore.of(values) for model, values in per_user.items()}
    record.recall = card.recall()
    gains, forecast = Counter[str](), np.zeros(len(history.items))
    for audience, fitted in prediction.fitted.items():
        ensemble = fitted.recommender
        if isinstance(ensemble, Ensemble) and track.name in ensemble.list_makers:
            share = history.audience(audience)[requests.users].mean()
            record.weights[audience] = dict(fitted.weights[track.name])
            gains.update({name: share * gain for name, gain in ensemble.importance().items()})
            forecast += share * ensemble.pool.demand
            record.meanings |= meanings_of(ensemble, requests)
    record.importance = {name: gain / gains.total() for name, gain in gains.most_common() if gain}
    if card.coverage and history.has_calendar:
        record.demand = card.demand(forecast, history.sold)
    return Evaluation(now.name, lists, record, per_user)


def blank_record(job: Job, track: Track) -> TrackRecord:
    repeats = track_repeats(job.competition, track)
    return TrackRecord.of(track, model=job.recipe.final, submission=False, repeats=repeats)


def sharing_a_task(competition: Competition, tracks: Sequence[Track]) -> Iterable[list[Track]]:
    by_task: dict[str, list[Track]] = {}
    for track in tracks:
        # Given candidates make a holdout of their own.
        own = track.name if track.candidates is not None else None
        by_task.setdefault(fingerprint(task_of(competition, track), own), []).append(track)
    return by_task.values()
