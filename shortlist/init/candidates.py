"""A file of the only items that each user may be given: a list in each row, or a row for each."""

import numpy as np

from shortlist.competition.reading.list_cells import split_lists
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import Hint
from shortlist.init.survey import SurveyedTable
from shortlist.init.targets import Targets

FEWEST_CANDIDATES = 20  # for each user, unless the file's name says what it is
MAX_COLUMNS = 3  # the user, the item and a rank or a score


def offered_items(table: SurveyedTable, targets: Targets) -> Field | None:
    """The column of items, if the table has the look of candidates.

    That is about as many items, and not few, for each user who is asked about and for no other.
    """
    if len(table.fields) > MAX_COLUMNS or Hint.SAMPLE.fits(table.stem):
        return None
    is_named = Hint.CANDIDATES.fits(table.stem)
    if (Hint.LOG.fits(table.stem) or Hint.FEATURES.fits(table.stem)) and not is_named:
        return None
    user = max(table.fields, key=targets.asked.users.overlap)
    item = max(table.others(user), key=lambda one: one.entries.distinct, default=None)
    if item is None or targets.asked.users.share_in(user) < 1 or not item.entries.may_be_ids:
        return None
    if item.list_separator:
        counts = split_lists(item.column, item.list_separator)[1]
    else:
        counts = np.bincount(user.column.codes)
    is_even = counts.min() >= FEWEST_CANDIDATES and counts.min() > MOST * counts.max()
    only_theirs = user.share_in(targets.asked.users) == 1
    return item.entries if is_named or (is_even and only_theirs) else None
