"""The blend's weights, searched on training requests that the rankers scoring them never saw.

On large data those are held out from the rankers for good. Small data can spare too few, so there
the rankers train on every request, and copies trained on half of the users score the other half.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools
from shortlist.competition.fold import Fold
from shortlist.competition.holdouts.holdout import Holdout
from shortlist.competition.requests import Requests
from shortlist.competition.task import Task
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.outputs.level import Level
from shortlist.outputs.output import AnyOutput
from shortlist.outputs.registry import output_of
from shortlist.pipeline.blocks import blocks_to_rank
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_level

Weights = dict[str, dict[str, float]]  # by track and then member
Rankers = dict[str, Ranker]  # by their names in the blend

# Small data's blend gets up to this share of `blend.users`. More gain little, and take time.
OUT_OF_FOLD_SHARE = 0.375


def most_out_of_fold(job: Job) -> int:
    return math.ceil(OUT_OF_FOLD_SHARE * job.recipe.settings.blend.users)


def halves(holdout: Holdout, folds: Sequence[Fold]) -> tuple[Bools, Bools]:
    """The folds' requests, split by user or, where folds keep whole groups out, by group."""
    users = text_index().append([fold.user_ids for fold in folds])
    clusters = holdout.clusters(text_index().append([fold.ids for fold in folds]), users)
    odd = pd.factorize(users if clusters is None else clusters)[0] % 2 == 1
    return ~odd, odd


def out_of_fold(
    holdout: Holdout,
    folds: Sequence[Fold],
    examples: Examples,
    train: Callable[[Examples], Rankers],
    most: int,
) -> list[tuple[Fold, Rankers]]:
    """Up to `most` of the folds' requests, with rankers trained on the other half of the users.

    The halves swap roles only if the first has too few requests, as that doubles the time.
    `examples.query` numbers the requests of `folds`, one fold after another.
    """
    parts = list[tuple[Fold, Rankers]]()
    for half in halves(holdout, folds):
        chosen = half & (np.cumsum(half) <= most)
        if chosen.any() and (rankers := train(examples.take(~half[examples.query]))):
            by_fold = zip(folds, np.split(chosen, np.cumsum([*map(len, folds)])[:-1]), strict=True)
            parts += [(fold.take(np.flatnonzero(own)), rankers) for fold, own in by_fold]
            most -= int(chosen.sum())
    return parts


def even_weights(job: Job, task: Task, track: Track) -> dict[str, float]:
    """An equal weight for each ranker that the track's output can blend."""
    kinds = job.recipe.rankers_for(task)
    names = [name for name, kind in kinds.items() if output_of(track).weighs(kind)]
    return dict.fromkeys(names, 1 / len(names))


def search_blend(
    job: Job,
    held_out: Iterable[tuple[Fold, Ensemble]],
    tracks: Sequence[Track],
    start: dict[str, float],
) -> Weights:
    """Each track's weights, from labelled requests and the ensembles that rank them."""
    outputs = {track.name: output_of(track) for track in tracks}
    blocks, folds = list[dict[str, Any]](), list[tuple[Fold, dict[str, Level]]]()
    for fold, ensemble in held_out:
        if _rankers_would_learn_chance(job, fold, tracks[0]):
            return dict.fromkeys(outputs, ensemble.pool.fusion_shares)
        levels = {track.name: fit_level(job, fold.history, track) for track in tracks}
        members = partial(_member_predictions, ensemble, levels, outputs)
        requests = [some for _, some in blocks_to_rank(fold.requests, tracks)]
        blocks += job.workers.over_blocks(members, requests, "learning the blend")
        folds.append((fold, levels))
    if not blocks:
        return dict.fromkeys(outputs, start)

    def weights_of(track: Track) -> dict[str, float]:
        name, output = track.name, outputs[track.name]
        labels = _stacked([levels[name].labels(fold.labels) for fold, levels in folds])
        ids = pd.Index(np.concatenate([fold.ids for fold, _ in folds]))
        scored = np.concatenate([f.has_candidates(track.spec.min_candidates) for f, _ in folds])
        shares = output.metric.shares(ids, np.diff(labels.indptr), 1.0 * scored)
        return output.search_weights([block[name] for block in blocks], labels, shares, start)

    return dict(zip(outputs, job.workers.each(weights_of, tracks), strict=True))


def _rankers_would_learn_chance(job: Job, fold: Fold, track: Track) -> bool:
    """Whether they have only the sources' scores to go on, and only a few groups to learn from.

    They then learn such things as that the second best is right, which no held-out group refutes.
    """
    by, history = job.competition.holdout(track).shift.by, fold.history
    if by is None or not by.has_few_groups or job.has_own_code or fold.candidates is not None:
        return False
    return not (len(fold.rows_of("seen")) or history.items.listed.any() or history.side_tables)


def _stacked(labels: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """Several folds' labels as one matrix. Their histories may have different numbers of items."""
    width = max(own.shape[1] for own in labels)
    wide = [sparse.csr_array((m.data, m.indices, m.indptr), (m.shape[0], width)) for m in labels]
    return sparse.vstack(wide, format="csr")


def _member_predictions(
    ensemble: Ensemble, levels: dict[str, Level], outputs: dict[str, AnyOutput], requests: Requests
) -> dict[str, Any]:
    ranked = ensemble.rank(requests)
    return {name: outputs[name].members(level.of(ranked), level) for name, level in levels.items()}
