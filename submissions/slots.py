"""Which slots of a submission can't earn anything."""

import numpy as np
import pandas as pd
from scipy import sparse

from competition.arrays import Bools, Ints
from competition.competition import Competition, Track
from competition.reading.list_files import ListFile
from competition.splits import Split, known_logs


def known_ids(competition: Competition, track: Track) -> pd.Index:
    """Every id that the track's lists could hold."""
    if track.spec.groups:
        return competition.groups[track.spec.groups].ids
    logs = filter(None, [competition.log, competition.validation_log])
    return competition.items.ids.append([log.item.categories for log in logs]).unique()


def repeated_slots(file: ListFile) -> Bools:
    """(entries,) those that come earlier in the same list."""
    pairs = _rows(file) * len(file.entries.values) + file.entries.codes
    order = np.argsort(pairs, kind="stable")
    repeated = np.zeros(len(pairs), bool)
    repeated[order[1:][np.diff(pairs[order]) == 0]] = True
    return repeated


def owned_slots(file: ListFile, competition: Competition, track: Track, split: Split) -> Bools:
    """(entries,) those that the user had before the split."""
    owned = np.zeros(len(file.entries), bool)
    for log in known_logs(competition, split):
        users, ids = log.user.categories, log.item.categories
        pairs = np.ones(len(log), bool), (log.user.codes, log.item.codes)
        bought = sparse.csr_array(pairs, shape=(len(users), len(ids)))
        if track.spec.groups:
            groups = competition.groups[track.spec.groups]
            bought, ids = bought @ groups.members(competition.items.reindex(ids)), groups.ids
        rows = users.get_indexer(file.users.values)[file.users.codes][_rows(file)]
        columns = ids.get_indexer(file.entries.values)[file.entries.codes]
        if (known := (rows >= 0) & (columns >= 0)).any():
            owned[known] |= bought[rows[known], columns[known]] != 0
    return owned


def _rows(file: ListFile) -> Ints:
    return np.repeat(np.arange(len(file.lengths)), file.lengths)
