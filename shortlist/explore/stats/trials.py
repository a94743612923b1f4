"""Leave-one-out tests of similarities: does a user's held-out item beat a random negative?

The user is left out of every similarity. Otherwise their own list would link its items, and any
measure would look good on any data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints, places
from shortlist.explore.interactions import Interactions
from shortlist.explore.similarity import PairSums, measures_for

MAX_TRIALS = 5_000
# For the recency score, an item's weight halves with this many later items.
HALF_LIFE = 3


@dataclass(frozen=True)
class Trials:
    """One trial for each sampled user. The entries are their remaining items, latest first."""

    user: Ints  # (trials,)
    withheld: Ints  # (trials,) the user's latest item; with no order, a random one
    rival: Ints  # (trials,) a random item that the user lacks
    anchor: Ints  # (trials,) a random one of the trial's entries
    trial: Ints  # (entries,) ascending
    item: Ints  # (entries,)
    age: Ints  # (entries,) 0 for the latest

    @classmethod
    def draw(cls, data: Interactions, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        lengths = np.bincount(data.user)
        eligible = np.flatnonzero((lengths > 1) & (lengths < len(data.items)))
        users = np.sort(rng.permutation(eligible)[:MAX_TRIALS])
        lengths, pairs = lengths[users], np.flatnonzero(np.isin(data.user, users))
        trial, item = np.repeat(np.arange(len(users)), lengths), data.item[pairs]
        place = places(trial)

        # The k-th item that a user lacks is k, plus one for each of theirs that comes before it.
        k = rng.integers(len(data.items) - lengths)
        rival = k + np.bincount(trial[item - place <= k[trial]], minlength=len(users))

        position = np.zeros(len(pairs)) if data.position is None else data.position[pairs]
        item = item[np.lexsort((rng.random(len(pairs)), -position, trial))]
        rest = place > 0
        anchor = np.searchsorted(trial[rest], np.arange(len(users))) + rng.integers(lengths - 1)
        return cls(users, item[~rest], rival, anchor, trial[rest], item[rest], place[rest] - 1)

    def scores(self, similarity: Floats, ordered: bool) -> dict[str, Floats]:
        """(trials,) scores from (entries,) similarities, of which undefined ones are left out."""
        starts = np.flatnonzero(self.age == 0)
        highest = np.fmax.reduceat(similarity, starts)

        def total(weights: Floats | float) -> Floats:
            sums = np.add.reduceat(weights * np.nan_to_num(similarity), starts)
            return np.where(np.isnan(highest), np.nan, sums)

        scores = {"sum": total(1.0), "max": highest}
        if ordered:
            scores |= {"last": similarity[starts], "recency": total(0.5 ** (self.age / HALF_LIFE))}
        return scores


def hold_trials(data: Interactions, trials: Trials) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How often the withheld item wins: by its similarity to one item, and by each score."""
    if len(trials.user) == 0:
        return pd.DataFrame(), pd.DataFrame()
    ours, theirs = (
        PairSums.of(data, target[trials.trial], trials.item, without=trials.user[trials.trial])
        for target in (trials.withheld, trials.rival)
    )
    ordered = data.position is not None
    by_popularity = _tally(_popularity_lead(data, trials))
    closeness, scores = [], [{"measure": None, "score": "popularity", **by_popularity}]
    for measure in measures_for(data):
        own, other = ours.similarity(measure), theirs.similarity(measure)
        closeness.append({"measure": measure, **_tally((own - other)[trials.anchor])})
        own_scores, other_scores = (trials.scores(s, ordered) for s in (own, other))
        scores += [
            {"measure": measure, "score": name, **_tally(score - other_scores[name])}
            for name, score in own_scores.items()
        ]
    return pd.DataFrame(closeness), pd.DataFrame(scores)


def _popularity_lead(data: Interactions, trials: Trials) -> Floats:
    """(trials,) how many more of the other users have the withheld item than the rival.

    Leaving the user out must not itself decide a trial. It costs only the withheld item a user, so
    a lead of one either way is a tie. So is a withheld item that nobody else has: every rival has
    a user, as that is how it came to be in the log.
    """
    others = data.buyers[trials.withheld] - 1
    lead = others - data.buyers[trials.rival]
    return np.where((others > 0) & (np.abs(lead) > 1), lead, 0.0)


def _tally(lead: Floats) -> dict[str, float]:
    """From the withheld item's lead over the rival, in the trials where it is defined."""
    outcome = pd.Series(np.sign(lead)).dropna()
    wins, ties = (outcome > 0).mean(), (outcome == 0).mean()
    return {"trials": len(outcome), "wins": wins, "ties": ties, "auc": wins + ties / 2}
