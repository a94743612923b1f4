"""Whether the test's text asks for other items than training's does.

The test's labels can't be seen, but the item that each request's text matches best can. If those
have no labels, a random fold would teach the rankers that only an item with labels can be right.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.data import Data
from shortlist.competition.holdouts.draws import N_FOLDS, id_hashes
from shortlist.competition.ngrams import FIRST_NGRAM, TermCounts
from shortlist.competition.reading.ids import locate_cells
from shortlist.competition.shift import signs
from shortlist.competition.shift.columns import ASKED, Compared, Inputs
from shortlist.competition.shift.shift import FEWEST_REQUESTS, FoldColumn
from shortlist.competition.side_tables import locate_users
from shortlist.competition.text import text_at, text_index
from shortlist.competition.track import Track

# A rough match will do: of at most so many requests, by the first characters of each text,
REQUESTS, WORD_REACH, NGRAM_REACH = 2000, 300, 40
# and by the terms that at most so many items have.
HOLDERS = 200
NGRAM_WEIGHT = 0.1  # as a word has about ten
BLOCK = 500  # requests


def new_asked_items(data: Data, track: Track, inputs: Inputs, part: Ints) -> FoldColumn | None:
    """Each request's true item, to group the folds by, if the test's best matches lack labels."""
    if not (data.items.text and (inputs.text or data.users.text)) or inputs.items:
        return None
    train, test = (np.argsort(id_hashes(ids))[:REQUESTS] for ids in (inputs.ids, track.rows))
    if len(test) < FEWEST_REQUESTS:
        return None
    users = locate_users(inputs.users[train].append(track.users[test]), data.users.ids)
    fields = [(text, users) for text in data.users.text.values()]
    for column in inputs.text:
        codes = np.nan_to_num(np.append(column.train[train], column.test[test]), nan=-1)
        fields.append((text_index(column.values), codes.astype(int)))
    queries = _joined(text_at(text, rows) for text, rows in fields)
    matched = _best_matches(queries, _joined(data.items.text.values()))

    log = data.log
    assert log.request is not None
    request = locate_cells(log.request, inputs.ids)
    item = locate_cells(log.item, data.items.ids)
    known = (request >= 0) & (item >= 0)
    request, item = request[known], item[known]
    labelled = np.zeros((len(data.items) + 1, N_FOLDS), int)  # the last row is for no match
    labelled[item, part[request]] = 1
    own, others = np.split(matched, [len(train)])
    in_fold = float(np.mean(labelled[own].sum(axis=1) > labelled[own, part[train]]))
    in_test = float(labelled[others].any(axis=1).mean())
    matches = Compared(ASKED, 1.0 * own, np.where(others < 0, np.nan, others), data.items.ids)
    if not signs.are_new(matches, in_fold, in_test):
        return None
    labels = pd.Series(item).groupby(request).min().reindex(range(len(inputs.ids)))
    return FoldColumn.of_new(replace(matches, train=labels.to_numpy(float)), in_fold, in_test)


def _joined(fields: Iterable[pd.Index]) -> pd.Index:
    first, *others = (text.str[:WORD_REACH] for text in fields)
    return sum((" " + text for text in others), first)


def _best_matches(queries: pd.Index, items: pd.Index) -> Ints:
    """(queries,) the item with the highest TF-IDF cosine, or -1 if none shares a term."""
    counted = TermCounts.of(items.append(queries), NGRAM_REACH)
    has = counted.counts.sign()
    documents, asked = has[: len(items)], has[len(items) :]
    holders = documents.sum(axis=0)
    weights = np.log((1 + len(items)) / holders.clip(1)) ** 2
    weights[counted.terms >= FIRST_NGRAM] *= NGRAM_WEIGHT
    rare, lengths = np.flatnonzero(holders <= HOLDERS), np.sqrt(documents @ weights).clip(1e-9)
    index = documents[:, rare].T.multiply(weights[rare, None]).multiply(1 / lengths).tocsr()
    asked = asked[:, rare]
    blocks = (asked[start : start + BLOCK] @ index for start in range(0, len(queries), BLOCK))
    best = [np.where(np.diff(own.indptr), own.argmax(axis=1).ravel(), -1) for own in blocks]
    return np.concatenate(best)
