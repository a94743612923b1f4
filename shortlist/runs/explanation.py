"""Why one user gets the list that they get."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.item_names import item_named
from shortlist.competition.reading.ids import locate
from shortlist.competition.requests import Requests
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.meanings import meanings_of
from shortlist.execution.workers import one_blas_thread
from shortlist.pipeline.job import Job
from shortlist.pipeline.latest import kept_ensembles
from shortlist.pipeline.predict import predict
from shortlist.runs.tracing import STAGES, Suggestion, Tracer
from shortlist.submissions.slots import known_ids


@dataclass(frozen=True)
class Purchase:
    item: str
    title: str
    day: str | None  # None in a log without times
    steps_ago: int | None  # None without an order; the latest step is 0
    kind: str | None


@dataclass(frozen=True)
class Explanation:
    user: str
    track: str
    window: str
    profile: dict[str, list[str] | float]
    history: list[Purchase]  # the latest first
    dates_estimated: bool
    suggestions: list[Suggestion]
    # What became of the items that were asked about or else of the true ones, the furthest first.
    traced: list[Suggestion]
    truth: list[str] | None  # None where the labels aren't known
    meanings: dict[str, str]  # what each feature among the reasons is
    grades: dict[str, int] | None = None  # of the true items, if they are graded

    def showing(self, suggestions: list[Suggestion], traced: list[Suggestion]) -> Self:
        """With the true ones marked, and only the meanings that they need."""

        def marked(one: Suggestion) -> Suggestion:
            if self.grades is not None:
                one = replace(one, grade=self.grades.get(one.item, 0))
            return one if self.truth is None else replace(one, true=one.item in self.truth)

        traced = sorted(traced, key=lambda one: (STAGES.index(one.stage), one.place or np.inf))
        reasons = [name for one in (*suggestions, *traced) for name in one.reasons or {}]
        return replace(
            self,
            suggestions=[*map(marked, suggestions)],
            traced=[*map(marked, traced)],
            meanings={name: self.meanings[name] for name in reasons if name in self.meanings},
        )


def place_of(
    competition: Competition, user: str, tracks: list[Track], split: Split | None
) -> tuple[Track, Split]:
    """The first track that lists the user, among its test users before its validation users."""
    splits: list[Split] = [split] if split else ["test", "validation"]
    for candidate in splits:
        for track in tracks:
            truth = None if candidate == "test" else competition.folds(track).truth()
            if user in (track.rows if candidate == "test" else truth.users if truth else ()):
                return track, candidate
    known = user in competition.users.ids or user in competition.log.user.categories
    track = tracks[0]
    if not track.rows_are_users:
        raise InputError(
            f"{track.name} has no row {user!r}. Give one like its sample's {track.rows[0]!r}."
        )
    if known:
        return track, splits[0]
    raise InputError(f"{competition.spec.name} has no user {user!r}. Give an id from its files.")


@one_blas_thread()
def explain_user(
    job: Job, user: str, track: Track, split: Split, items: Sequence[str] = ()
) -> Explanation:
    """Explain the user's whole list, and trace `items`, which are ids or titles."""
    competition, items = job.competition, _ids_of(items, job.competition, track)
    folds = competition.folds(track)
    number = int(folds.fold_of(text_index([user]))[0]) if split == "validation" else None
    fold = _request(folds.to_predict(number), track, user)
    history, requests, users = fold.history, fold.requests, fold.requests.users
    known = kept_ensembles(job, fold, track.name)
    prediction = predict(job, {track.name: fold}, with_scores=False, known=known)
    (fitted,) = prediction.fitted.values()
    recommender, level = fitted.recommender, fitted.levels[track.name]
    listed = prediction.lists[track.name]
    ids, tracer_of = listed.to_dict()[user], Tracer.kind_for(recommender, track)
    tracer = tracer_of(competition, track, recommender, requests, level, ids)
    suggestions = tracer.trace(ids)
    if listed.scores is not None:
        scored = zip(suggestions, listed.scores.tolist(), strict=True)
        suggestions = [replace(one, probability=score) for one, score in scored]
    truth = _truth(competition, track, user) if split == "validation" else None
    by_id = {one.item: one for one in (*tracer.trace(items or truth or []), *suggestions)}
    return Explanation(
        user,
        track.name,
        fold.name,
        _profile(history.users, users[0]) | _context(history, requests),
        _purchases(competition, history, users[0]),
        not competition.log.dated and history.has_calendar,
        suggestions,
        [by_id[item] for item in items or truth or []],
        truth,
        meanings_of(recommender, requests) if isinstance(recommender, Ensemble) else {},
        None if truth is None else _grades(competition, track, user),
    )


def _request(fold: Fold, track: Track, row: str) -> Fold:
    """The fold with only that request. One is made up for a user who has none."""
    wanted = text_index([row])
    if (found := locate(wanted, fold.ids))[0] >= 0:
        return fold.take(found)
    if not track.rows_are_users:
        raise InputError(f"{track.name} has no row {row!r} there. Give one like {fold.ids[0]!r}.")
    return fold.of_users(wanted, wanted).with_candidates()


def _truth(competition: Competition, track: Track, row: str) -> list[str] | None:
    truth = competition.folds(track).truth()
    if truth is None or row not in truth.users:
        return None
    return list(dict.fromkeys(truth.reindex(text_index([row])).to_dict()[row]))


def _grades(competition: Competition, track: Track, row: str) -> dict[str, int] | None:
    own = competition.folds(track).require_validation().truth.reindex(text_index([row]))
    if own.grades is None:
        return None
    return dict(zip(own.ids[own.codes], map(int, own.grades), strict=True))


def _ids_of(names: Sequence[str], competition: Competition, track: Track) -> list[str]:
    """The ids of items or groups, given their ids or titles."""
    known, table = known_ids(competition, track), competition.items
    if track.spec.groups:
        table = replace(Entities.bare(known), titles=competition.groups[track.spec.groups].names)
    advice = f"Give one that {track.name} could list, such as {known[0]!r}."
    ids = (name if name in known else table.ids[item_named(table, name, advice)] for name in names)
    return list(dict.fromkeys(ids))


def _profile(users: Entities, row: int) -> dict[str, list[str] | float]:
    labels = {
        name: category.values[category.members[[row]].indices].tolist()
        for name, category in users.categories.items()
    }
    numbers = {name: float(column[row]) for name, column in users.numbers.items()}
    return {name: values for name, values in labels.items() if values} | {
        name: value for name, value in numbers.items() if not np.isnan(value)
    }


def _context(history: History, request: Requests) -> dict[str, list[str] | float]:
    """One request's own columns."""
    known: dict[str, list[str] | float] = {
        name: [history.event_values[name][codes[0]]]
        for name, codes in request.categories.items()
        if codes[0] >= 0
    }
    known |= {name: [text[0]] for name, text in request.text.items() if text[0]}
    return known | {name: float(n[0]) for name, n in request.numbers.items() if not np.isnan(n[0])}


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
