"""How alike two sets of predictions are, from 0 to 1. It needs no labels.

Lists are as alike as they overlap, where a place counts as it does in a blend, 4 / (4 + place):

    Σ over rows and items of the lesser of an item's two values ÷ the larger of the two sides' sums

Under a metric of pairs, it is Spearman's correlation of the probabilities.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.ensembles.blend import distinct_pairs, place_values
from shortlist.runs.blending.averaging import Average
from shortlist.runs.blending.fusion import BLOCK_SLOTS, Fusion
from shortlist.runs.outdated import require_current
from shortlist.runs.predictions import Predictions
from shortlist.submissions.slots import ListRules


def likeness(
    entries: Sequence[Predictions], competition: Competition, track: Track
) -> tuple[Floats, Split]:
    """(entries, entries) of the submissions or, unless all have one, of the validation files."""
    split: Split = "test"
    users, files = track.rows, [*filter(None, (entry.submission(track.name) for entry in entries))]
    if len(files) < len(entries):
        files = [*filter(None, (entry.validation(track.name) for entry in entries))]
        if len(files) < len(entries):
            raise InputError(
                f"{track.name}: some have only a submission, and others only validation "
                "predictions. Name those that have the same."
            )
        validation = competition.folds(track).require_validation()
        for file in files:
            require_current(file, competition, validation)
        split, users = "validation", validation.truth.users
    rules = ListRules(competition, track, split)
    if track.metric.of_pairs:
        ranks = pd.DataFrame(Average.read(files, rules, users).members.T).rank()
        return ranks.corr().fillna(0).to_numpy(), split
    members = Fusion.read(files, rules, users, [None] * len(files)).members
    table, k = np.eye(len(members)), track.metric.k
    for a, b in combinations(range(len(members)), 2):
        table[a, b] = table[b, a] = overlap(members[a].lists[:, :k], members[b].lists[:, :k])
    return table, split


def overlap(first: Ints, second: Ints) -> float:
    """Of (rows, n) lists that repeat no item."""
    values = [place_values(top.shape[1]).astype(float) for top in (first, second)]
    both, shared, step = np.concatenate(values), 0.0, BLOCK_SLOTS // first.shape[1] + 1
    for start in range(0, len(first), step):
        block = np.hstack([top[start : start + step] for top in (first, second)])
        _, _, pair, columns = distinct_pairs(block)
        twice = np.flatnonzero(np.diff(pair) == 0)
        shared += np.minimum(both[columns[twice]], both[columns[twice + 1]]).sum()
    sides = zip((first, second), values, strict=True)
    return shared / max((top != NO_ITEM).sum(axis=0) @ own for top, own in sides)
