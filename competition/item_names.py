"""Finding the item that someone typed, and naming an item back to them."""

from difflib import get_close_matches

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError

SUGGESTIONS = 5


def item_named(items: Entities, name: str, advice: str) -> int:
    """The row with this id or, failing that, this title in any case. `advice` is a last resort."""
    titles, title = items.titles.str.strip().str.casefold(), name.strip().casefold()
    named = np.flatnonzero(items.ids == name)
    if title and len(named) == 0:
        named = np.flatnonzero(titles == title)
    if len(named) > 1:
        raise InputError(
            f"{len(named)} items have the title {name!r}. Give an id: {_listing(items, named)}."
        )
    if len(named) == 0:
        if len(near := _near(titles, title)):
            advice = f"Did you mean {_listing(items, near)}?"
        raise InputError(f"no item has the id or title {name!r}. {advice}")
    return int(named[0])


def label(items: Entities, row: int) -> str:
    """The id, with the title if there is one, or else with the categories."""
    caption = repr(items.titles[row]) if items.titles[row] else items.categories_of(row)
    return f"{items.ids[row]} ({caption})" if caption else items.ids[row]


def _near(titles: pd.Index, title: str) -> Ints:
    """The titles that hold `title`, shortest first, or else those spelt most like it."""
    if not title:
        return np.zeros(0, int)
    holding = np.flatnonzero(titles.str.contains(title, regex=False))
    if len(holding):
        return holding[np.argsort(titles[holding].str.len(), kind="stable")]
    return titles.get_indexer_for(get_close_matches(title, titles.unique(), SUGGESTIONS))


def _listing(items: Entities, rows: Ints) -> str:
    more = f" or one of {len(rows) - SUGGESTIONS} more" if len(rows) > SUGGESTIONS else ""
    return ", ".join(label(items, row) for row in rows[:SUGGESTIONS]) + more
