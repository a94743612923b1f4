"""The whole recipe for a block of users: candidates, ranker, roll-up, blend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shortlist.competition.arrays import Floats, Ints
from shortlist.ensembles.blend import fuse
from shortlist.ensembles.pool import Candidates, Pool
from shortlist.ensembles.ranker import Ranker
from shortlist.ensembles.target import Lists, Target
from shortlist.models.scores import top_pairs

RANKER, BLEND = "ranker", "blend"


@dataclass(frozen=True)
class Ensemble:
    pool: Pool
    ranker: Ranker
    targets: Mapping[str, Target]
    weights: Mapping[str, Mapping[str, float]]  # by track, then member

    def rank(self, users: Ints) -> tuple[Candidates, Floats]:
        """The candidates, and the probability that each is bought."""
        candidates = self.pool.gather(users)
        columns = self.pool.describe(candidates, candidates.pairs)
        demand = self.pool.demand[candidates.pairs.item]
        return candidates, self.ranker.probabilities(columns, demand)

    def members(self, users: Ints) -> dict[str, dict[str, Ints]]:
        """By track, the list of each model that a blend could use."""
        ranked = self.rank(users)
        return {track: self._members(target, *ranked) for track, target in self.targets.items()}

    def recommend(self, users: Ints, tracks: Sequence[str], *, every_model: bool) -> list[Lists]:
        candidates, probabilities = self.rank(users)
        answers = []
        for track in tracks:
            target, weights = self.targets[track], self.weights[track]
            lists = self._members(target, candidates, probabilities)
            blend = fuse([*lists.values()], [weights.get(name, 0) for name in lists], target.k)
            shown = (lists if every_model else {}) | {BLEND: blend}
            proposals = candidates.proposals if every_model and target.roll_up is None else {}
            answers.append(Lists(target.filled(shown, users), proposals))
        return answers

    def _members(
        self, target: Target, candidates: Candidates, probabilities: Floats
    ) -> dict[str, Ints]:
        pairs = candidates.pairs
        if target.roll_up is None:
            ranked = top_pairs(pairs.row, pairs.item, probabilities, len(pairs.users), target.k)
        else:
            ranked = target.top(target.roll_up.of_probabilities(pairs, probabilities), pairs.users)
        return {
            name: target.answer(name, items[:, : target.depth], pairs.users)
            for name, items in candidates.proposals.items()
        } | {RANKER: ranked}
