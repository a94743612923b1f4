"""How much of the buying goes to items that nobody had bought before.

That share is out of reach of any method that learns from purchases alone.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.indexing import history_for
from shortlist.competition.splits import known_logs, validation_truth
from shortlist.competition.windows import last_folds
from shortlist.explore.stats.splits import is_cut

INNER_WINDOWS = 3

# A name, the item of each distinct pair of user and item in it, and which items are new.
Stretch = tuple[str, Ints, Bools]


def new_item_shares(competition: Competition, seed: int) -> pd.DataFrame:
    stretches = _windows(competition, seed) if is_cut(competition) else _last_tenth(competition)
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


def _windows(competition: Competition, seed: int) -> Iterator[Stretch]:
    history = history_for(competition, "validation", repeats=True, seed=seed)
    note = " (estimated dates)" if competition.log.time is None else ""
    for fold in reversed([*last_folds(history, INNER_WINDOWS)]):
        yield f"{fold.history.window}{note}", fold.labels.indices, fold.history.buyers == 0
    sold = known_logs(competition, "validation")[0].item.categories
    for track in competition.tracks.values():
        if track.spec.groups is None and (truth := validation_truth(competition, track)):
            yield f"{track.name} validation", truth.codes, ~truth.ids.isin(sold)


def _last_tenth(competition: Competition) -> Iterator[Stretch]:
    log = competition.log
    if log.time is not None:
        late, items = log.time > np.quantile(log.time, 0.9), len(log.item.categories)
        pairs = np.unique(log.user.codes[late].astype(np.int64) * items + log.item.codes[late])
        new = np.bincount(log.item.codes[~late], minlength=items) == 0
        yield "last tenth of the log", pairs % items, new
