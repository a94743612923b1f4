"""The validation truth cut into parts, to show where a score comes from."""

from itertools import pairwise

import numpy as np

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.splits import purchases_before
from shortlist.competition.track import Track
from shortlist.competition.validation import users_of

# Where each band of history lengths starts.
BANDS = 0, 1, 2, 5, 20, 100, np.inf
NEW_ITEMS = "new items"


def segments(competition: Competition, track: Track, truth: IdLists) -> dict[str, IdLists]:
    """The part of the validation `truth` that belongs to each segment."""
    if track.spec.skip_empty and not track.metric.of_pairs:
        truth = _keep_rows(truth, truth.lengths > 0)
    past = purchases_before(competition, "validation")
    history_lengths = past.reindex(users_of(competition, track, truth.users, "validation")).lengths
    cuts = [_by_target(truth, track), _by_history(truth, history_lengths)]
    # Dropping some of a user's true items would turn right answers into wrong ones under F1,
    # and under the metrics that go through every candidate.
    if track.metric.at_k and not (track.spec.groups or track.metric.any_length):
        cuts.append(_by_novelty(truth, past))
    filled = [{name: part for name, part in cut.items() if len(part)} for cut in cuts]
    # A cut that leaves one part would only repeat the whole.
    return {name: part for cut in filled if len(cut) > 1 for name, part in cut.items()}


def _by_target(truth: IdLists, track: Track) -> dict[str, IdLists]:
    if not (kinds := track.spec.targets):
        return {}
    _, positions = split_row_ids(truth.users, kinds)
    return {kind: _keep_rows(truth, positions == n) for n, kind in enumerate(kinds)}


def _by_history(truth: IdLists, lengths: Ints) -> dict[str, IdLists]:
    return {
        _band_name(low, high): _keep_rows(truth, (low <= lengths) & (lengths < high))
        for low, high in pairwise(BANDS)
    }


def _band_name(low: float, high: float) -> str:
    if high == np.inf:
        return f"history of {low} or more"
    if high == low + 1:
        return f"history of {low}" if low else "no history"
    return f"history of {low} to {high - 1}"


def _by_novelty(truth: IdLists, past: IdLists) -> dict[str, IdLists]:
    known = among(truth.ids, past.ids)[truth.codes]
    return {"known items": _keep_entries(truth, known), NEW_ITEMS: _keep_entries(truth, ~known)}


def _keep_rows(truth: IdLists, rows: Bools) -> IdLists:
    return truth.reindex(truth.users[rows])


def _keep_entries(truth: IdLists, entries: Bools) -> IdLists:
    """Those entries, and the users who have one."""
    kept = truth.keep(entries)
    return _keep_rows(kept, kept.lengths > 0)
