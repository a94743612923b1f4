"""Looking at the data: `stats`, `similar`, `rate` and `keywords`."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shortlist.api.data import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.competition.item_names import label
from shortlist.execution.cache import Cache
from shortlist.explore.choices import KeywordModel, Measure, RatingModel
from shortlist.explore.interactions import Interactions
from shortlist.explore.names import find_item, find_user
from shortlist.explore.nearest_items import nearest_items
from shortlist.explore.rating.evaluate import held_out_error, predict_one, ratings_of
from shortlist.explore.stats.describe import StatsSection, describe
from shortlist.models.keybert import KeyBert
from shortlist.models.word2vec import Word2Vec
from shortlist.pipeline.settings_files import SettingsOptions
from shortlist.pipeline.settings_layers import parse_settings

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Rated:
    ratings: int  # how many the data has
    item: str | None  # the one whose rating was predicted
    by_model: dict[str, dict[str, float]]  # the errors, and that `prediction`


def stats(competition: Competition, *, n: int, seed: int, plots: Path | None) -> list[StatsSection]:
    """Tables that describe the data, with `n` rows in a top list. Plots go into `plots`."""
    pairs = Interactions.of(competition)
    if plots:
        from shortlist.explore.stats.plots import write_plots  # Matplotlib is slow to import

        for file in write_plots(competition.log, pairs, plots):
            logger.info("drew %s", file)
    return describe(competition, pairs, n=n, seed=seed)


def similar(
    competition: Competition, item: str, measure: Measure, *, min_users: int, n: int
) -> tuple[str, pd.DataFrame]:
    """The full name of the item with this id or title, and the `n` nearest to it."""
    pairs = Interactions.of(competition)
    row = find_item(competition, pairs, item)
    nearest = nearest_items(pairs, row, measure, min_users=min_users, n=n)
    name = label(pairs.items, row)
    if nearest.empty:
        logger.warning(
            "no item shares users with %s, has a defined %s and passes --min-users %d",
            *(name, measure, min_users),
        )
    return name, nearest


def rate(
    competition: Competition,
    models: Iterable[RatingModel],
    *,
    user: str | None,
    item: str | None,
    seed: int,
) -> Rated:
    """Each model's error on a held-out quarter of the ratings, and its guess at one rating."""
    if (user is None) != (item is None):
        raise InputError("a prediction needs both --user and --item.")
    pairs = Interactions.of(competition)
    ratings, asked = ratings_of(competition, pairs), None
    if user is not None and item is not None:
        asked = find_user(competition, pairs, user), find_item(competition, pairs, item)
        for given in ratings.value[ratings.of_pair(*asked)]:
            logger.info("this user gave this item %g, which the prediction doesn't use", given)
    results: dict[str, dict[str, float]] = {}
    for name in dict.fromkeys(models):
        logger.info("fitting %s", name)
        results[name] = held_out_error(name, ratings, seed)
        if asked:
            results[name]["prediction"] = predict_one(name, ratings, *asked, seed)
    return Rated(len(ratings), label(pairs.items, asked[1]) if asked else None, results)


def keywords(
    competition: Competition,
    ids: Sequence[str] | None,
    model: KeywordModel,
    *,
    settings: SettingsOptions,
    out: Path,
) -> list[tuple[str, str, list[str]]]:
    """The id, title and keywords of these items or of all, the weightiest keyword first."""
    method = KeyBert if model is KeywordModel.KEYBERT else Word2Vec
    chosen = parse_settings(*settings.layers(), origin=settings.origin)
    own = chosen.of(method.name)
    method.require(own)
    items, table = competition.items, competition.spec.items
    if table is None or not items.text:
        raise InputError(
            f"{competition.spec.name} has no item text. Declare it as text under [items]."
        )
    rows = items.ids.get_indexer(ids or items.ids)
    if ids and rows.min() < 0:
        unknown = ids[rows.argmin()]
        raise InputError(f"{table.file} has no item {unknown!r}. Give an id from {table.id!r}.")
    generator = method(own, store=Cache(out / "cache"))
    generator.device = chosen.hardware.device
    terms = generator.keywords(items, Roles(meant_for=table.audience))
    return [(items.ids[row], items.titles[row], terms.of(row)) for row in rows]
