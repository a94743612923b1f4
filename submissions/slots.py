"""Which slots of a submission can't earn anything."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.purchases import purchases_before
from shortlist.competition.reading.list_files import ListFile
from shortlist.competition.spec import Split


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
    if len(file.entries) == 0:
        return np.zeros(0, bool)
    purchases = purchases_before(competition, split, track.spec.groups)
    owned = purchases.matrix(file.users.values, file.entries.values)
    return np.asarray(owned[file.users.codes[_rows(file)], file.entries.codes] != 0)


def _rows(file: ListFile) -> Ints:
    return np.repeat(np.arange(len(file.lengths)), file.lengths)
