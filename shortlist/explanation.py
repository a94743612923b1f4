"""Why one user gets the list that they get."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.spec import Audience, Split
from shortlist.competition.splits import validation_truth
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.target import BASELINE
from shortlist.pipeline.passes import pass_history
from shortlist.pipeline.prediction import item_ids
from shortlist.pipeline.training import Trainer

REASONS = 3


@dataclass(frozen=True)
class Purchase:
    item: str
    title: str
    day: str


@dataclass(frozen=True)
class Suggestion:
    item: str
    title: str
    sources: dict[str, int]  # the place at which each proposed it, from 1
    demand: float | None = None  # the forecast rate for any user of this audience
    probability: float | None = None  # the ranker's, for this user
    # For an item, how far features moved its log-odds; for a group, its likeliest items.
    reasons: dict[str, float] | None = None


@dataclass(frozen=True)
class Explanation:
    user: str
    track: str
    window: str
    profile: dict[str, list[str] | float]
    history: list[Purchase]  # the latest first
    dates_estimated: bool
    suggestions: list[Suggestion]


def place_of(
    competition: Competition, user: str, tracks: list[Track], split: Split | None
) -> tuple[Track, Split]:
    """The first track that lists the user, among its test users before its validation users."""
    splits: list[Split] = [split] if split else ["test", "validation"]
    for candidate in splits:
        for track in tracks:
            listed = track if candidate == "test" else validation_truth(competition, track)
            if listed and user in listed.users:
                return track, candidate
    if user in competition.users.ids or user in competition.log.user.categories:
        return tracks[0], splits[0]
    raise InputError(f"{competition.spec.name} has no user {user!r}. Give an id from its files.")


def explain_user(trainer: Trainer, user: str, track: Track, split: Split, n: int) -> Explanation:
    competition, history = trainer.competition, pass_history(trainer, track, split)
    users = history.user_rows(pd.Index([user]))
    audience: Audience = "seen" if history.seen[users[0]] else "unseen"
    recommender = trainer.recommender(history, audience, [track])
    (lists,) = recommender.recommend(users, [track.name], every_model=True)
    top = lists.by_model[trainer.recipe.final][0, :n]
    top = top[top != NO_ITEM]
    ids = item_ids(competition, history, track)[top].tolist()
    titles = competition.titles(ids, track.spec.groups)

    if isinstance(recommender, Ensemble):
        details: list[tuple[Any, ...]] = _details(competition, recommender, track, users, top)
    else:
        source = BASELINE if lists.unserved else trainer.recipe.final
        details = [({source: place + 1},) for place in range(len(top))]
    return Explanation(
        user,
        track.name,
        str(history.window),
        _profile(history.users, users[0]),
        _purchases(competition, history, users[0]),
        competition.log.time is None,
        [Suggestion(i, title, *more) for i, title, more in zip(ids, titles, details, strict=True)],
    )


def _details(
    competition: Competition, ensemble: Ensemble, track: Track, users: Ints, top: Ints
) -> list[tuple[Any, ...]]:
    """The rest of each item's or group's Suggestion."""
    pool, roll_up = ensemble.pool, ensemble.targets[track.name].roll_up
    candidates, probabilities = ensemble.rank(users)
    items = candidates.pairs.item
    if roll_up:
        members = ensemble.members(users)[track.name]
        titles = competition.titles(pool.history.items.ids[items].tolist())
        shares = roll_up.members[items].toarray().T * probabilities
        return [
            (_places(members, group), None, None, _strongest(titles, shares[group]))
            for group in top
        ]

    moves = ensemble.ranker.contributions(pool.describe(candidates, candidates.pairs), len(items))
    details: list[tuple[Any, ...]] = []
    for item in top:
        if (pair := np.searchsorted(items, item)) == len(items) or items[pair] != item:
            details.append(({},))
            continue
        reasons = _strongest([*moves], np.array([move[pair] for move in moves.values()]))
        rates = float(pool.demand[item]), float(probabilities[pair])
        details.append((_places(candidates.proposals, item), *rates, reasons))
    return details


def _places(lists: dict[str, Ints], item: int) -> dict[str, int]:
    return {name: top[0].tolist().index(item) + 1 for name, top in lists.items() if item in top[0]}


def _strongest(names: list[str], values: Floats) -> dict[str, float]:
    order = np.argsort(-np.abs(values), kind="stable")[:REASONS]
    return {names[position]: float(values[position]) for position in order if values[position]}


def _profile(users: Entities, row: int) -> dict[str, list[str] | float]:
    labels = {
        name: category.values[category.members[[row]].indices].tolist()
        for name, category in users.categories.items()
    }
    numbers = {name: float(column[row]) for name, column in users.numbers.items()}
    return {name: values for name, values in labels.items() if values} | {
        name: value for name, value in numbers.items() if not np.isnan(value)
    }


def _purchases(competition: Competition, history: History, row: int) -> list[Purchase]:
    events = history.events.take(np.flatnonzero(history.events.user == row)[::-1])
    ids = history.items.ids[events.item].tolist()
    days = np.floor(events.time).astype("datetime64[D]").astype(str).tolist()
    return list(map(Purchase, ids, competition.titles(ids), days))
