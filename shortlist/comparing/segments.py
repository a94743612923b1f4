"""The validation truth cut into parts, to show where a score comes from."""

from itertools import pairwise

import numpy as np

from shortlist.competition.arrays import Bools
from shortlist.competition.competition import Track
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among

# Where each band of history lengths starts.
BANDS = 0, 1, 2, 5, 20, 100, np.inf


def segments(truth: IdLists, past: IdLists, track: Track) -> dict[str, IdLists]:
    """A truth for each segment. `past` holds the items that each user had bought before."""
    if track.spec.skip_empty:
        truth = truth.reindex(truth.users[truth.lengths > 0])
    cuts = [_by_history(truth, past), {} if track.spec.groups else _by_novelty(truth, past)]
    filled = [{name: part for name, part in cut.items() if len(part)} for cut in cuts]
    # A cut that leaves one part would only repeat the whole.
    return {name: part for cut in filled if len(cut) > 1 for name, part in cut.items()}


def _by_history(truth: IdLists, past: IdLists) -> dict[str, IdLists]:
    lengths = past.reindex(truth.users).lengths
    return {
        _band(low, high): truth.reindex(truth.users[(low <= lengths) & (lengths < high)])
        for low, high in pairwise(BANDS)
    }


def _band(low: float, high: float) -> str:
    if high == np.inf:
        return f"history of {low} or more"
    if high == low + 1:
        return f"history of {low}" if low else "no history"
    return f"history of {low} to {high - 1}"


def _by_novelty(truth: IdLists, past: IdLists) -> dict[str, IdLists]:
    known = among(truth.ids, past.ids)[truth.codes]
    return {"known items": _keep(truth, known), "new items": _keep(truth, ~known)}


def _keep(truth: IdLists, entries: Bools) -> IdLists:
    """Those entries, and the users who have one."""
    lengths = np.bincount(truth.rows[entries], minlength=len(truth))
    left = lengths > 0
    return IdLists.from_lengths(truth.users[left], lengths[left], truth.codes[entries], truth.ids)
