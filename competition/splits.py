"""Where a competition is cut: what is known before each split, and the validation truth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition, Log, Track
from shortlist.competition.errors import InputError
from shortlist.competition.history import Window
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split


def window_of(competition: Competition, split: Split) -> Window:
    spec, time = competition.spec, competition.log.time
    if spec.splits:
        return Window(*getattr(spec.splits, split).days)
    if spec.windows is None or time is None:
        raise InputError(
            f"{spec.name}: a track needs [splits], or [windows] and a time column in [events]."
        )
    if len(time) == 0:
        raise InputError(f"{spec.events.file} holds no events, so there is nothing to learn from.")
    start = spec.windows.validation_start(time.max()) + spec.windows.days * (split == "test")
    return Window(start, start + spec.windows.days)


def known_logs(competition: Competition, split: Split) -> list[Log]:
    """The events from before `split`. Given splits stay apart, as each has its own span."""
    log = competition.log
    if competition.spec.splits:
        later = competition.validation_log if split == "test" else None
        return [log] if later is None else [log, later]
    return [log if split == "test" else _select(log, ~_in_validation(competition))]


def validation_truth(competition: Competition, track: Track) -> IdLists | None:
    """What the track's validation users bought, or None if the competition doesn't say."""
    if competition.spec.splits:
        return track.validation
    log, inside = competition.log, _in_validation(competition)
    if inside.all():
        return None
    if track.spec.audience:
        seen = np.bincount(log.user.codes[~inside], minlength=len(log.user.categories)) > 0
        inside &= seen[log.user.codes] == (track.spec.audience == "seen")
    if not inside.any():
        return None
    users, items = log.user[inside].remove_unused_categories(), log.item[inside]
    truth = _pairs(users.categories, users.codes, items.codes, items.categories)
    if track.spec.groups is None:
        return truth
    groups = competition.groups[track.spec.groups]
    members = groups.members(competition.items.reindex(truth.ids))
    rows, codes = (truth.matrix(truth.users, truth.ids) @ members).nonzero()
    return _pairs(truth.users, rows, codes, groups.ids)


def _in_validation(competition: Competition) -> Bools:
    start = window_of(competition, "validation").start
    return np.asarray(competition.log.time) >= start


def _pairs(users: pd.Index, rows: Ints, codes: Ints, ids: pd.Index) -> IdLists:
    rows, codes = np.divmod(np.unique(rows.astype(np.int64) * len(ids) + codes), len(ids))
    return IdLists(users, np.searchsorted(rows, np.arange(len(users) + 1)), codes, ids)


def _select(log: Log, rows: Bools) -> Log:
    """Some of the events, with no trace of the ids and values that only the others hold."""

    def labels(column: pd.Categorical) -> pd.Categorical:
        codes = column.codes[rows]
        used = np.bincount(codes[codes >= 0], minlength=len(column.categories)) > 0
        renumbered = np.append(np.cumsum(used) - 1, -1).astype(codes.dtype)
        return pd.Categorical.from_codes(renumbered[codes], column.categories[used])

    return replace(
        log,
        user=labels(log.user),
        item=labels(log.item),
        time=None if log.time is None else log.time[rows],
        rating=None if log.rating is None else log.rating[rows],
        order=None if log.order is None else log.order[rows],
        kind=None if log.kind is None else labels(log.kind),
        numbers={name: column[rows] for name, column in log.numbers.items()},
        categories={name: labels(column) for name, column in log.categories.items()},
    )
