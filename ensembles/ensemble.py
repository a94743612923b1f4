"""The fitted recipe for a block of requests: candidates, features, rankers, and each one's list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.requests import Requests
from shortlist.ensembles.blend import Ranking
from shortlist.ensembles.cutoff import CutOff
from shortlist.ensembles.list_maker import SPARE_PLACES, ListMaker, Members
from shortlist.ensembles.pool import Candidates, Pool
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.features.feature import Columns, Feature, Pairs, as_matrix
from shortlist.features.matrix.best import Best

# The first of the rankers goes by this name among a run's models.
RANKER, BLEND, POOL = "ranker", "blend", "pool"
# A later ranker scores this many times a list's length of the first one's best candidates.
CONTENDERS = 2


@dataclass(frozen=True)
class Ranked:
    """A block's candidates, and what the rankers make of them."""

    candidates: Candidates
    scores: dict[str, Floats]  # (pairs,) by ranker; NaN for a pair that it was spared
    probabilities: Floats | None  # (pairs,) if some ranker gives them


@dataclass(frozen=True)
class Ensemble:
    pool: Pool
    features: Sequence[Feature]
    rankers: Mapping[str, Ranker]  # none if there was no fold to learn from
    list_makers: Mapping[str, ListMaker]
    missed: float = 0.0  # how many of a request's true items the pool usually lacks
    one_each: bool = False  # whether every request has exactly one true item among its candidates

    def table(self, candidates: Candidates) -> Columns:
        """Every feature of the candidates."""
        families = {feature.name: feature.columns(candidates.pairs) for feature in self.features}
        return joined_columns(self.pool.columns(candidates), families)

    def rank(self, requests: Requests) -> Ranked:
        if not self.rankers:
            return Ranked(self.pool.gather(requests), {}, None)
        candidates, table = self._with_features(requests)
        pairs, names = candidates.pairs, next(iter(self.rankers.values())).names
        matrix, prior = as_matrix(table, len(pairs), names), self.pool.prior[pairs.item]
        scores: dict[str, Floats] = {}
        for name, ranker in self.rankers.items():
            if ranker.gives_odds or not scores or self._scores_every_pair:
                scores[name] = ranker.scores(matrix, prior)
                continue
            # Scoring takes much of the time, and no list will hold what the first ranker puts last.
            rows = self._contenders(pairs, scores[RANKER])
            scores[name] = np.full(len(pairs), np.nan)
            scores[name][rows] = ranker.scores(matrix.T.take(rows, axis=1).T, prior[rows])
        odds = [scores[name] for name, ranker in self.rankers.items() if ranker.gives_odds]
        return Ranked(candidates, scores, expit(np.mean(odds, axis=0)) if odds else None)

    def members(self, requests: Requests, tracks: list[str]) -> dict[str, Members]:
        ranked = self.rank(requests)
        return {track: self._members(self.list_makers[track], requests, ranked) for track in tracks}

    def importance(self) -> dict[str, float]:
        """Each feature's share of the gain, averaged over the rankers that can tell."""
        told = [(ranker, ranker.gains()) for ranker in self.rankers.values()]
        shares = [gains / gains.sum() for _, gains in told if gains is not None and gains.any()]
        return dict(zip(told[0][0].names, np.mean(shares, axis=0), strict=True)) if shares else {}

    def _with_features(self, requests: Requests) -> tuple[Candidates, Columns]:
        """One user's rows, as for several targets, share their candidates and most features."""
        users, user_of_row = np.unique(requests.users, return_inverse=True)
        apart = requests.allowed is not None or any(s.reads_context for s in self.pool.sources)
        if apart or len(users) == len(requests):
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

    def _contenders(self, pairs: Pairs, scores: Floats) -> Ints:
        """The positions of each request's best pairs, with plenty to spare for its list."""
        n = CONTENDERS * (self.pool.depth + SPARE_PLACES)
        best = Best.of_pairs(pairs.row, np.arange(len(pairs)), scores, len(pairs.users), n).items
        return np.sort(best[best != NO_ITEM])

    def _members(self, maker: ListMaker, requests: Requests, ranked: Ranked) -> Members:
        pairs, proposals = ranked.candidates.pairs, ranked.candidates.proposals
        rankings = {
            name: maker.ranking(name, best, pairs.users) for name, best in proposals.items()
        }
        for name, own in ranked.scores.items():
            rankings[name] = self._ranking(maker, name, pairs, own)
        cut_off = maker.usual_lengths(requests)
        if cut_off and ranked.probabilities is not None and maker.roll_up is None:
            cut_off = CutOff.for_f1(
                pairs, ranked.probabilities, maker.k, self.missed, none=maker.lists_none
            )
        proposed = {} if maker.roll_up else _proposed(ranked.candidates, len(self.pool.demand))
        probabilities = {}
        if maker.rates is not None:
            by_ranker = {name: self._probabilities(pairs, s) for name, s in ranked.scores.items()}
            probabilities = maker.probabilities(requests, by_ranker)
        kept, scores = None, ranked.probabilities if cut_off else ranked.scores.get(RANKER)
        if maker.kept and scores is not None:
            kept = Best.of_pairs(pairs.row, pairs.item, scores, len(requests), maker.kept)
        return Members(rankings, maker.popular(requests), cut_off, probabilities, proposed, kept)

    @property
    def _scores_every_pair(self) -> bool:
        return any(maker.rates is not None for maker in self.list_makers.values())

    def _probabilities(self, pairs: Pairs, log_odds: Floats) -> Floats:
        p = expit(log_odds)
        return p / np.bincount(pairs.row, p)[pairs.row] if self.one_each else p

    def _ranking(self, maker: ListMaker, name: str, pairs: Pairs, scores: Floats) -> Ranking:
        if maker.roll_up and self.rankers[name].gives_odds:
            groups = maker.roll_up.of_probabilities(pairs, expit(scores))
            return maker.group_ranking(groups, pairs.users)
        best = Best.of_pairs(pairs.row, pairs.item, scores, len(pairs.users), maker.width)
        return maker.ranking(name, best, pairs.users)


def joined_columns(sources: Columns, families: Mapping[str, Columns]) -> Columns:
    """A column whose name is taken gets its family's name before it."""
    columns = dict(sources)
    for family, own in families.items():
        for name, column in own.items():
            columns[f"{family}.{name}" if name in columns else name] = column
    return columns


def _proposed(candidates: Candidates, width: int) -> dict[str, sparse.csr_array]:
    pairs = candidates.pairs

    def marked(items: Ints, lengths: Ints) -> sparse.csr_array:
        starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
        return sparse.csr_array((np.ones(len(items), bool), items, starts), (len(lengths), width))

    proposed = {}
    for name, best in candidates.proposals.items():
        filled = best.items != NO_ITEM
        proposed[name] = marked(best.items[filled], filled.sum(axis=1))
    return proposed | {POOL: marked(pairs.item, np.bincount(pairs.row, minlength=len(pairs.users)))}
