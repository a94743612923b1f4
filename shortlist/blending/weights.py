"""Blend weights: those given, or those searched on validation labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from shortlist.blending.panel import Panel
from shortlist.competition.arrays import Ints
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import Metric
from shortlist.ensembles.blend import search_weights

FOLDS = 5
# A search looks at no more users than fill this many slots of a member's lists.
SEARCH_SLOTS = 1_000_000


@dataclass(frozen=True)
class Search:
    weights: list[float]  # from all the users, for the submission
    held_out: list[tuple[Ints, list[float]]]  # each fold's rows, with weights from the others


def parse_weights(text: str, members: int) -> list[float]:
    """Shares that sum to 1, from `2,1`."""
    try:
        weights = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"--weights is {text!r}, but must be numbers, as in 2,1.") from None
    if len(weights) != members:
        raise InputError(f"--weights needs {members} numbers, one a member, not {len(weights)}.")
    if not (isfinite(total := sum(weights)) and min(weights) >= 0 and total > 0):
        raise InputError("--weights must be finite, none below 0 and at least one above.")
    return [weight / total for weight in weights]


def search(panel: Panel, truth: IdLists, metric: Metric, seed: int) -> Search:
    """Cross-validate over users, so that no user's labels choose the weights of their own list."""
    if len(panel.users) < FOLDS:
        raise InputError(f"a search needs at least {FOLDS} validation users. Give --weights.")
    order = np.random.default_rng(seed).permutation(panel.users.argsort())
    fold = np.arange(len(order)) % FOLDS
    sample = order[: SEARCH_SLOTS // panel.k]
    lists: Sequence[Ints] = panel.lists(sample)
    labels = truth.matrix(panel.users[sample], panel.ids)

    def without(number: int | None) -> list[float]:
        rows = np.flatnonzero(fold[: len(sample)] != number)
        return search_weights([top[rows] for top in lists], labels[rows], metric)

    return Search(without(None), [(order[fold == n], without(n)) for n in range(FOLDS)])
