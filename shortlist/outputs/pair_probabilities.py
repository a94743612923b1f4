"""Probabilities for pairs: one number for every given candidate of every request.

In a run the members' log-odds are averaged. A blend of files averages their probabilities.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS, NoScore
from shortlist.competition.metrics.pair_metric import PairMetric
from shortlist.competition.metrics.scoring import Score, require_scores, score_pairs
from shortlist.competition.reading.ids import locate
from shortlist.ensembles.ensemble import BASELINE
from shortlist.ensembles.ranked import Ranked
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.matrix.sparse import lookup, row_shares
from shortlist.outputs.file_blend import FileBlend, MemberFile, RowWeights
from shortlist.outputs.level import Level
from shortlist.outputs.output import Output
from shortlist.submissions.entries import Entries, Findings
from shortlist.submissions.laid_out import on_asked_pairs
from shortlist.submissions.slots import ListRules

# Probabilities are clipped this far from 0 and 1, as one confident mistake can ruin a log loss.
CLIP = 1e-6
# A shift of the log-odds this large takes any clipped probability to 0 or 1.
MAX_SHIFT = 60
# The search for a file blend's weights stops at this step size, and ignores smaller gains.
MIN_STEP, MIN_GAIN = 1 / 16, 1e-6

Table: TypeAlias = sparse.csr_array  # (requests, items) with an entry for each allowed pair


class PairProbabilities(Output[dict[str, Table], Table]):
    metric: PairMetric

    name = PAIRS
    calibrated = scores_every_pair = True

    @classmethod
    def trains(cls, ranker: type[Ranker]) -> bool:
        """Pairs are compared across requests, so an order within each request is of no use."""
        return not ranker.only_orders_lists

    @property
    def needs_probabilities(self) -> bool:
        return self.metric.needs_probabilities

    def members(self, ranked: Ranked, level: Level) -> dict[str, Table]:
        assert ranked.requests.allowed is not None
        allowed = ranked.requests.allowed.sorted_indices()
        by_model = ranked.pair_probabilities() | {BASELINE: _by_popularity(allowed, level)}
        return {model: _table(allowed, values) for model, values in by_model.items()}

    def blend(self, members: dict[str, Table], weights: Mapping[str, float]) -> Table:
        """The baseline stands in if no member with a weight gives probabilities."""
        used = {model: w for model, w in weights.items() if w and model in members}
        used = used or {BASELINE: 1.0}
        log_odds = np.average([logit(members[model].data) for model in used], 0, [*used.values()])
        return _table(members[BASELINE], expit(log_odds))

    def each_alone(self, members: dict[str, Table]) -> dict[str, Table]:
        return members

    def gather(self, blocks: list[tuple[Ints, Table]], fold: Fold, ids: pd.Index) -> IdLists:
        """Each request's pairs, the likeliest first.

        A pair that no block has was ruled out: it gets about 0, or 1 if owned items count as true.
        """
        pairs = fold.candidate_lists()
        assert pairs is not None
        order = np.argsort(np.concatenate([positions for positions, _ in blocks]))
        table = sparse.vstack([block for _, block in blocks], format="csr")[order]
        rows, items = pairs.rows, locate(pairs.ids, ids)[pairs.codes]
        scores = np.asarray(table[rows, items]).ravel().clip(min=CLIP)
        if fold.task.owned_are_true:
            scores[lookup(fold.history.bought[fold.requests.users], rows, items) > 0] = 1
        if share := fold.task.positive_share:
            scores = _with_prior(scores, share, is_test=fold.number is None)
        ranked = np.lexsort((items, -scores, rows))
        return IdLists(pairs.users, pairs.offsets, items[ranked], ids, scores[ranked])

    def pair_values(self, predictions: IdLists) -> IdLists:
        assert predictions.scores is not None
        return replace(predictions, scores=self.metric.submitted(predictions.scores))

    def check(self, entries: Entries) -> Findings:
        errors, scores, metric = entries.pair_errors(), entries.file.scores, self.metric
        if scores is None:
            return Findings(errors)
        if metric.binary and entries.rules.split == "test":
            wrong, problem = ~np.isin(scores, [0, 1]), f"needs a 1 or a 0 under {metric}."
        else:
            wrong = (scores < 0) | (scores > 1)
            problem = "has a probability that isn't from 0 to 1."
        return Findings(errors + entries.file.entries.tally(wrong, problem))

    def as_submitted(
        self,
        name: object,
        predictions: IdLists,
        rules: ListRules | None = None,
        candidates: IdLists | None = None,
    ) -> IdLists:
        """With a number for exactly the `candidates`."""
        if self.metric.binary and predictions.scores is None:  # so each listed item gets a 1
            ones = replace(predictions, scores=np.ones(len(predictions.codes)))
            return ones if candidates is None else ones.on_pairs(candidates, missing=0)
        require_scores(name, predictions, self.metric)
        return predictions if candidates is None else on_asked_pairs(name, predictions, candidates)

    def score(self, predictions: IdLists, truth: IdLists, skip_empty: bool | None = False) -> Score:
        return score_pairs(predictions, truth, self.metric)

    def file_blend(
        self, files: Sequence[MemberFile], rules: ListRules, users: pd.Index
    ) -> FileBlend:
        assert rules.candidates is not None
        pairs, members = rules.candidates.reindex(users), []
        for file in files:
            scores = self.as_submitted(file.name, file.read(), rules, pairs).scores
            assert scores is not None
            # Under AUC a member may give any numbers. Their percentile ranks are averaged then.
            if ((scores < 0) | (scores > 1)).any():
                scores = pd.Series(scores).rank(pct=True).to_numpy()
            members.append(scores)
        return Average(self.metric, pairs, np.array(members, float))


def _table(allowed: Table, values: Floats) -> Table:
    """From a probability for each entry of `allowed`, whose indices are sorted."""
    entries = values.clip(CLIP, 1 - CLIP).astype(float), allowed.indices, allowed.indptr
    return sparse.csr_array(entries, allowed.shape)


def _with_prior(probabilities: Floats, share: float, *, is_test: bool) -> Floats:
    """The prior correction: logit p + logit(the test's `share`) - logit(training's share).

    A fold's pairs are like training's, so their mean is that share. The test's pairs are not, and
    there the same shift is found as the one that makes their mean the test's share.
    """
    log_odds = logit(probabilities)  # A pair that is certain stays so.

    def excess(shift: float) -> float:
        return float(expit(log_odds + shift).mean() - share)

    if not is_test:
        shift = logit(share) - logit(np.clip(probabilities.mean(), CLIP, 1 - CLIP))
    elif excess(-MAX_SHIFT) < 0:
        shift = brentq(excess, -MAX_SHIFT, MAX_SHIFT)
    else:
        raise InputError(
            f"positive_share is {share:g}, but {np.mean(probabilities == 1):.2g} of the test's "
            "pairs are items that their users own, which count as true. Count those in."
        )
    return np.asarray(expit(log_odds + shift)).clip(CLIP, np.maximum(probabilities, 1 - CLIP))


def _by_popularity(allowed: Table, level: Level) -> Floats:
    """(pairs,) click-through rates. Without impressions, a request's shares sum to 1."""
    entries = level.rates[allowed.indices], allowed.indices, allowed.indptr
    rates = sparse.csr_array(entries, allowed.shape)
    return np.asarray((row_shares(rates) if level.history.negatives is None else rates).data)


