"""What a track asks for, and the lists that answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.ensembles.blend import fill
from shortlist.ensembles.rollup import RollUp
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores

BASELINE = "popularity"
# How far down a model's list of items is rolled up to groups.
ROLL_UP_DEPTH = 50


@dataclass(frozen=True)
class Target:
    """The best k items, or groups of items, after one history."""

    k: int
    baseline: Generator  # popularity of the target's own ids, which fills short lists
    roll_up: RollUp | None = None  # if the ids are groups
    direct: Mapping[str, Generator] = field(default_factory=dict)  # fitted on the groups

    @property
    def depth(self) -> int:
        """How many items a model must propose."""
        return self.k if self.roll_up is None else ROLL_UP_DEPTH

    def top(self, scores: Scores, users: Ints) -> Ints:
        return scores.top(self.k, self.baseline.history.barred(users))

    def truth(self, purchases: sparse.csr_array) -> sparse.csr_array:
        """(users, ids) from (users, items)."""
        return purchases if self.roll_up is None else purchases @ self.roll_up.members

    def answer(self, model: str, items: Ints, users: Ints) -> Ints:
        """(users, k) a model's list, given the items that it proposes."""
        if self.roll_up is None:
            return items[:, : self.k]
        if model in self.direct:
            return self.direct[model].propose(users, self.k)
        return self.top(self.roll_up.of_places(items), users)

    def filled(self, lists: Mapping[str, Ints], users: Ints) -> dict[str, Ints]:
        popular = self.baseline.propose(users, self.k)
        return {BASELINE: popular} | {
            name: fill(top, popular, self.k) for name, top in lists.items()
        }


@dataclass(frozen=True)
class Lists:
    """One block of users' answers to one target."""

    by_model: dict[str, Ints]  # (users, k)
    proposals: dict[str, Ints] = field(default_factory=dict)  # (users, n) candidates by source
    unserved: int = 0  # users for whom a model run alone had nothing


class Recommender(Protocol):
    """Answers targets, named by their tracks, for the users of one audience."""

    @property
    def targets(self) -> Mapping[str, Target]: ...

    def recommend(self, users: Ints, tracks: Sequence[str], *, every_model: bool) -> list[Lists]:
        """Without `every_model`, only the final list is sure to be there."""
