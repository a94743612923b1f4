"""Every table that `stats` gives, in the order it gives them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.competition.competition import Competition
from shortlist.competition.table import TEST_EVENTS
from shortlist.explore.interactions import Interactions
from shortlist.explore.stats.events import (
    given_candidates,
    kinds_of_event,
    prefix_lengths,
    steps_and_repeats,
)
from shortlist.explore.stats.itemsets import frequent_sets
from shortlist.explore.stats.new_items import new_item_shares
from shortlist.explore.stats.rated import top_rated
from shortlist.explore.stats.splits import list_lengths, missing_values, splits_of
from shortlist.explore.stats.trials import Trials, hold_trials


@dataclass(frozen=True)
class StatsSection:
    key: str  # in the JSON
    heading: str
    table: pd.DataFrame


def describe(
    competition: Competition, data: Interactions, *, n: int, seed: int
) -> list[StatsSection]:
    """The sections that this data has anything for, with `n` rows in each top list."""
    return [section for section in _sections(competition, data, n, seed) if len(section.table)]


def _sections(
    competition: Competition, data: Interactions, n: int, seed: int
) -> Iterator[StatsSection]:
    yield StatsSection(
        "sizes", f"Sizes of {competition.spec.events.source}", _sizes(competition, data)
    )
    yield StatsSection("kinds", "Kinds of event", kinds_of_event(competition.log))
    steps = steps_and_repeats(competition.log)
    yield StatsSection("steps", "Steps: a user's events at one time or position are one", steps)
    prefixes = prefix_lengths(competition)
    yield StatsSection("openings", "Events in each session, and in each test prefix", prefixes)
    yield StatsSection("candidates", "Given candidates", given_candidates(competition, data))
    for name, track in competition.tracks.items():
        heading = f"{name}: the columns that differ most between train and test"
        yield StatsSection(f"shift_{name}", heading, competition.holdout(track).shift.table()[:n])
    splits = splits_of(competition)
    lengths = list_lengths(splits, competition.tables.get(TEST_EVENTS))
    yield StatsSection("lists", "Users, and the lengths of their lists", lengths)
    for name, table in missing_values(competition, splits).items():
        yield StatsSection(f"missing_{name}", f"Share of {name} with a missing value", table)

    support = "support is out of the users whose list is not empty"
    sets = frequent_sets(data.bought, data.items.ids, n)
    sets.insert(1, "titles", [data.items.captions(ids) for ids in sets["ids"]])
    yield StatsSection("frequent_items", f"Most bought items, pairs and triples; {support}", sets)
    for name, groups in competition.groups.items():
        sets = frequent_sets((data.bought @ groups.members(data.items)).sign(), groups.ids, n)
        sets.insert(1, "titles", [competition.titles(ids, name) for ids in sets["ids"]])
        yield StatsSection(f"frequent_{name}", f"The same by {name}", sets)
    shares = new_item_shares(competition)
    yield StatsSection("new_items", "Share of purchases going to items never bought before", shares)

    if len(data.rated):
        yield StatsSection("ratings", "Ratings", _ratings(data))
        yield StatsSection("most_rated", "Most rated", top_rated(data, "ratings", n))
        yield StatsSection(
            "best_rated", "Best rated, by damped mean", top_rated(data, "damped_mean", n)
        )

    trials = Trials.draw(data, seed)
    closeness, scores = hold_trials(data, trials)
    sample = f"{len(trials.user):,} users drawn with seed {seed}, each left out of the similarities"
    yield StatsSection(
        "closeness", f"Two items of a user against a random item; {sample}", closeness
    )
    yield StatsSection(
        "history_scores", "A withheld item against a random one; the same users", scores
    )


def _sizes(competition: Competition, data: Interactions) -> pd.DataFrame:
    users, items = data.shape
    sizes: dict[str, object] = {
        "events": len(competition.log),
        "pairs": len(data.user),
        "users": users,
        "items": items,
        "sparsity": 1 - len(data.user) / (users * items),
        "listed_users": len(competition.users) or None,
        "listed_items": len(competition.items) or None,
    }
    if competition.log.dated:
        time = competition.log.time
        for name, day in ("first_day", time.min()), ("last_day", time.max()):
            sizes[name] = str(np.datetime64(int(day // 1), "D"))
    return pd.DataFrame([sizes])


def _ratings(data: Interactions) -> pd.DataFrame:
    rating = data.rating[data.rated]
    spread = {"mean": rating.mean(), "variance": rating.var()}
    return pd.DataFrame(
        [{"ratings": len(rating), **spread, "min": rating.min(), "max": rating.max()}]
    )
