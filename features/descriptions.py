"""Each item's nearest neighbours by text or categories, over the whole catalogue."""

import numpy as np
from scipy import sparse

from shortlist.competition.entities import Entities
from shortlist.features.matrix.nearest import CHUNK_CELLS, nearest_in_product
from shortlist.features.matrix.sparse import rows_of, scale_columns, unit_rows
from shortlist.features.store import Store
from shortlist.features.text import tfidf

# Only items that share a term are compared, rarest terms first, within a budget of pairs. So in a
# large catalogue, sharing only very common terms makes no neighbours.
PAIRS_PER_ITEM, FEWEST_PAIRS = 300, 50_000_000
# An item keeps NEIGHBOUR_CELLS / items neighbours, and at least FEWEST_NEIGHBOURS.
FEWEST_NEIGHBOURS, NEIGHBOUR_CELLS = 20, 600_000


def similar_texts(items: Entities, store: Store) -> sparse.csr_array:
    """(items, items) the TF-IDF cosines of each item's nearest texts."""
    n = max(NEIGHBOUR_CELLS // max(len(items), 1), FEWEST_NEIGHBOURS)

    def cosines() -> sparse.csr_array:
        # SciPy would sort them in place, while another fold's thread reads them.
        return nearest_cosines(tfidf(items, store).weights, n).sorted_indices()

    return store.fetch("similar-texts", items.fingerprint, cosines)


def category_terms(items: Entities) -> sparse.csr_array:
    """(items, values) the IDF-weighted values of all the categories, in unit rows."""
    none = sparse.csr_array((len(items), 0), dtype=np.float32)
    members = sparse.hstack([none, *(c.members for c in items.categories.values())], format="csr")
    idf = np.log((1 + len(items)) / members.sum(axis=0).clip(1))
    return unit_rows(scale_columns(members, idf))


def nearest_cosines(terms: sparse.csr_array, n: int) -> sparse.csr_array:
    """(items, items) the `n` highest cosines in each row, from (items, terms) rows of length 1."""
    holders = np.bincount(terms.indices, minlength=terms.shape[1]).astype(np.int64)
    rarest_first = np.argsort(holders, kind="stable")
    budget = max(PAIRS_PER_ITEM * terms.shape[0], FEWEST_PAIRS)
    searched = np.sort(rarest_first[np.cumsum(holders[rarest_first] ** 2) <= budget])
    rare = terms[:, searched]
    cosines = nearest_in_product(rare, rare.T.tocsr(), n=n)
    if len(searched) < terms.shape[1]:
        _add_products(cosines, terms[:, np.sort(rarest_first[len(searched) :])])
    return cosines


def _add_products(cosines: sparse.csr_array, common: sparse.csr_array) -> None:
    """Complete the cosines of the pairs found by rare terms, by adding the common terms' part."""
    rows, step = rows_of(cosines), CHUNK_CELLS // (common.nnz // common.shape[0] + 1)
    for start in range(0, cosines.nnz, step):
        part = slice(start, start + step)
        cosines.data[part] += common[rows[part]].multiply(common[cosines.indices[part]]).sum(axis=1)
