"""`rate`: how well ratings can be predicted, and the prediction of one."""

import logging
from typing import Annotated

from typer import Option

from shortlist.cli.arguments import CompetitionFile, Data, Encoding, Json, Seed
from shortlist.cli.terminal import print_json, print_table
from shortlist.competition.errors import InputError
from shortlist.explore.choices import RatingModel

logger = logging.getLogger("shortlist")


def rate(
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    model: Annotated[
        list[RatingModel] | None, Option(help="Only this model; may be repeated.")
    ] = None,
    user: Annotated[str | None, Option(help="Also predict this user's rating of --item.")] = None,
    item: Annotated[str | None, Option(help="An item's id or title.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure rating predictions on a held-out quarter of the ratings."""
    from shortlist.competition.load import load_competition
    from shortlist.explore.interactions import Interactions
    from shortlist.explore.names import find_item, find_user, label
    from shortlist.explore.rating.evaluate import held_out_error, predict_one, ratings_of

    if (user is None) != (item is None):
        raise InputError("a prediction needs both --user and --item.")
    loaded = load_competition(data, competition, encoding)
    pairs = Interactions.of(loaded)
    ratings = ratings_of(loaded, pairs)
    title, asked = f"Error on a held-out quarter of {len(ratings):,} ratings", None
    if user is not None and item is not None:
        asked = find_user(loaded, pairs, user), find_item(loaded, pairs, item)
        title += f", and the rating of {label(pairs.items, asked[1])} by {user}"
        for given in ratings.value[ratings.of_pair(*asked)]:
            logger.info("this user gave this item %g, which the prediction doesn't use", given)

    results = {}
    for name in dict.fromkeys(model or RatingModel):
        logger.info("fitting %s", name)
        results[name] = held_out_error(name, ratings, seed)
        if asked:
            results[name]["prediction"] = predict_one(name, ratings, *asked, seed)
    if as_json:
        print_json(results)
    else:
        rows = [[name, *result.values()] for name, result in results.items()]
        print_table(["model", *results[name]], rows, title)
