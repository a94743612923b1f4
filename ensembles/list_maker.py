"""What a track asks for, and how the members' lists become its answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.requests import Requests
from shortlist.ensembles.blend import Ranking, fill, fuse
from shortlist.ensembles.cutoff import CutOff
from shortlist.ensembles.kept_scores import blend_scores, kept_depth, led_by
from shortlist.ensembles.pool import allowed_pairs
from shortlist.ensembles.probabilities import by_popularity, mean_of, on_pairs
from shortlist.ensembles.rollup import RollUp
from shortlist.features.matrix.best import Best
from shortlist.models.generator import Generator
from shortlist.models.scores import Scores

BASELINE = "popularity"
# A member's list is this much longer than k, so that the blend sees what it nearly listed.
SPARE_PLACES = 15

# A block's (rows, k) lists or, on a track that is scored pair by pair, its probabilities.
Finished: TypeAlias = Ints | sparse.csr_array


@dataclass(frozen=True)
class Members:
    """Each model's ranking for one block of a track's rows, before they are blended."""

    rankings: dict[str, Ranking]
    popular: Ints  # (rows, k) the baseline's list, which fills short ones
    cut_off: CutOff | None = None
    # On a track that is scored pair by pair: by model, each candidate's (rows, items) probability.
    probabilities: dict[str, sparse.csr_array] = field(default_factory=dict)
    # For the validation report: by source, the (rows, items) candidates that it gave.
    proposed: dict[str, sparse.csr_array] = field(default_factory=dict)
    # The best candidates, well past the list: a lone generator's, or else the first ranker's.
    # Where lists are cut, the ranker's scores are probabilities.
    candidates: Best | None = None

    def unserved(self, model: str) -> int:
        """For how many rows a model that runs alone lists nothing."""
        ranking = self.rankings.get(model)
        return 0 if ranking is None else int(np.count_nonzero(ranking.items[:, 0] == NO_ITEM))


@dataclass(frozen=True)
class ListMaker:
    """The best k items, or groups of items, after one history."""

    k: int  # how long a list is, which may be past where the metric stops
    baseline: Generator  # popularity of the track's own ids
    roll_up: RollUp | None = None  # if the ids are groups
    direct: Mapping[str, Generator] = field(default_factory=dict)  # fitted on the groups
    cuts_lists: bool = False  # whether a shorter list can score more
    lists_none: bool = False  # whether an id stands for "nothing"
    rates: Floats | None = None  # (items,) on a track that is scored pair by pair, the baseline's

    @property
    def width(self) -> int:
        return self.k + SPARE_PLACES

    @property
    def kept(self) -> int:
        """How many of a model's best items go into `Members.candidates`."""
        return kept_depth(self.k) if self.roll_up is None and self.rates is None else 0

    def truth(self, purchases: sparse.csr_array) -> sparse.csr_array:
        """(rows, ids) from (rows, items)."""
        return purchases if self.roll_up is None else purchases @ self.roll_up.members

    def ranking(self, model: str, items: Best, users: Ints) -> Ranking:
        """A model's ranking of the track's ids, given its best items."""
        if self.roll_up is None:
            best = items.first(self.width)
            return Ranking.by_score(best.items, best.scores)
        if model in self.direct:
            return self.group_ranking(self.direct[model].scores(users), users)
        return self.group_ranking(self.roll_up.of_places(items.items), users)

    def group_ranking(self, scores: Scores, users: Ints) -> Ranking:
        best = scores.best(self.width, self.baseline.history.barred(users))
        return Ranking.by_score(best.items, best.scores)

    def popular(self, requests: Requests) -> Ints:
        if requests.allowed is None:
            return self.baseline.propose(requests.users, self.k)
        rows, items = allowed_pairs(requests.allowed)
        sales = np.nan_to_num(self.baseline.scores(requests.users).at(rows, items))
        return Best.of_pairs(rows, items, sales, len(requests), self.k).items

    def probabilities(
        self, requests: Requests, by_model: Mapping[str, Floats]
    ) -> dict[str, sparse.csr_array]:
        """From each model's for the allowed pairs, and the baseline's. None on other tracks."""
        if self.rates is None or requests.allowed is None:
            return {}
        popular = by_popularity(self.rates, self.baseline.history, requests.allowed)
        own = {name: on_pairs(requests.allowed, values) for name, values in by_model.items()}
        return own | {BASELINE: popular}

    def usual_lengths(self, requests: Requests) -> CutOff | None:
        """Without probabilities, a list is as long as the user's last basket."""
        if not self.cuts_lists:
            return None
        rows, _, steps_ago = self.baseline.history.sequences.block(requests.users)
        lengths = np.bincount(rows[steps_ago == 0], minlength=len(requests))
        return CutOff(np.where(lengths > 0, lengths, self.k), np.zeros(len(requests), bool))

    def blend(self, members: Members, weights: Mapping[str, float]) -> Finished:
        """Probabilities are those of the members that have any, or else the baseline's."""
        if self.rates is not None:
            given = {name: w for name, w in weights.items() if w and name in members.probabilities}
            return mean_of(members.probabilities, given or {BASELINE: 1.0})
        shares = [weights.get(name, 0) for name in members.rankings]
        rankings = list(members.rankings.values())
        if np.count_nonzero(shares) == 1:
            return self.finish(rankings[np.argmax(shares)].items, members)
        return self.finish(fuse(rankings, shares, self.k), members)

    def scored(self, members: Members, weights: Mapping[str, float], top: Ints, n: int) -> Best:
        """(rows, n) the best candidates. They begin with `top`, the lists, unless those are cut."""
        rankings, best = [*members.rankings.values()], members.candidates
        if best is None or (len(rankings) > 1 and not self.cuts_lists):
            shares = [weights.get(name, 0) for name in members.rankings]
            best = blend_scores(rankings, shares, n, best)
        return best.first(n) if self.cuts_lists else led_by(top, best.first(n))

    def each_alone(self, members: Members, requests: Requests) -> dict[str, Ints]:
        """(rows, k) the baseline's finished lists, and each member's.

        A source's are cut as they would be if it ran alone, and so without the rankers' help.
        """
        unaided = replace(members, cut_off=self.usual_lengths(requests))
        return {BASELINE: self.finish(members.popular, unaided)} | {
            name: self.finish(ranking.items, unaided if name in members.proposed else members)
            for name, ranking in members.rankings.items()
        }

    def finish(self, top: Ints, members: Members) -> Ints:
        """(rows, k) a model's lists, filled up and then cut."""
        top = fill(top, members.popular, self.k)
        none = len(self.baseline.history.items)
        top = members.cut_off.apply(top, none) if members.cut_off else top
        if self.lists_none:
            top[top[:, 0] == NO_ITEM, 0] = none
        return top


class Recommender(Protocol):
    """Makes the lists of some tracks, for the users of one audience."""

    @property
    def list_makers(self) -> Mapping[str, ListMaker]: ...

    def members(self, requests: Requests, tracks: list[str]) -> dict[str, Members]: ...
