"""Looking at the data: `stats`, `similar` and `rate`."""

import logging
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from shortlist.api.data import Competition, File, require_competition
from shortlist.competition.errors import MAX_SEED, InputError, require_whole, suggest
from shortlist.competition.item_names import label
from shortlist.competition.reading.typed import cell_text
from shortlist.explore.choices import Measure, RatingModel
from shortlist.explore.interactions import Interactions
from shortlist.explore.names import find_item, find_user
from shortlist.explore.nearest_items import nearest_items
from shortlist.explore.rating.evaluate import held_out_error, predict_one, ratings_of
from shortlist.explore.stats.describe import describe

LONGEST_TOP_LIST = 1000

Choice = TypeVar("Choice", bound=StrEnum)

logger = logging.getLogger("shortlist")


def stats(
    competition: Competition, *, n: int = 10, seed: int = 0, plots: File | None = None
) -> dict[str, pd.DataFrame]:
    """Tables that describe the data, by name. Each one's `attrs["heading"]` says what it holds.

    A top list has `n` rows. If `plots` names a folder, PNG plots are drawn into it.
    """
    require_competition(competition, "stats")
    require_whole("n", n, 1, LONGEST_TOP_LIST)
    require_whole("the seed", seed, 0, MAX_SEED)
    pairs = Interactions.of(competition)
    if plots:
        from shortlist.explore.stats.plots import write_plots  # Matplotlib is slow to import

        for file in write_plots(competition.log, pairs, Path(plots)):
            logger.info("drew %s", file)
    tables = {}
    for section in describe(competition, pairs, n=n, seed=seed):
        tables[section.key] = section.table
        tables[section.key].attrs["heading"] = section.heading
    return tables


def similar(
    competition: Competition,
    item: Any,
    measure: str = Measure.JACCARD,
    *,
    min_users: int = 1,
    n: int = 10,
) -> pd.DataFrame:
    """The `n` items most like the one with this id or title, which `attrs["item"]` names."""
    require_competition(competition, "similar")
    if n < 1:
        raise InputError(f"n is {n}, but must be at least 1.")
    pairs = Interactions.of(competition)
    row = find_item(competition, pairs, cell_text(item))
    nearest = nearest_items(pairs, row, one_of(Measure, measure), min_users=min_users, n=n)
    nearest.attrs["item"] = name = label(pairs.items, row)
    if nearest.empty:
        logger.warning(
            "no item shares users with %s, has a defined %s and passes --min-users %d",
            *(name, measure, min_users),
        )
    return nearest


def rate(
    competition: Competition,
    models: str | Iterable[str] = tuple(RatingModel),
    *,
    user: Any = None,
    item: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Each model's error on a held-out quarter of the ratings, which `attrs["ratings"]` counts.

    With `user` and `item`, a column holds each model's `prediction` of that rating.
    """
    require_competition(competition, "rate")
    require_whole("the seed", seed, 0, MAX_SEED)
    names = [one_of(RatingModel, one) for one in ([models] if isinstance(models, str) else models)]
    if (user is None) != (item is None):
        raise InputError("a prediction needs both --user and --item.")
    pairs = Interactions.of(competition)
    ratings, asked = ratings_of(competition, pairs), None
    if user is not None and item is not None:
        user, item = cell_text(user), cell_text(item)
        asked = find_user(competition, pairs, user), find_item(competition, pairs, item)
        for given in ratings.value[ratings.of_pair(*asked)]:
            logger.info("this user gave this item %g, which the prediction doesn't use", given)
    results: dict[str, dict[str, float]] = {}
    for name in dict.fromkeys(names):
        logger.info("fitting %s", name)
        results[name] = held_out_error(name, ratings, seed)
        if asked:
            results[name]["prediction"] = predict_one(name, ratings, *asked, seed)
    table = pd.DataFrame.from_dict(results, orient="index").rename_axis("model")
    table.attrs = {"ratings": len(ratings), "item": label(pairs.items, asked[1]) if asked else None}
    return table


def one_of(choices: type[Choice], name: str) -> Choice:
    if name not in (names := [one.value for one in choices]):
        raise InputError(f"{name!r} is not one of the choices. {suggest(str(name), names)}")
    return choices(name)
