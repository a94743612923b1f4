"""Predict one fold or the test: fit the recipe for each audience, then rank and blend in blocks.

A block is a batch of requests. The members are the models that the blend can weight: the rankers
and the candidate sources.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.atomic import nameless_file
from shortlist.competition.competition import Competition
from shortlist.competition.fold import Fold
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.requests import Requests
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.competition.track import Track
from shortlist.execution.workers import on_threads
from shortlist.features.matrix.best import Best
from shortlist.outputs.level import Level
from shortlist.outputs.output import AnyOutput
from shortlist.outputs.registry import output_of
from shortlist.pipeline.blocks import blocks_to_rank
from shortlist.pipeline.fit import Fitted, fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.trial import trial_of
from shortlist.pipeline.unused import check_recipe_fits
from shortlist.store.scores import ScoreWriter

# The members' lists are cached, for other blend weights, up to this many rows × slots.
MAX_CACHED_SLOTS = 3_000_000

# The bytes of a file of scores. They are mapped from disk, and can be cached like any array.
ScoresFile: TypeAlias = NDArray[np.uint8]

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Block:
    """Every model's predictions for some of a track's requests, all of one audience."""

    track: str
    audience: Audience
    positions: Ints  # (rows,) of these requests in the track's fold
    members: Any  # each member's predictions, as `Output.members` returns them
    proposed: dict[str, sparse.csr_array]  # on a fold with labels, each source's candidates


@dataclass(frozen=True)
class Prediction:
    lists: dict[str, IdLists]  # by track
    fitted: dict[Audience, Fitted]
    scores: dict[str, ScoresFile]  # by track, for the tracks that store scores


def predict(
    job: Job,
    folds: Mapping[str, Fold],
    watch: Callable[[Block, Level, Any], None] = lambda *_: None,
    *,
    with_scores: bool = True,
    known: Mapping[Audience, Fitted] | None = None,
) -> Prediction:
    """Predict one fold for each track in `folds`. The tracks share their task and history.

    The members' predictions are too large to keep. To score them, pass a `watch` callback: it is
    called with each Block, its track's Level and the block's blended predictions.
    `known` holds any ensembles that are fitted already.
    """
    tracks, first = [*map(job.competition.track, folds)], next(iter(folds.values()))
    history = first.history
    logger.info("%s: predicting from %s events", first.name, f"{len(history.events):,}")
    if bots := int(np.count_nonzero(~history.learnable.not_bot)):
        logger.info("users set apart as possible bots, who teach no model: %s", f"{bots:,}")
    check_recipe_fits(job.recipe, history, tracks[0], list_skipped=first.number == 0)
    job = trial_of(job, tracks[0], first.number).applied_to(job)

    def tracks_with(audience: Audience) -> list[Track]:
        return [track for track in tracks if len(folds[track.name].rows_of(audience))]

    def fit_for(audience: Audience) -> Fitted:
        return (known or {}).get(audience) or fit(job, first, audience, tracks_with(audience))

    audiences = [audience for audience in AUDIENCES if tracks_with(audience)]
    ensembles = job.workers.side_by_side(fit_for, audiences, own=bool(job.recipe.own.names))
    fitted = dict(zip(audiences, ensembles, strict=True))

    outputs = {track.name: output_of(track) for track in tracks}
    depths = {
        t.name: outputs[t.name].kept_depth(max(len(t.rows), len(folds[t.name]))) for t in tracks
    }
    ids = {track.name: item_ids(job.competition, history, track) for track in tracks}
    stored = [name for name in folds if with_scores and depths[name]]

    def blended(block: Block) -> tuple[Block, Any, Best | None]:
        name, members = block.track, block.members
        output, weights = outputs[name], fitted[block.audience].weights[name]
        answer = output.blend(members, weights)
        if name not in stored:
            return block, answer, None
        return block, answer, output.kept_scores(members, weights, answer, depths[name])

    parts: dict[str, list[tuple[Ints, Any]]] = {name: [] for name in folds}
    with ExitStack() as open_files, ExitStack() as writing:
        folder = job.cache.folder.parent
        files = {name: open_files.enter_context(nameless_file(folder)) for name in stored}
        writers = {
            name: writing.enter_context(ScoreWriter(file, folds[name].ids, ids[name]))
            for name, file in files.items()
        }
        for together in _with_same_rows(tracks, folds):
            blocks = _ranked_blocks(job, fitted, together, folds[together[0].name])
            for block, answer, best in on_threads(blended, blocks):
                parts[block.track].append((block.positions, answer))
                watch(block, fitted[block.audience].levels[block.track], answer)
                if best:
                    writers[block.track].add(block.positions, best)
        writing.close()
        scores = {name: _mapped(file) for name, file in files.items()}
    lists = {name: outputs[name].gather(parts.pop(name), folds[name], ids[name]) for name in folds}
    return Prediction(lists, fitted, scores)


def _mapped(file: IO[bytes]) -> ScoresFile:
    file.flush()
    return np.asarray(np.memmap(file, np.uint8, "r"))


def item_ids(competition: Competition, history: History, track: Track) -> pd.Index:
    """The id of each code in a track's lists: its groups, or else the items and any `none` id."""
    if track.spec.groups:
        return competition.groups[track.spec.groups].ids
    ids = history.items.ids
    return ids.insert(len(ids), track.spec.none) if track.spec.none else ids


def _with_same_rows(tracks: Sequence[Track], folds: Mapping[str, Fold]) -> Iterable[list[Track]]:
    """Tracks that ask for the same rows share their blocks, and so their ranking."""
    groups: dict[str, list[Track]] = {}
    for track in tracks:
        first = next(name for name in folds if folds[name].ids.equals(folds[track.name].ids))
        groups.setdefault(first, []).append(track)
    return groups.values()


def _ranked_blocks(
    job: Job,
    fitted: Mapping[Audience, Fitted],
    tracks: list[Track],
    fold: Fold,
) -> Iterable[Block]:
    """Rank the fold in blocks. A small fold's are cached, so new blend weights are cheap to try."""
    names, rows = [track.name for track in tracks], fold.ids
    outputs = {track.name: output_of(track) for track in tracks}

    def compute() -> Iterator[Block]:
        counted = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
        logger.info("%s: lists for %s", ", ".join(names), counted)
        work = blocks_to_rank(fold.requests, tracks)
        task = partial(_rank_block, fitted, fold.history, outputs, fold.number is not None)
        for blocks in job.workers.over_blocks(task, work, "predicting"):
            yield from blocks

    if job.has_own_code or len(rows) * max(track.depth for track in tracks) > MAX_CACHED_SLOTS:
        return compute()
    key = job.data_key, job.recipe.members_key(), fold.number, names, rows
    return job.cache.remember("members", key, lambda: list(compute()))


def _rank_block(
    fitted: Mapping[Audience, Fitted],
    history: History,
    outputs: Mapping[str, AnyOutput],
    has_labels: bool,
    work: tuple[Ints, Requests],
) -> list[Block]:
    (positions, requests), blocks = work, []
    for audience, own in fitted.items():
        if len(rows := np.flatnonzero(history.seen[requests.users] == (audience == "seen"))):
            items = own.recommender.rank(requests.take(rows))
            for track, output in outputs.items():
                ranked = (level := own.levels[track]).of(items)
                members = output.members(ranked, level)
                proposed = ranked.proposed() if has_labels else {}
                blocks.append(Block(track, audience, positions[rows], members, proposed))
    return blocks
