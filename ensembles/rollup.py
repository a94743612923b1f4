"""From items to their groups: a user buys in a group by buying any of its items."""

import numpy as np
from scipy import sparse

from competition.arrays import NO_ITEM, Floats, Ints
from ensembles.blend import place_values
from features.feature import Pairs
from models.scores import SparseScores


def roll_up_probabilities(
    pairs: Pairs, probabilities: Floats, demand: Floats, members: sparse.csr_array
) -> Floats:
    """(rows, groups) expected purchases in each group.

    Items outside the candidates count at half their demand, as no source thought them a match.
    """
    rest = demand / 2
    shape = len(pairs.users), members.shape[0]
    surplus = sparse.csr_array((probabilities - rest[pairs.item], (pairs.row, pairs.item)), shape)
    return (surplus @ members).toarray() + members.T @ rest


def roll_up_list(top: Ints, members: sparse.csr_array) -> SparseScores:
    """Scores of groups from a list of items, for models whose scores aren't probabilities."""
    rows, places = np.nonzero(top != NO_ITEM)
    values = place_values(top.shape[1])[places]
    listed = sparse.csr_array((values, (rows, top[rows, places])), (len(top), members.shape[0]))
    return SparseScores(listed @ members)
