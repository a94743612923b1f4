"""A few users' histories and recommendations, by title."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists

USERS = 3
SHOWN = 5


@dataclass(frozen=True)
class Excerpt:
    titles: list[tuple[str, int | None]]  # a hit comes with its place among the recommendations
    more: int  # how many aren't shown


@dataclass(frozen=True)
class Sample:
    user: str
    history: Excerpt
    recommended: Excerpt
    bought: Excerpt


def draw_samples(
    competition: Competition,
    groups: str | None,
    predictions: IdLists,
    past: IdLists,
    truth: IdLists | None,
    seed: int,
) -> list[Sample]:
    """Users are drawn blind to their hits, so the samples flatter nothing."""

    def excerpt(ids: list[str], groups: str | None, hits: Mapping[str, int]) -> Excerpt:
        shown = ids[:SHOWN]
        titles = list(zip(competition.titles(shown, groups), map(hits.get, shown), strict=True))
        return Excerpt(titles, len(ids) - len(shown))

    rows = np.random.default_rng(seed).permutation(len(predictions))[:USERS]
    users = predictions.users[rows]
    histories = past.reindex(users).to_dict()
    futures = {} if truth is None else truth.reindex(users).to_dict()
    samples = []
    for user, listed in predictions.reindex(users).to_dict().items():
        bought = list(dict.fromkeys(futures.get(user, [])))
        hits = {id_: listed.index(id_) + 1 for id_ in bought if id_ in listed}
        history = excerpt(histories[user], None, {})
        samples.append(
            Sample(user, history, excerpt(listed, groups, hits), excerpt(bought, groups, hits))
        )
    return samples
