"""What only some competitions have: kinds of event, baskets, test sessions, given candidates."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition
from shortlist.competition.table import TEST_EVENTS, Log
from shortlist.competition.track import Track
from shortlist.explore.interactions import Interactions, positions


def summarise_lengths(lengths: Ints) -> dict[str, float]:
    median, p90, longest = np.quantile(lengths, [0.5, 0.9, 1], method="inverted_cdf").tolist()
    return {"mean": float(lengths.mean()), "median": median, "p90": p90, "max": longest}


def kinds_of_event(log: Log) -> pd.DataFrame:
    """One row for each kind, the most common first."""
    if log.kind is None:
        return pd.DataFrame()
    events = pd.DataFrame({"kind": log.kind, "user": log.user.codes, "item": log.item.codes})
    table = events.groupby("kind", observed=True, as_index=False).agg(
        events=("user", "size"), users=("user", "nunique"), items=("item", "nunique")
    )
    table.insert(2, "share", table["events"] / len(log))
    return table.sort_values("events", ascending=False, kind="stable")


def steps_and_repeats(log: Log) -> pd.DataFrame:
    """A step is a user's events at one position: a single event, or a basket."""
    if (position := positions(log)) is None:
        return pd.DataFrame()
    events = pd.DataFrame({"user": log.user.codes, "item": log.item.codes, "position": position})
    steps = len(events.drop_duplicates(["user", "position"]))
    first_had = events.groupby(["user", "item"])["position"].transform("min")
    row = {
        "steps": steps,
        "steps_per_user": steps / events["user"].nunique(),
        "events_per_step": len(events) / steps,
        "repeat_share": (events["position"] > first_had).mean(),
    }
    return pd.DataFrame([row])


def prefix_lengths(competition: Competition) -> pd.DataFrame:
    """The lengths of the training sessions and of the test sessions' prefixes."""
    if (prefixes := competition.tables.get(TEST_EVENTS)) is None:
        return pd.DataFrame()
    known_items = competition.log.item.categories

    def describe(name: str, log: Log) -> dict[str, object]:
        lengths = np.unique_counts(log.user.codes).counts
        is_new = known_items.get_indexer(log.item.categories) < 0
        sizes = {"split": name, "sessions": len(lengths), "events": len(log)}
        return sizes | summarise_lengths(lengths) | {"new_share": is_new[log.item.codes].mean()}

    return pd.DataFrame([describe("log", competition.log), describe("test", prefixes)])


def given_candidates(competition: Competition, data: Interactions) -> pd.DataFrame:
    """One row for each track that gives any."""
    rows = (_describe_candidates(track, data) for track in competition.tracks.values())
    return pd.DataFrame(row for row in rows if row)


def _describe_candidates(track: Track, data: Interactions) -> dict[str, object]:
    if track.candidates is None:
        return {}
    lists = track.candidates.reindex(track.rows)
    user = data.users.get_indexer(track.users)[lists.rows]
    item = data.items.ids.get_indexer(lists.ids)[lists.codes]
    known = (user >= 0) & (item >= 0)
    width = len(data.items)
    owned = np.isin(user[known] * width + item[known], data.user * width + data.item)
    return {
        "track": track.name,
        "rows": len(lists),
        "items": len(np.unique(lists.codes)),
        **summarise_lengths(lists.lengths),
        "new_share": np.count_nonzero(item < 0) / max(len(item), 1),
        "owned_share": np.count_nonzero(owned) / max(len(item), 1),
    }
