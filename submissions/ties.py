"""The order of ids whose scores or ranks are equal.

A file's own order could give the truth away, as when its true item is written first. So each pair
of a user and an id draws a number from its text, and the lowest goes first.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.holdouts.draws import id_hashes
from shortlist.competition.reading.list_files import ListFile


def with_ties_broken(file: ListFile, ranks: Floats | None = None) -> ListFile:
    """By the (entries,) `ranks` that a table has beside its scores, and then by the draws."""
    if file.tied is None or not file.tied.any():
        return file
    at = np.flatnonzero(file.tied | np.roll(file.tied, -1))
    owners = np.repeat(file.users.codes, file.lengths)[at]
    users, ids = (id_hashes(column.values) for column in (file.users, file.entries))
    drawn, tie = draws(users[owners], ids[file.entries.codes[at]]), np.cumsum(~file.tied[at])
    order = np.arange(len(file.tied))
    order[at] = at[np.lexsort((drawn, tie) if ranks is None else (drawn, ranks[at], tie))]
    tied = file.tied if ranks is None else file.tied & (ranks[order] == np.roll(ranks[order], 1))
    return replace(file, entries=file.entries.take(order), tied=tied)


def draws(users: Ints, ids: Ints) -> Ints:
    """From their hashes. The factor keeps a user from always favouring the id of the same name."""
    return pd.util.hash_array(3 * users ^ ids)
