"""A few users' histories and recommendations, by title."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from competition.competition import Competition
from competition.lists import IdLists

USERS = 3
SHOWN = 5


@dataclass(frozen=True)
class Shelf:
    titles: list[tuple[str, int | None]]  # a hit comes with its place among the recommendations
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

    def shelf(ids: list[str], groups: str | None, hits: Mapping[str, int]) -> Shelf:
        shown = ids[:SHOWN]
        titles = list(zip(titles_of(competition, shown, groups), map(hits.get, shown), strict=True))
        return Shelf(titles, len(ids) - len(shown))

    rows = np.random.default_rng(seed).permutation(len(predictions))[:USERS]
    users = predictions.users[rows]
    histories = past.reindex(users).to_dict()
    futures = {} if truth is None else truth.reindex(users).to_dict()
    samples = []
    for user, listed in predictions.reindex(users).to_dict().items():
        bought = list(dict.fromkeys(futures.get(user, [])))
        hits = {id_: listed.index(id_) + 1 for id_ in bought if id_ in listed}
        history = shelf(histories[user], None, {})
        samples.append(
            Sample(user, history, shelf(listed, groups, hits), shelf(bought, groups, hits))
        )
    return samples
