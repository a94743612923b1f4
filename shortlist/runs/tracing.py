"""Trace an item through one request's pipeline: the stage that it reached, and why it stopped."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.reading.ids import locate
from shortlist.competition.requests import Requests
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import BASELINE, RANKER, Ensemble, RankedPool
from shortlist.ensembles.pool import DEMAND, propose
from shortlist.ensembles.ranked import SPARE_PLACES, Recommender
from shortlist.ensembles.solo import Solo
from shortlist.features.feature import as_matrix
from shortlist.outputs.level import GroupLevel, Level

REASONS = 3

# The furthest first. "not listed" is all that is known of a list that can't be made again.
Stage: TypeAlias = Literal[
    "listed", "ranked too low", "cut from the pool", "not proposed", "not allowed", "not listed"
]
STAGES = get_args(Stage)


@dataclass(frozen=True)
class Suggestion:
    item: str
    title: str
    sources: dict[str, int]  # the place at which each proposed it, from 1
    demand: float | None = None  # the forecast rate for any user of this audience
    probability: float | None = None  # the ranker's, for this user
    # For an item, how far features moved its log-odds; for a group, its likeliest items.
    reasons: dict[str, float] | None = None
    true: bool | None = None  # None where the labels aren't known
    grade: int | None = None  # where the labels are known, and graded
    stage: Stage = "listed"
    place: int | None = None  # in the list or, if it was ranked too low, in that ranking
    why: str = ""  # why it got no further

    def lost(self, stage: Stage, why: str, place: int | None = None) -> "Suggestion":
        return replace(self, stage=stage, why=why, place=place)


@dataclass(frozen=True)
class Tracer(ABC):
    """One request, and the list that it got. A code is a position among the track's ids."""

    competition: Competition
    track: Track
    recommender: Recommender
    requests: Requests
    level: Level
    listed: list[str]

    @staticmethod
    def kind_for(recommender: Recommender, track: Track) -> type["Tracer"]:
        if track.spec.groups:
            return _OfGroups
        return _OfCandidates if isinstance(recommender, Ensemble) else _OfOneModel

    def trace(self, ids: Sequence[str]) -> list[Suggestion]:
        titles = self.competition.titles(ids, self.track.spec.groups)
        return list(map(self._trace, ids, titles, self._codes(ids)))

    @abstractmethod
    def _described(self, one: Suggestion, code: int) -> Suggestion:
        """Add the item's sources, and any probability and feature contributions."""

    @abstractmethod
    def _lost(self, one: Suggestion, code: int) -> Suggestion:
        """Add the stage that an allowed but unlisted item reached."""

    def _trace(self, item: str, title: str, code: int) -> Suggestion:
        one = Suggestion(item, title, {})
        if code >= 0:
            one = self._described(one, code)
        if item in self.listed:
            return replace(one, place=self.listed.index(item) + 1)
        if item == self.track.spec.none:
            return one.lost("ranked too low", "the list is expected to score more without it")
        if code < 0:
            return one.lost("not proposed", "no table or earlier event names it")
        if rule := self._rule_against(code):
            return one.lost("not allowed", rule)
        return self._lost(one, code)

    def _codes(self, ids: Sequence[str]) -> list[int]:
        return locate(text_index(ids), self._history.items.ids).tolist()

    def _rule_against(self, code: int) -> str | None:
        history, allowed = self._history, self.requests.allowed
        if (owned := history.barred(self.requests.users)) is not None and code in owned.indices:
            return "the user has it already, and the track has no repeats"
        if history.allowed is not None and not history.allowed[code]:
            return "it isn't on the track's list of candidates"
        if history.on_offer is not None and not history.on_offer[code]:
            return "it isn't on sale in this window"
        if allowed is None or code in allowed.indices:
            return None
        if self.track.spec.only_repeats:
            return "the user hasn't had it, and the track has only repeats"
        return "it isn't among this row's given candidates"

    @property
    def _history(self) -> History:
        """The history whose items are the track's own ids."""
        return self.level.history

    def _too_low(self, one: Suggestion, place: int, ranking: str) -> Suggestion:
        why = f"#{place} {ranking}"
        if place <= len(self.listed) - (self.track.spec.none in self.listed):
            why += ", but the blend put others first"
        elif place <= self.track.metric.k:
            why += ", but the list is cut before that"
        return one.lost("ranked too low", why, place)


class _OfOneModel(Tracer):
    recommender: Solo

    def _described(self, one: Suggestion, code: int) -> Suggestion:
        own = _places({self.recommender.generator.name: self._ranking}, code)
        return replace(one, sources=own or _filler(self.listed, one.item))

    def _lost(self, one: Suggestion, code: int) -> Suggestion:
        name = self.recommender.generator.name
        if name in one.sources:
            return self._too_low(one, one.sources[name], f"by {name}")
        return one.lost("not proposed", f"{name} doesn't rank it for this user")

    @cached_property
    def _ranking(self) -> Ints:
        """(1, items) the generator's full ranking."""
        scores, history = self.recommender.generator.answer(self.requests), self._history
        return propose(scores, len(history.items), self.requests, history).items


