"""A recipe's score on inner windows, which is how a choice is made without the validation split."""

from functools import partial

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.competition.competition import Track
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.competition.spec import AUDIENCES
from shortlist.competition.windows import Fold, last_folds
from shortlist.parallel.workers import blocks_of
from shortlist.pipeline.training import Trainer

WINDOWS = 2
MAX_USERS = 5000  # of each audience in each window


def inner_folds(history: History, track: Track) -> list[Fold]:
    folds = [fold for fold in last_folds(history, WINDOWS) if len(fold.buyers(track.spec.audience))]
    if not folds:
        raise InputError(
            f"the log before {history.window} holds no inner window with {track.name}'s buyers. "
            "It needs at least one and a half windows of purchases."
        )
    return folds


def inner_precisions(trainer: Trainer, folds: list[Fold], track: Track) -> Floats:
    """AP@k for the same sample of the folds' buyers, whatever the recipe."""
    rng, precisions = np.random.default_rng(0), []
    for fold in folds:
        for audience in [track.spec.audience] if track.spec.audience else AUDIENCES:
            if len(buyers := rng.permutation(fold.buyers(audience))[:MAX_USERS]) == 0:
                continue
            recommender = trainer.recommender(fold.history, audience, [track])
            blocks = blocks_of(buyers)
            task = partial(recommender.recommend, tracks=[track.name], every_model=False)
            for users, (lists,) in zip(blocks, trainer.workers.map(task, blocks), strict=True):
                truth = recommender.targets[track.name].truth(fold.labels[users])
                top = lists.by_model[trainer.recipe.final]
                precisions.append(track.metric.of_top(top, truth))
    return np.concatenate(precisions)
