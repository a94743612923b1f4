"""One pass: fit the recipe for each audience, then make the lists a block of requests at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.task import Requests
from shortlist.competition.track import Track
from shortlist.ensembles.list_maker import ListMaker, Members
from shortlist.execution.workers import blocks_of, on_threads
from shortlist.pipeline.fit import Fitted, fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.unused import require_fed

# The members' lists are cached, for other blend weights, up to this many rows × slots.
MAX_CACHED_SLOTS = 3_000_000
# With more rows than this, larger blocks still give every thread its share.
MANY_ROWS = 20_000

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Block:
    """Every member's lists for some of a track's rows, whose users are of one audience."""

    track: str
    audience: Audience
    positions: Ints  # (rows,) among the track's
    members: Members


@dataclass(frozen=True)
class Prediction:
    lists: dict[str, IdLists]  # by track
    requests: dict[str, Requests]  # by track
    fitted: dict[Audience, Fitted]


def predict(
    job: Job,
    now: Pass,
    tracks: Sequence[Track],
    rows: Mapping[str, pd.Index],
    watch: Callable[[Block, ListMaker, Ints], None],
) -> Prediction:
    """The lists for the `rows` of some tracks that share their task, and so their rankers.

    The members' lists are too large to keep, so `watch` is shown each block, with its blend.
    """
    history = now.history
    logger.info("%s: predicting from %s events", now.name, f"{len(history.events):,}")
    require_fed(job.recipe, history, tracks[0])
    requests = {track.name: now.requests(track, rows[track.name]) for track in tracks}

    def asking(audience: Audience) -> list[Track]:
        return [t for t in tracks if history.audience(audience)[requests[t.name].users].any()]

    audiences = [audience for audience in AUDIENCES if asking(audience)]
    recipes = job.workers.side_by_side(lambda one: fit(job, now, one, asking(one)), audiences)
    fitted = dict(zip(audiences, recipes, strict=True))

    def blended(block: Block) -> tuple[Block, ListMaker, Ints]:
        own = fitted[block.audience]
        maker = own.recommender.list_makers[block.track]
        return block, maker, maker.blend(block.members, own.weights[block.track])

    tops = {t.name: np.full((len(rows[t.name]), t.spec.k), NO_ITEM, np.int32) for t in tracks}
    for alike in _with_same_rows(tracks, rows):
        first = alike[0].name
        blocks = _members(job, now, fitted, alike, rows[first], requests[first])
        for block, maker, top in on_threads(blended, blocks):
            tops[block.track][block.positions] = top
            watch(block, maker, top)
    lists = {
        t.name: IdLists.from_top(rows[t.name], tops[t.name], item_ids(job.competition, history, t))
        for t in tracks
    }
    return Prediction(lists, requests, fitted)


def item_ids(competition: Competition, history: History, track: Track) -> pd.Index:
    """What the numbers in a track's lists stand for."""
    if track.spec.groups:
        return competition.groups[track.spec.groups].ids
    ids = history.items.ids
    return ids.insert(len(ids), track.spec.none) if track.spec.none else ids


def _with_same_rows(tracks: Sequence[Track], rows: Mapping[str, pd.Index]) -> Iterable[list[Track]]:
    """Tracks that ask for the same rows share their blocks, and so their ranking."""
    groups: dict[str, list[Track]] = {}
    for track in tracks:
        first = next(name for name in rows if rows[name].equals(rows[track.name]))
        groups.setdefault(first, []).append(track)
    return groups.values()


def _members(
    job: Job,
    now: Pass,
    fitted: Mapping[Audience, Fitted],
    tracks: list[Track],
    rows: pd.Index,
    requests: Requests,
) -> Iterable[Block]:
    """From the cache if they are few, so that other blend weights cost next to nothing."""
    names = [track.name for track in tracks]

    def compute() -> Iterator[Block]:
        logger.info("%s: lists for %s rows", ", ".join(names), f"{len(rows):,}")
        positions = blocks_of(np.arange(len(rows)), double=len(rows) > MANY_ROWS)
        work = [(some, requests.take(some)) for some in positions]
        task = partial(_rank, fitted, now.history, names, now.fold is not None)
        for blocks in job.workers.over_blocks(task, work, "predicting"):
            yield from blocks

    if job.has_own_code or len(rows) * max(track.spec.k for track in tracks) > MAX_CACHED_SLOTS:
        return compute()
    key = job.data_key, job.recipe.members_key(), now.fold, names, rows
    return job.cache.remember("members", key, lambda: list(compute()))


def _rank(
    fitted: Mapping[Audience, Fitted],
    history: History,
    tracks: list[str],
    scored: bool,
    work: tuple[Ints, Requests],
) -> list[Block]:
    (positions, requests), blocks = work, []
    for audience, own in fitted.items():
        if len(rows := np.flatnonzero(history.seen[requests.users] == (audience == "seen"))):
            for track, members in own.recommender.members(requests.take(rows), tracks).items():
                members = members if scored else replace(members, proposed={})
                blocks.append(Block(track, audience, positions[rows], members))
    return blocks