class _OfCandidates(Tracer):
    recommender: Ensemble

    def _described(self, one: Suggestion, code: int) -> Suggestion:
        ranked, demand = self._ranked, float(self.recommender.pool.demand[code])
        lists = {name: best.items for name, best in ranked.candidates.proposals.items()}
        one = replace(one, sources=_places(lists, code), demand=demand)
        if (pair := self._pairs.get(code)) is None:
            return one
        chance = None if ranked.probabilities is None else float(ranked.probabilities[pair])
        reasons = (
            None
            if self._contributions is None
            else _strongest(self._names, self._contributions[pair])
        )
        return replace(one, probability=chance, reasons=reasons)

    def _lost(self, one: Suggestion, code: int) -> Suggestion:
        ranked, size = self._ranked, len(self._pairs)
        if (pair := self._pairs.get(code)) is not None:
            scores = ranked.scores.get(RANKER, ranked.candidates.votes)
            place = 1 + np.argsort(-scores, kind="stable").tolist().index(pair)
            one = self._too_low(one, place, f"of {size} candidates")
            return replace(one, why=one.why + self._why_lower(code))
        if one.sources:
            return one.lost("cut from the pool", f"the pool is full with {size} others")
        unsold = "" if self._history.sold[code] else ", and nobody has bought it yet"
        return one.lost("not proposed", f"it is among no source's best{unsold}")

    def _why_lower(self, code: int) -> str:
        """The features that most keep a candidate below the last listed item."""
        rivals = [other for other in self._codes(self.listed) if other in self._pairs]
        if self._contributions is None or not rivals:
            return ""
        own, last = (self._contributions[self._pairs[one]] for one in (code, rivals[-1]))
        gaps = dict(zip(self._names, own - last, strict=True))
        if self.recommender.rankers[RANKER].takes_offsets:
            prior = self.recommender.pool.prior
            gaps[DEMAND] = gaps.get(DEMAND, 0) + prior[code] - prior[rivals[-1]]
        worst = _strongest([*gaps], np.minimum([*gaps.values()], 0))
        losses = ", ".join(f"{name} {gap:+.2f}" for name, gap in worst.items())
        return losses and f"; behind the last listed by {losses}"

    @cached_property
    def _ranked(self) -> RankedPool:
        return self.recommender.rank(self.requests)

    @cached_property
    def _pairs(self) -> dict[int, int]:
        """By code, each candidate's position."""
        return {code: at for at, code in enumerate(self._ranked.candidates.pairs.item.tolist())}

    @property
    def _names(self) -> list[str]:
        return self.recommender.rankers[RANKER].names

    @cached_property
    def _contributions(self) -> Floats | None:
        """(candidates, features) contributions to the first ranker's score, if it gives any."""
        ensemble = self.recommender
        if not (ensemble.rankers and self._pairs):
            return None
        matrix = as_matrix(ensemble.table(self._ranked.candidates), len(self._pairs), self._names)
        return ensemble.rankers[RANKER].reasons(matrix)


class _OfGroups(Tracer):
    level: GroupLevel

    def _described(self, one: Suggestion, code: int) -> Suggestion:
        one = replace(one, sources=_places(self._lists, code) or _filler(self.listed, one.item))
        if self._shares is None:
            return one
        titles, shares = self._shares
        return replace(one, reasons=_strongest(titles, shares[code]))

    def _lost(self, one: Suggestion, code: int) -> Suggestion:
        if one.sources:
            model = (
                RANKER if RANKER in one.sources else min(one.sources, key=one.sources.__getitem__)
            )
            return self._too_low(one, one.sources[model], f"by {model}")
        if one.reasons:
            return one.lost("ranked too low", "its items are in the pool, but add up to too little")
        return one.lost("not proposed", "no model puts it or its items among its best")

    @cached_property
    def _lists(self) -> dict[str, Ints]:
        """By model, (1, n) the groups that it gave the blend."""
        ranked = self.level.of(self.recommender.rank(self.requests))
        n = self.track.depth + SPARE_PLACES
        return {model: ranked.best(model, n).items for model in ranked.models}

    @cached_property
    def _shares(self) -> tuple[list[str], Floats] | None:
        """The candidates' titles, and (groups, candidates) their probabilities in their groups."""
        ensemble = self.recommender
        if not isinstance(ensemble, Ensemble):
            return None
        pool, roll_up = ensemble.pool, self.level.roll_up
        ranked = ensemble.rank(self.requests)
        items = ranked.candidates.pairs.item
        likelihood = pool.demand[items] if ranked.probabilities is None else ranked.probabilities
        titles = self.competition.titles(pool.history.items.ids[items].tolist())
        return titles, roll_up.members[items].toarray().T * likelihood


def _places(lists: Mapping[str, Ints], code: int) -> dict[str, int]:
    found = {name: np.flatnonzero(top[0] == code) for name, top in lists.items()}
    return {name: int(places[0]) + 1 for name, places in found.items() if len(places)}


def _filler(listed: list[str], item: str) -> dict[str, int]:
    """A listed item that no model gave is there to fill a short list."""
    return {BASELINE: listed.index(item) + 1} if item in listed else {}


def _strongest(names: list[str], values: Floats) -> dict[str, float]:
    order = np.argsort(-np.abs(values), kind="stable")[:REASONS]
    return {names[position]: float(values[position]) for position in order if values[position]}
