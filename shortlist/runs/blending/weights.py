"""Weights for a blend of files: given by the user, or searched on the validation labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.outputs.file_blend import FileBlend, RowWeights

USER_FOLDS = 5
# The search samples rows, up to this many entries of the widest member.
SEARCH_SLOTS = 1_000_000


@dataclass(frozen=True)
class Search:
    weights: list[float]  # from all the users, for the submission
    held_out: RowWeights  # each fold's rows, with weights searched on the other folds


def as_shares(weights: Sequence[float], members: int) -> list[float]:
    """The weights, scaled to a sum of 1."""
    if len(weights) != members:
        raise InputError(f"`weights` needs {members} numbers, one a member, not {len(weights)}.")
    if not (isfinite(total := sum(weights)) and min(weights) >= 0 and total > 0):
        raise InputError("the weights must be finite, none below 0 and at least one above.")
    return [weight / total for weight in weights]


def search(blend: FileBlend, truth: IdLists, users: pd.Index, seed: int) -> Search:
    """Cross-validate by user, so that no user's labels choose the weights of their own list.

    `users` says who makes each of the blend's requests.
    """
    user, names = users.factorize(sort=True)
    if len(names) < USER_FOLDS:
        raise InputError(f"a search needs at least {USER_FOLDS} validation users. Give --weights.")
    turn = np.random.default_rng(seed).permutation(len(names))[user]
    fold = turn % USER_FOLDS
    sample = np.argsort(turn, kind="stable")[: SEARCH_SLOTS // max(blend.widths)]

    def best_for(rows: Ints) -> list[float]:
        return blend.best_weights(rows, truth.reindex(blend.users[rows]))

    held_out = [
        (np.flatnonzero(fold == number), best_for(sample[fold[sample] != number]))
        for number in range(USER_FOLDS)
    ]
    return Search(best_for(sample), held_out)
