"""The splits side by side: who is in them, how long their lists are, and what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Bools, Ints
from shortlist.competition.competition import Competition
from shortlist.competition.entities import Entities
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.history import History
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.ids import among
from shortlist.competition.row_ids import split_row_ids
from shortlist.competition.table import Log, Table, undated
from shortlist.competition.track import Track
from shortlist.explore.stats.events import summarise_lengths


@dataclass(frozen=True)
class SplitUsers:
    """The users of one split, and what they bought if the files say."""

    name: str
    users: pd.Index
    lengths: Ints | None = None  # (users,) distinct items, or groups, in each list
    items: pd.Index | None = None  # the distinct items bought
    log: Log | None = None


def is_cut(competition: Competition) -> bool:
    """Does the competition have a train split and a validation split?"""
    spec = competition.spec
    return bool(spec.splits or spec.windows or spec.holdout)


def splits_of(competition: Competition) -> list[SplitUsers]:
    """Train, or the whole log if it isn't cut, and then each track's validation and test.

    A track that hides other events than the one before it has a train split of its own.
    """
    cut = is_cut(competition)
    log = _as_log(competition.holdout().history_before("validation")) if cut else competition.log
    splits, shown = _of_log(competition, "train" if cut else "log", log), None
    for track in competition.tracks.values():
        history = competition.folds(track).history("validation")
        if (events := fingerprint(history.events)) != shown and shown is not None:
            splits += _of_log(competition, f"{track.name} train", _as_log(history))
        shown = events
        for name, truth in true_lists(competition, track).items():
            bought = None if track.spec.groups else truth.ids[np.unique(truth.codes)]
            splits.append(
                SplitUsers(
                    name,
                    competition.folds(track).users_of(truth.users, "validation"),
                    truth.lengths,
                    bought,
                )
            )
        splits.append(SplitUsers(f"{track.name} test", track.users.unique()))
    return splits


def _of_log(competition: Competition, name: str, log: Log) -> list[SplitUsers]:
    users, items = log.user.categories, log.item.categories
    places = log.user.codes, log.item.codes
    lists = sparse.csr_array((np.ones(len(log)), places), shape=(len(users), len(items)))
    splits = [SplitUsers(name, users, np.diff(lists.indptr), items, log)]
    for kind, groups in competition.groups.items():
        rolled_up = lists @ groups.members(competition.items.reindex(items))
        splits.append(SplitUsers(f"{name} by {kind}", users, np.diff(rolled_up.indptr)))
    return splits


def true_lists(competition: Competition, track: Track) -> dict[str, IdLists]:
    """The truth of the track's fold 0 by name, with each of its targets apart.

    The id that stands for an empty list is no item, and is taken out.
    """
    if (truth := competition.folds(track).truth(0)) is None:
        return {}
    if track.spec.none:
        is_item = (truth.ids != track.spec.none)[truth.codes]
        lengths = np.bincount(truth.rows[is_item], minlength=len(truth))
        truth = IdLists.from_lengths(truth.users, lengths, truth.codes[is_item], truth.ids)
    name = f"{track.name} validation"
    if not track.spec.targets:
        return {name: truth}
    _, target = split_row_ids(truth.users, track.spec.targets)
    return {
        f"{name}, {kind}": truth.reindex(truth.users[target == number])
        for number, kind in enumerate(track.spec.targets)
    }


def list_lengths(splits: list[SplitUsers], prefixes: Log | None) -> pd.DataFrame:
    """A user is seen if they are in the train split above, or are a test session with a prefix."""
    rows, known = [], splits[0].users
    for split in splits:
        if split.log is not None:
            known = split.users.append(prefixes.user.categories) if prefixes else split.users
        seen = int(among(split.users, known).sum())
        row = {"split": split.name, "users": len(split.users), "seen": seen}
        if split.lengths is not None and len(split.lengths):
            row |= {"empty": int((split.lengths == 0).sum()), **summarise_lengths(split.lengths)}
        rows.append(row)
    return pd.DataFrame(rows, dtype=object)


def _as_log(history: History) -> Log:
    """By text id. Categories keep only which of their cells are filled."""
    events = history.learnable.events
    return Table(
        pd.Categorical.from_codes(events.user, history.users.ids).remove_unused_categories(),
        pd.Categorical.from_codes(events.item, history.items.ids).remove_unused_categories(),
        undated(len(events)),
        rating=events.rating,
        numbers=events.numbers,
        categories={
            name: pd.Categorical.from_codes(codes.clip(max=0), ["filled"])
            for name, codes in events.categories.items()
        },
    )


def missing_values(competition: Competition, splits: list[SplitUsers]) -> dict[str, pd.DataFrame]:
    """For users, items and events, the share of each split that has no value in each column."""
    users, items = competition.users, competition.items
    blanks = {
        "users": {"table": _blank_cells(users)}
        | {split.name: _blank_cells(users.reindex(split.users)) for split in _distinct(splits)},
        "items": {"table": _blank_cells(items)}
        | {
            split.name: _blank_cells(items.reindex(split.items))
            for split in splits
            if split.items is not None
        },
        "events": {
            "log": _blank_events(competition, competition.log),
            **{
                split.name: _blank_events(competition, split.log)
                for split in splits
                if split.log is not None
            },
        },
    }
    return {
        table: pd.DataFrame(
            {"column": column}
            | {split: pd.Series(cells[column]).mean() for split, cells in splits.items()}
            for column in next(iter(splits.values()))
        )
        for table, splits in blanks.items()
    }


def _distinct(splits: list[SplitUsers]) -> Iterator[SplitUsers]:
    """Without the splits whose users are those of an earlier one, as a roll-up track's are."""
    earlier: list[pd.Index] = []
    for split in splits:
        users = split.users.sort_values()
        if not any(users.equals(other) for other in earlier):
            earlier.append(users)
            yield split


def _blank_cells(table: Entities) -> dict[str, Bools]:
    return (
        {name: np.diff(column.members.indptr) == 0 for name, column in table.categories.items()}
        | {name: np.isnan(column) for name, column in table.numbers.items()}
        | {name: column == "" for name, column in table.text.items()}
    )


def _blank_events(competition: Competition, log: Log) -> dict[str, Bools]:
    rating = competition.spec.events.rating
    columns = ({rating: log.rating} if rating else {}) | log.numbers | log.categories
    return {name: pd.isna(column) for name, column in columns.items()}
