"""The fitted two-stage model: for a block of requests, candidates, features and rankers' scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.requests import Requests
from shortlist.ensembles.pool import Candidates, Pool
from shortlist.ensembles.ranked import SPARE_PLACES, Calibrated, Ranked
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.feature import Columns, Feature, Pairs, as_matrix
from shortlist.features.matrix.best import Best

# Names in a run's table of scores. RANKER is the first of the rankers, whatever its kind.
RANKER, BLEND, POOL = "ranker", "blend", "pool"
BASELINE = "popularity"  # the generator that fills short lists, and that models are compared with
# Later rankers rescore only the first one's top candidates: this many times (depth + SPARE_PLACES).
RESCORE_MULTIPLE = 2


@dataclass(frozen=True)
class Ensemble:
    pool: Pool
    features: Sequence[Feature]
    rankers: Mapping[str, Ranker]  # none if there was no fold to learn from
    missed: float = 0.0  # how many of a request's true items the pool usually lacks
    single_positive: bool = False  # whether each request has exactly one true candidate
    scores_every_pair: bool = False  # if not, a later ranker scores only the first one's best

    def table(self, candidates: Candidates) -> Columns:
        """Every feature of the candidates."""
        families = {feature.name: feature.columns(candidates.pairs) for feature in self.features}
        return joined_columns(self.pool.columns(candidates), families)

    def rank(self, requests: Requests) -> "RankedPool":
        if not self.rankers:
            return RankedPool(requests, self, self.pool.gather(requests), {})
        candidates, table = self._with_features(requests)
        pairs, names = candidates.pairs, next(iter(self.rankers.values())).names
        matrix, prior = as_matrix(table, len(pairs), names), self.pool.prior[pairs.item]
        scores: dict[str, Floats] = {}
        for name, ranker in self.rankers.items():
            if ranker.gives_odds or not scores or self.scores_every_pair:
                scores[name] = ranker.scores(matrix, prior)
                continue
            # Scoring takes much of the time, and no list will hold what the first ranker puts last.
            rows = self._pairs_to_rescore(pairs, scores[RANKER])
            scores[name] = np.full(len(pairs), np.nan)
            scores[name][rows] = ranker.scores(matrix.T.take(rows, axis=1).T, prior[rows])
        return RankedPool(requests, self, candidates, scores)

    def importance(self) -> dict[str, float]:
        """Each feature's share of the gain, averaged over the rankers that report gains."""
        each = [(ranker, ranker.gains()) for ranker in self.rankers.values()]
        shares = [gains / gains.sum() for _, gains in each if gains is not None and gains.any()]
        return dict(zip(each[0][0].names, np.mean(shares, axis=0), strict=True)) if shares else {}

    def _with_features(self, requests: Requests) -> tuple[Candidates, Columns]:
        """The requests' candidates and their features.

        Where possible, a user's several requests share candidates and context-free features.
        """
        users, user_of_row = np.unique(requests.users, return_inverse=True)
        unshared = requests.allowed is not None or any(s.reads_context for s in self.pool.sources)
        if unshared or len(users) == len(requests):
            candidates = self.pool.gather(requests)
            return candidates, self.table(candidates)

        shared = self.pool.gather(Requests(users))
        pairs, origin = shared.pairs.of_rows(user_of_row, requests)

        def repeated(columns: Columns) -> Columns:
            return {name: np.asarray(column)[origin] for name, column in columns.items()}

        def columns_of(feature: Feature) -> Columns:
            if not feature.reads_context:
                return repeated(feature.columns(shared.pairs))
            return feature.columns(pairs)

        families = {feature.name: columns_of(feature) for feature in self.features}
        proposals = {name: best.take(user_of_row) for name, best in shared.proposals.items()}
        candidates = Candidates(pairs, shared.votes[origin], proposals, scores={})
        return candidates, joined_columns(repeated(self.pool.columns(shared)), families)

    def _pairs_to_rescore(self, pairs: Pairs, scores: Floats) -> Ints:
        """The positions of each request's best pairs, well past the length of its list."""
        n = RESCORE_MULTIPLE * (self.pool.depth + SPARE_PLACES)
        best = Best.of_pairs(pairs.row, np.arange(len(pairs)), scores, len(pairs.users), n).items
        return np.sort(best[best != NO_ITEM])


@dataclass(frozen=True)
class RankedPool(Ranked):
    """A block's candidates, and each ranker's scores for them."""

    ensemble: Ensemble
    candidates: Candidates
    scores: dict[str, Floats]  # (pairs,) by ranker; NaN for a pair that it didn't score

    @property
    def models(self) -> list[str]:
        return [*self.candidates.proposals, *self.scores]

    @property
    def rankers(self) -> list[str]:
        return [*self.scores]

    @cached_property
    def probabilities(self) -> Floats | None:
        """(pairs,) from the mean log-odds of the calibrated rankers, if there are any."""
        odds = [self.scores[name] for name in self._calibrated_rankers]
        return expit(np.mean(odds, axis=0)) if odds else None

    @property
    def _calibrated_rankers(self) -> list[str]:
        return [name for name, ranker in self.ensemble.rankers.items() if ranker.gives_odds]

    def best(self, model: str, n: int) -> Best:
        if model not in self.scores:
            return self.candidates.proposals[model]
        pairs = self.candidates.pairs
        return Best.of_pairs(pairs.row, pairs.item, self.scores[model], len(self.requests), n)

    def leading(self, n: int) -> Best | None:
        return self.best(RANKER, n) if self.scores else None

    def calibrated(self, model: str | None = None) -> Calibrated | None:
        if model is None:
            p = self.probabilities
        else:
            p = expit(self.scores[model]) if model in self._calibrated_rankers else None
        return None if p is None else Calibrated(self.candidates.pairs, p, self.ensemble.missed)

    def pair_probabilities(self) -> dict[str, Floats]:
        row, by_ranker = self.candidates.pairs.row, {n: expit(s) for n, s in self.scores.items()}
        if self.ensemble.single_positive:
            return {name: p / np.bincount(row, p)[row] for name, p in by_ranker.items()}
        return by_ranker

    def proposed(self) -> dict[str, sparse.csr_array]:
        pairs, proposed = self.candidates.pairs, {}
        shape = len(self.requests), len(self.ensemble.pool.demand)

        def marked(items: Ints, lengths: Ints) -> sparse.csr_array:
            starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
            return sparse.csr_array((np.ones(len(items), bool), items, starts), shape)

        for name, best in self.candidates.proposals.items():
            filled = best.items != NO_ITEM
            proposed[name] = marked(best.items[filled], filled.sum(axis=1))
        return proposed | {POOL: marked(pairs.item, np.bincount(pairs.row, minlength=shape[0]))}


def joined_columns(sources: Columns, families: Mapping[str, Columns]) -> Columns:
    """All the columns in one table. A name that is taken is prefixed with its family's."""
    columns = dict(sources)
    for family, own in families.items():
        for name, column in own.items():
            columns[f"{family}.{name}" if name in columns else name] = column
    return columns
