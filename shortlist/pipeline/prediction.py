"""One pass: train on a history, then stream every track's lists to its file."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.history import History
from shortlist.competition.spec import AUDIENCES, Audience
from shortlist.ensembles.target import Lists, Recommender
from shortlist.parallel.workers import blocks_of
from shortlist.pipeline.training import Trainer
from shortlist.submissions.write import open_submission

PROGRESS_SECONDS = 15

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Request:
    """A file to write, and whom to predict for. No model is handed one, as its track has labels."""

    track: Track
    users: pd.Index
    path: Path


@dataclass(frozen=True)
class Block:
    tracks: list[str]  # all of which list these same users
    positions: Ints  # (users,) in the request
    users: Ints  # (users,) rows of the history


@dataclass(frozen=True)
class Answer:
    """One track's lists for the users of a block who are in one audience."""

    track: str
    positions: Ints  # (users,) in the request
    lists: Lists


@dataclass(frozen=True)
class Predictor:
    history: History
    recommenders: Mapping[Audience, Recommender]
    every_model: bool

    def __call__(self, block: Block) -> list[Answer]:
        answers = []
        for audience, recommender in self.recommenders.items():
            if (served := self.history.seen[block.users] == (audience == "seen")).any():
                users, positions = block.users[served], block.positions[served]
                lists = recommender.recommend(users, block.tracks, every_model=self.every_model)
                answers += [
                    Answer(t, positions, one) for t, one in zip(block.tracks, lists, strict=True)
                ]
        return answers


def item_ids(competition: Competition, history: History, track: Track) -> pd.Index:
    """What the numbers in a track's lists stand for."""
    return competition.groups[track.spec.groups].ids if track.spec.groups else history.items.ids


def train(
    trainer: Trainer, history: History, requests: Sequence[Request]
) -> dict[Audience, Recommender]:
    """A recommender for each audience that the requests have users in."""
    seen = [history.seen[history.user_rows(request.users)] for request in requests]
    recommenders = {}
    for audience in AUDIENCES:
        wanted = [(flags == (audience == "seen")).any() for flags in seen]
        if tracks := [request.track for request in compress(requests, wanted)]:
            recommenders[audience] = trainer.recommender(history, audience, tracks)
    return recommenders


def predict(
    trainer: Trainer, predictor: Predictor, requests: Sequence[Request]
) -> Iterator[Answer]:
    """Write each request's file, and pass on every answer as it comes."""
    history, by_track = predictor.history, {request.track.name: request for request in requests}
    blocks = _blocks(history, requests)
    with ExitStack() as files:
        writers = {
            track.name: files.enter_context(
                open_submission(path, track.header, item_ids(trainer.competition, history, track))
            )
            for track, path in ((request.track, request.path) for request in requests)
        }
        results = _with_progress(trainer.workers.map(predictor, blocks), blocks)
        for block, answers in zip(blocks, results, strict=True):
            for name in block.tracks:
                own = [answer for answer in answers if answer.track == name]
                top = np.vstack([answer.lists.by_model[trainer.recipe.final] for answer in own])
                order = np.argsort(np.concatenate([answer.positions for answer in own]))
                writers[name].write(by_track[name].users[block.positions], top[order])
            yield from answers


def _blocks(history: History, requests: Sequence[Request]) -> list[Block]:
    """Tracks that list the same users share their blocks, and so their ranking."""
    blocks, waiting = [], list(requests)
    while waiting:
        users = waiting[0].users
        tracks = [request.track.name for request in waiting if request.users.equals(users)]
        waiting = [request for request in waiting if request.track.name not in tracks]
        rows = history.user_rows(users)
        blocks += [Block(tracks, part, rows[part]) for part in blocks_of(np.arange(len(users)))]
    return blocks


def _with_progress(results: Iterator[list[Answer]], blocks: list[Block]) -> Iterator[list[Answer]]:
    total, shown = sum(len(block.users) for block in blocks), time.monotonic()
    logger.info("predicting for %s users", f"{total:,}")
    for done, result in enumerate(results, 1):
        yield result
        if time.monotonic() - shown > PROGRESS_SECONDS:
            shown = time.monotonic()
            logger.info("%d%% predicted", 100 * done // len(blocks))
