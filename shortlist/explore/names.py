"""Finding the user or item that someone typed, and naming an item back to them."""

from difflib import get_close_matches

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.explore.interactions import Interactions

SUGGESTIONS = 5


def find_user(competition: Competition, data: Interactions, name: str) -> int:
    """The row in `data` of the user with this id."""
    if name not in data.users:
        events = competition.spec.events
        raise InputError(
            f"{events.source} has no event of user {name!r}. "
            f"Give an id from column {events.user!r}."
        )
    return data.users.get_loc(name)


def find_item(competition: Competition, data: Interactions, name: str) -> int:
    """The row in `data` of the item with this id or, failing that, this title in any case."""
    if name in data.items.ids:
        return data.items.ids.get_loc(name)
    items, events = competition.items, competition.spec.events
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
        else:
            advice = f"Give an id from column {events.item!r} of {events.source}."
        raise InputError(f"no item has the id or title {name!r}. {advice}")
    if (found := items.ids[named[0]]) not in data.items.ids:
        raise InputError(
            f"{label(items, named[0])} has no event in {events.source}. Choose an item that has."
        )
    return data.items.ids.get_loc(found)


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
