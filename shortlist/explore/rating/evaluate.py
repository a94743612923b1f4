"""The rating models by name: their held-out error, and their guess at one rating."""

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.explore.choices import RatingModel
from shortlist.explore.interactions import Interactions
from shortlist.explore.rating.baseline import fit_baseline
from shortlist.explore.rating.factors import fit_svd
from shortlist.explore.rating.neighbours import fit_item_knn, fit_user_knn
from shortlist.explore.rating.ratings import ONE_HELD_OUT_IN, RatingPredictor, Ratings


def ratings_of(competition: Competition, data: Interactions) -> Ratings:
    events, rated = competition.spec.events, data.rated
    if events.rating is None:
        raise InputError(
            f"{events.source}: no column is declared to hold ratings. "
            'Add rating = "COLUMN" to [events] in the competition file.'
        )
    if len(rated) < ONE_HELD_OUT_IN:
        raise InputError(
            f"{events.source}: column {events.rating!r} rates {len(rated)} pairs of user and item. "
            f"Holding out a quarter takes at least {ONE_HELD_OUT_IN}."
        )
    return Ratings(data.user[rated], data.item[rated], data.rating[rated], data.shape)


def fit(model: RatingModel, train: Ratings, seed: int) -> RatingPredictor:
    """Its predictions stay between the lowest and the highest rating in `train`."""
    if model is RatingModel.MEAN:
        return lambda user, item: np.full(len(user), train.value.mean())
    baseline = fit_baseline(train)
    deviation = {
        RatingModel.USER_KNN: fit_user_knn,
        RatingModel.ITEM_KNN: fit_item_knn,
        RatingModel.SVD: lambda deviations: fit_svd(deviations, seed),
    }[model](train.minus(baseline))
    scale = train.value.min(), train.value.max()
    return lambda user, item: np.clip(baseline(user, item) + deviation(user, item), *scale)


def held_out_error(model: RatingModel, ratings: Ratings, seed: int) -> dict[str, float]:
    train, held_out = ratings.split(seed)
    mse = float(np.square(held_out.minus(fit(model, train, seed)).value).mean())
    return {"rmse": mse**0.5, "mse": mse}


def predict_one(model: RatingModel, ratings: Ratings, user: int, item: int, seed: int) -> float:
    """From all the ratings but, if there is one, this user's of this item."""
    others = ratings.take(~ratings.of_pair(user, item))
    return float(fit(model, others, seed)(np.array([user]), np.array([item]))[0])
