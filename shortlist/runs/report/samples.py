"""A few users' histories and recommendations, by title."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.track import Track

USERS = 3
SHOWN = 5


@dataclass(frozen=True)
class Excerpt:
    titles: list[tuple[str, int | None]]  # a hit comes with its place among the recommendations
    more: int  # how many aren't shown


@dataclass(frozen=True)
class SampleUser:
    user: str
    history: Excerpt
    recommended: Excerpt
    truth: Excerpt


def draw_samples(
    competition: Competition, track: Track, predictions: IdLists, truth: IdLists | None, seed: int
) -> list[SampleUser]:
    """Sample validation users, or test users if there is no `truth`.

    Users are drawn regardless of their hits, so the samples are unbiased.
    """

    def excerpt(ids: list[str], groups: str | None, hits: Mapping[str, int]) -> Excerpt:
        shown = ids[:SHOWN]
        titles = list(zip(competition.titles(shown, groups), map(hits.get, shown), strict=True))
        return Excerpt(titles, len(ids) - len(shown))

    split: Split = "test" if truth is None else "validation"
    rows = predictions.users[np.random.default_rng(seed).permutation(len(predictions))[:USERS]]
    histories = competition.folds(track).owned(split).reindex(rows).to_dict()
    futures = {} if truth is None else truth.reindex(rows).to_dict()
    samples, groups = [], track.spec.groups
    for row, listed in predictions.reindex(rows).to_dict().items():
        hidden = list(dict.fromkeys(futures.get(row, [])))
        hits = {id_: listed.index(id_) + 1 for id_ in hidden if id_ in listed}
        history = excerpt(histories[row], None, {})
        samples.append(
            SampleUser(row, history, excerpt(listed, groups, hits), excerpt(hidden, groups, hits))
        )
    return samples
