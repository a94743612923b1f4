"""For a track that is scored pair by pair: a probability for each of a request's candidates."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import locate
from shortlist.features.matrix.sparse import lookup, row_shares
from shortlist.features.shown import item_take_rates

# No model is surer than this, as one mistake would then cost all that the others earn.
LEAST = 1e-6


def on_pairs(allowed: sparse.csr_array, values: Floats) -> sparse.csr_array:
    """(rows, items) from a probability for each allowed pair, in ascending order."""
    allowed = allowed.sorted_indices()
    entries = values.clip(LEAST, 1 - LEAST).astype(float), allowed.indices, allowed.indptr
    return sparse.csr_array(entries, allowed.shape)


def popular_rates(history: History) -> Floats:
    """(items,) how often each is taken when it is shown or, if the log doesn't say, its buyers."""
    return history.buyers + 1.0 if history.negatives is None else item_take_rates(history)


def by_popularity(rates: Floats, history: History, allowed: sparse.csr_array) -> sparse.csr_array:
    """Without showings to go by, a request is taken to have one true item."""
    allowed = allowed.sorted_indices()
    values = sparse.csr_array(
        (rates[allowed.indices], allowed.indices, allowed.indptr), allowed.shape
    )
    return on_pairs(allowed, (row_shares(values) if history.negatives is None else values).data)


def squashed(scores: Floats) -> Floats:
    """Any scores, in the same order between 0 and 1. They aren't calibrated."""
    return np.nan_to_num(expit(np.arcsinh(scores.astype(float))))


def mean_of(
    members: Mapping[str, sparse.csr_array], weights: Mapping[str, float]
) -> sparse.csr_array:
    """By their log-odds. All have the same pairs."""
    odds = np.average([logit(members[name].data) for name in weights], 0, list(weights.values()))
    return on_pairs(members[next(iter(weights))], expit(odds))


def as_lists(
    pairs: IdLists,
    blocks: Sequence[tuple[Ints, sparse.csr_array]],
    history: History,
    certain: sparse.csr_array | None,
) -> IdLists:
    """The asked `pairs`, the likeliest of each row first, from blocks of some rows' probabilities.

    A pair that is in no block was ruled out, unless it is among the (rows, items) `certain`.
    """
    order = np.argsort(np.concatenate([positions for positions, _ in blocks]))
    table = sparse.vstack([block for _, block in blocks], format="csr")[order]
    rows, items = pairs.rows, locate(pairs.ids, history.items.ids)[pairs.codes]
    scores = np.asarray(table[rows, items]).ravel().clip(min=LEAST)
    if certain is not None:
        scores[lookup(certain, rows, items) > 0] = 1
    ranked = np.lexsort((items, -scores, rows))
    return IdLists(pairs.users, pairs.offsets, items[ranked], history.items.ids, scores[ranked])
