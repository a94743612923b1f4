"""Why one user gets the list that they get."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.competition.requests import Context, Requests
from shortlist.competition.spec import Audience, Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.competition.validation import validation_truth
from shortlist.ensembles.ensemble import RANKER, Ensemble
from shortlist.ensembles.list_maker import BASELINE, Members
from shortlist.ensembles.meanings import meanings_of
from shortlist.execution.workers import one_blas_thread
from shortlist.features.feature import as_matrix
from shortlist.pipeline.fit import fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.passes import Asked, Pass
from shortlist.pipeline.predict import gathered
from shortlist.pipeline.unused import require_fed

REASONS = 3


@dataclass(frozen=True)
class Purchase:
    item: str
    title: str
    day: str | None  # None in a log without times
    steps_ago: int | None  # None without an order; the latest step is 0
    kind: str | None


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
    meanings: dict[str, str]  # what each feature among the reasons is

    def showing(self, suggestions: list[Suggestion]) -> Self:
        reasons = [name for one in suggestions for name in one.reasons or {}]
        meanings = {name: self.meanings[name] for name in reasons if name in self.meanings}
        return replace(self, suggestions=suggestions, meanings=meanings)


def place_of(
    competition: Competition, user: str, tracks: list[Track], split: Split | None
) -> tuple[Track, Split]:
    """The first track that lists the user, among its test users before its validation users."""
    splits: list[Split] = [split] if split else ["test", "validation"]
    for candidate in splits:
        for track in tracks:
            truth = None if candidate == "test" else validation_truth(competition, track)
            if user in (track.rows if candidate == "test" else truth.users if truth else ()):
                return track, candidate
    known = user in competition.users.ids or user in competition.log.user.categories
    track = tracks[0]
    if not track.requests.are_just_users:
        raise InputError(
            f"{track.name} has no row {user!r}. Give one like its sample's {track.rows[0]!r}."
        )
    if known:
        return track, splits[0]
    raise InputError(f"{competition.spec.name} has no user {user!r}. Give an id from its files.")


@one_blas_thread()
def explain_user(job: Job, user: str, track: Track, split: Split) -> Explanation:
    """Of the user's whole list."""
    competition, final = job.competition, job.recipe.final
    if split == "validation" and validation_truth(competition, track) is None:
        raise InputError(f"{track.name} has no validation users in this data.")
    now = Pass.of(competition, track, 0 if split == "validation" else None)
    history, asked = now.history, _request(now, track, user)
    requests = asked.requests
    require_fed(job.recipe, history, track)
    users = requests.users
    audience: Audience = "seen" if history.seen[users[0]] else "unseen"
    fitted = fit(job, now, audience, [track])
    recommender = fitted.recommender
    members = recommender.members(requests, [track.name])[track.name]
    maker = recommender.list_makers[track.name]
    listed = gathered(
        now, track, asked, [(np.arange(1), maker.blend(members, fitted.weights[track.name]))]
    )
    top, ids = listed.codes, listed.to_dict()[user]
    titles = competition.titles(ids, track.spec.groups)

    meanings = {}
    if isinstance(recommender, Ensemble):
        meanings = meanings_of(recommender, requests)
        details = _details(competition, recommender, track, requests, members, top)
    else:
        own = members.rankings[final].items[0]
        details = [
            ({final if item in own else BASELINE: place},) for place, item in enumerate(top, 1)
        ]
    suggestions = [
        Suggestion(i, title, *more) for i, title, more in zip(ids, titles, details, strict=True)
    ]
    if listed.scores is not None:
        scored = zip(suggestions, listed.scores.tolist(), strict=True)
        suggestions = [replace(one, probability=score) for one, score in scored]
    return Explanation(
        user,
        track.name,
        now.name,
        _profile(history.users, users[0]) | _context(history, requests.context),
        _purchases(competition, history, users[0]),
        competition.log.time is None and history.has_calendar,
        suggestions,
        meanings,
    )


def _request(now: Pass, track: Track, row: str) -> Asked:
    """That row of the pass or, for a user who has none, one like those of the others."""
    asked, wanted = now.asked(track), text_index([row])
    if (found := locate(wanted, asked.rows))[0] >= 0:
        return asked.take(found)
    if not track.requests.are_just_users:
        raise InputError(f"{track.name} has no row {row!r} there. Give one like {asked.rows[0]!r}.")
    return Asked(wanted, now.owned_if_need_be(Requests(now.history.user_rows(wanted))))


def _details(
    competition: Competition,
    ensemble: Ensemble,
    track: Track,
    requests: Requests,
    members: Members,
    top: Ints,
) -> list[tuple[Any, ...]]:
    """The rest of each item's or group's Suggestion."""
    pool, roll_up = ensemble.pool, ensemble.list_makers[track.name].roll_up
    ranked = ensemble.rank(requests)
    items, probabilities = ranked.candidates.pairs.item, ranked.probabilities
    if roll_up:
        lists = {name: ranking.items for name, ranking in members.rankings.items()}
        titles = competition.titles(pool.history.items.ids[items].tolist())
        likelihood = pool.demand[items] if probabilities is None else probabilities
        shares = roll_up.members[items].toarray().T * likelihood
        return [(_places(lists, g), None, None, _strongest(titles, shares[g])) for g in top]

    names, moves = [], None
    if ensemble.rankers and len(items):
        names = (ranker := ensemble.rankers[RANKER]).names
        moves = ranker.reasons(as_matrix(ensemble.table(ranked.candidates), len(items), names))
    lists = {name: best.items for name, best in ranked.candidates.proposals.items()}
    details: list[tuple[Any, ...]] = []
    for item in top:
        if (pair := np.searchsorted(items, item)) == len(items) or items[pair] != item:
            details.append((_places(lists, item),))
            continue
        probability = None if probabilities is None else float(probabilities[pair])
        reasons = None if moves is None else _strongest(names, moves[pair])
        details.append((_places(lists, item), float(pool.demand[item]), probability, reasons))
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


def _context(history: History, context: Context) -> dict[str, list[str] | float]:
    """What is known of one request, beside its user."""
    known: dict[str, list[str] | float] = {
        name: [history.event_values[name][codes[0]]]
        for name, codes in context.categories.items()
        if codes[0] >= 0
    }
    known |= {name: [text[0]] for name, text in context.text.items() if text[0]}
    return known | {name: float(n[0]) for name, n in context.numbers.items() if not np.isnan(n[0])}


def _purchases(competition: Competition, history: History, row: int) -> list[Purchase]:
    _, own, steps_ago = history.sequences.block(np.array([row]))
    events, unknown = history.events.take(own), [None] * len(own)
    ids = history.items.ids[events.item].tolist()
    days = (
        np.floor(events.time).astype("datetime64[D]").astype(str).tolist()
        if events.dated
        else unknown
    )
    steps = steps_ago.tolist() if history.ordered else unknown
    kinds = unknown if events.kind is None else [[*history.kinds, None][k] for k in events.kind]
    return list(map(Purchase, ids, competition.titles(ids), days, steps, kinds))[::-1]
