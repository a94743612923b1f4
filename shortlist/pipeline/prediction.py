"""One pass: fit the recipe, then stream each track's lists, a block of rows at a time."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.history import History
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.task import Queries
from shortlist.ensembles.target import Members
from shortlist.execution.workers import Threads, blocks_of
from shortlist.pipeline.fitting import Fitted, fit
from shortlist.pipeline.idle import require_fed
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.stored import StoredStages
from shortlist.submissions.write import open_submission

# The members' lists of a track are cached, for other blend weights, up to this many rows × slots.
MAX_CACHED_SLOTS = 3_000_000
# With more rows than this, larger blocks still give every thread its share.
MANY_ROWS = 20_000

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Request:
    """Whom to predict for, and where to write. No model is handed one, as its track has labels."""

    track: Track
    rows: pd.Index
    path: Path | None = None


@dataclass(frozen=True)
class Part:
    """The members' lists for those rows of a block whose users are in one audience."""

    audience: Audience
    positions: Ints  # (rows,) in the request
    members: Members


@dataclass(frozen=True)
class Answer:
    """A part, blended."""

    track: str
    part: Part
    final: Ints  # (rows, k)


PartsByTrack = dict[str, list[Part]]


class Prediction:
    """Some requests whose tracks share a task, and so their rankers."""

    def __init__(self, stages: StoredStages, now: Pass, requests: Sequence[Request]) -> None:
        self.stages, self.now, self.requests = stages, now, requests
        history = now.history
        logger.info("%s: predicting from %s events", now.name, f"{len(history.events):,}")
        require_fed(stages.recipe, history, requests[0].track)
        self.queries = {r.track.name: now.queries(r.track, r.rows) for r in requests}
        audiences = [audience for audience in AUDIENCES if self._tracks_with(audience)]
        fitted = stages.side_by_side(self._fit, audiences)
        self.fitted = dict(zip(audiences, fitted, strict=True))

    def answers(self) -> Iterator[Answer]:
        """Write each request's file, and pass on every answer as it comes."""
        for requests in _with_same_rows(self.requests):
            with ExitStack() as files:
                writers = {
                    request.track.name: files.enter_context(
                        open_submission(request.path, request.track.header, self.ids(request.track))
                    )
                    for request in requests
                    if request.path
                }
                for answers in Threads().map(self._blend, self._members(requests)):
                    for name, writer in writers.items():
                        own = [answer for answer in answers if answer.track == name]
                        positions = np.concatenate([answer.part.positions for answer in own])
                        top, order = (
                            np.vstack([answer.final for answer in own]),
                            np.argsort(positions),
                        )
                        writer.write(requests[0].rows[positions[order]], top[order])
                    yield from answers

    def ids(self, track: Track) -> pd.Index:
        return item_ids(self.stages.competition, self.now.history, track)

    def _tracks_with(self, audience: Audience) -> list[Track]:
        wanted = self.now.history.audience(audience)
        return [r.track for r in self.requests if wanted[self.queries[r.track.name].users].any()]

    def _fit(self, audience: Audience) -> Fitted:
        return fit(self.stages, self.now, audience, self._tracks_with(audience))

    def _blend(self, block: PartsByTrack) -> list[Answer]:
        return [
            Answer(
                name,
                part,
                fitted.recommender.targets[name].blend(part.members, fitted.weights[name]),
            )
            for name, parts in block.items()
            for part in parts
            for fitted in [self.fitted[part.audience]]
        ]

    def _members(self, requests: Sequence[Request]) -> Iterator[PartsByTrack]:
        """From the cache if they are few, so that other blend weights cost next to nothing."""
        stages, rows = self.stages, requests[0].rows
        slots = len(rows) * max(request.track.spec.k for request in requests)
        if not stages.cacheable or slots > MAX_CACHED_SLOTS:
            yield from self._computed(requests)
            return
        shared = data_key(stages.competition), stages.recipe.members_key(), self.now.fold, rows
        keys = {request.track.name: (shared, request.track.name) for request in requests}
        kept = {name: stages.cache.peek("members", key) or [] for name, key in keys.items()}
        if all(kept.values()):
            yield from (
                dict(zip(kept, parts, strict=True)) for parts in zip(*kept.values(), strict=True)
            )
            return
        blocks = []
        for block in self._computed(requests):
            blocks.append(block)
            yield block
        for name, key in keys.items():
            stages.cache.keep("members", key, [block[name] for block in blocks])

    def _computed(self, requests: Sequence[Request]) -> Iterator[PartsByTrack]:
        names = [request.track.name for request in requests]
        queries = self.queries[names[0]]
        logger.info("%s: lists for %s rows", ", ".join(names), f"{len(queries):,}")
        positions = blocks_of(np.arange(len(queries)), double=len(queries) > MANY_ROWS)
        blocks = [(rows, queries.take(rows)) for rows in positions]
        task = partial(_members, self.fitted, self.now.history, names, self.now.fold is not None)
        return self.stages.over_blocks(task, blocks, "predicting")


def item_ids(competition: Competition, history: History, track: Track) -> pd.Index:
    """What the numbers in a track's lists stand for."""
    if track.spec.groups:
        return competition.groups[track.spec.groups].ids
    ids = history.items.ids
    return ids.insert(len(ids), track.spec.none) if track.spec.none else ids


def data_key(competition: Competition) -> object:
    titles = {name: track.header for name, track in competition.tracks.items()}
    return competition.fingerprint, competition.spec, competition.groups, titles


def _members(
    fitted: Mapping[Audience, Fitted],
    history: History,
    tracks: list[str],
    scored: bool,
    block: tuple[Ints, Queries],
) -> PartsByTrack:
    positions, queries = block
    parts: PartsByTrack = {track: [] for track in tracks}
    for audience, model in fitted.items():
        if len(rows := np.flatnonzero(history.seen[queries.users] == (audience == "seen"))):
            for track, members in model.recommender.members(queries.take(rows), tracks).items():
                members = members if scored else replace(members, proposed={})
                parts[track].append(Part(audience, positions[rows], members))
    return parts


def _with_same_rows(requests: Sequence[Request]) -> Iterator[list[Request]]:
    """Tracks that ask for the same rows share their blocks, and so their ranking."""
    waiting = list(requests)
    while waiting:
        same = [request.rows.equals(waiting[0].rows) for request in waiting]
        yield list(compress(waiting, same))
        waiting = [request for request, taken in zip(waiting, same, strict=True) if not taken]