class Average(FileBlend):
    """The weighted mean of the members' probabilities."""

    def __init__(self, metric: PairMetric, pairs: IdLists, members: Floats) -> None:
        self.metric, self.pairs, self.users, self.ids = metric, pairs, pairs.users, pairs.ids
        self.members = members  # (members, pairs) from 0 to 1

    @property
    def widths(self) -> list[int]:
        return [len(self.pairs.codes) // len(self.pairs) + 1] * len(self.members)

    def alone(self) -> list[IdLists]:
        return [replace(self.pairs, scores=scores) for scores in self.members]

    def blended(self, weights: RowWeights) -> IdLists:
        by_row = np.zeros((len(self.pairs), len(self.members)))
        for rows, own in weights:
            by_row[rows] = own
        scores = (by_row[self.pairs.rows] * self.members.T).sum(axis=1)
        return replace(self.pairs, scores=scores.clip(0, 1))

    def best_weights(self, rows: Ints, truth: IdLists) -> list[float]:
        """From even weights, step towards or away from a member. Halve the step if none gains."""
        metric, pairs = self.metric, self.pairs
        row = truth.users.get_indexer(pairs.users)[pairs.rows]
        members, true = self.members[:, row >= 0], truth.find(pairs)[row >= 0] >= 0
        mix = np.ones(len(true)) if truth.weights is None else truth.weights[row[row >= 0]]
        mix = mix * truth.class_weights(true)

        def score(weights: Floats) -> float:
            return metric.gain(metric.parts(weights @ members, true, mix)[0].sum())

        alone = np.eye(len(members))
        best, step = alone.mean(axis=0), 1.0
        try:
            current = score(best)
        except NoScore:  # so these rows favour no member
            return [float(weight) for weight in best]
        while step >= MIN_STEP:
            moved = np.vstack([best + step * (alone - best), best - step * alone * best])
            trials = [trial / trial.sum() for trial in moved if trial.any()]
            values = [*map(score, trials)]
            if max(values) > current + MIN_GAIN:
                best, current = trials[int(np.argmax(values))], max(values)
            else:
                step /= 2
        return [float(weight) for weight in best]

    def similarity(self) -> Floats:
        """Spearman's correlation."""
        return np.asarray(pd.DataFrame(self.members.T).rank().corr().fillna(0))
