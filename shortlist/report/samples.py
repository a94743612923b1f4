"""A few users' histories and recommendations, by title."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from competition.competition import Competition
from competition.lists import IdLists

USERS = 3
SHOWN = 5


@dataclass(frozen=True)
class Shelf:
    titles: list[tuple[str, bool]]  # each with whether it is a hit
    more: int  # how many aren't shown


@dataclass(frozen=True)
class Sample:
    user: str
    history: Shelf
    recommended: Shelf
    bought: Shelf


def titles_of(competition: Competition, ids: Sequence[str], groups: str | None = None) -> list[str]:
    """An id stands for itself where it has no title."""
    if groups:
        known, titles = competition.groups[groups].ids, competition.groups[groups].names
    else:
        known, titles = competition.items.ids, competition.items.titles
    rows = known.get_indexer(pd.Index(ids, dtype="str"))
    return [(row >= 0 and titles[row]) or id_ for id_, row in zip(ids, rows, strict=True)]


def draw_samples(
    competition: Competition,
    groups: str | None,
    predictions: IdLists,
    past: IdLists,
    truth: IdLists | None,
    seed: int,
) -> list[Sample]:
    """Users are drawn blind to their hits, so the samples flatter nothing."""

    def shelf(ids: list[str], groups: str | None, hits: Collection[str] = ()) -> Shelf:
        shown = ids[:SHOWN]
        marks = [id_ in hits for id_ in shown]
        titles = list(zip(titles_of(competition, shown, groups), marks, strict=True))
        return Shelf(titles, len(ids) - len(shown))

    rows = np.random.default_rng(seed).permutation(len(predictions))[:USERS]
    users = predictions.users[rows]
    histories = past.reindex(users).to_dict()
    futures = {} if truth is None else truth.reindex(users).to_dict()
    return [
        Sample(
            user,
            shelf(histories[user], None),
            shelf(listed, groups, futures.get(user, [])),
            shelf(futures.get(user, []), groups, listed),
        )
        for user, listed in predictions.reindex(users).to_dict().items()
    ]
