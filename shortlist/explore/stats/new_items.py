"""How much of the buying goes to items that nobody had bought before.

That share is out of reach of any method that learns from purchases alone.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.labels import labelled_fold
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.task import Task
from shortlist.explore.stats.splits import is_cut, true_lists

INNER_FOLDS = 3
EARLIER_SHARE = 0.9  # of a dated log that has no holdout

# A name, the item of each distinct pair of user and item in it, and which items are new.
Stretch = tuple[str, Ints, Bools]


def new_item_shares(competition: Competition) -> pd.DataFrame:
    stretches = _folds(competition) if is_cut(competition) else _last_tenth(competition)
    return pd.DataFrame(
        {
            "window": name,
            "purchases": len(item),
            "new_items": int(new[np.unique(item)].sum()),
            "share": new[item].mean(),
        }
        for name, item, new in stretches
        if len(item)
    )


def _folds(competition: Competition) -> Iterator[Stretch]:
    for fold in reversed([*islice(competition.holdout().cuts(1), INNER_FOLDS)]):
        estimated = not competition.log.dated and fold.history.has_calendar
        hidden = labelled_fold(fold, Task(depth=1, repeats=True)).label_lists()
        name = f"{fold.name} (estimated dates)" if estimated else fold.name
        yield name, hidden.codes, _new(hidden, fold.history)
    for track in competition.tracks.values():
        if track.spec.groups is None:
            history = competition.folds(track).history("validation")
            for name, truth in true_lists(competition, track).items():
                yield name, truth.codes, _new(truth, history)


def _new(truth: IdLists, history: History) -> Bools:
    return ~among(truth.ids, history.items.ids[history.sold])


def _last_tenth(competition: Competition) -> Iterator[Stretch]:
    log = competition.log
    if log.dated:
        late, items = log.time > np.quantile(log.time, EARLIER_SHARE), len(log.item.categories)
        pairs = np.unique(log.user.codes[late].astype(np.int64) * items + log.item.codes[late])
        new = np.bincount(log.item.codes[~late], minlength=items) == 0
        yield "last tenth of the log", pairs % items, new
