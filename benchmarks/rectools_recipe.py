"""RecTools' two-stage model. peer.py runs this in RecTools' own environment.

python rectools_recipe.py EVENTS USERS OUT WINDOW_DAYS K
"""

import sys

import pandas as pd
from implicit.als import AlternatingLeastSquares
from lightgbm import LGBMClassifier
from rectools import Columns
from rectools.dataset import Dataset
from rectools.model_selection import TimeRangeSplitter
from rectools.models import EASEModel, ImplicitALSWrapperModel, PopularModel
from rectools.models.ranking import (
    CandidateGenerator,
    CandidateRankingModel,
    PerUserNegativeSampler,
    Reranker,
)
from threadpoolctl import threadpool_limits

CANDIDATES = 100
NEGATIVES = 30


def recommend(events: pd.DataFrame, users: pd.Series, days: int, k: int) -> pd.DataFrame:
    dataset = Dataset.construct(events.assign(**{Columns.Weight: 1.0}))
    sources = [
        PopularModel(),
        ImplicitALSWrapperModel(AlternatingLeastSquares(factors=64, random_state=0)),
        EASEModel(),
    ]
    model = CandidateRankingModel(
        [CandidateGenerator(one, CANDIDATES, keep_ranks=True, keep_scores=True) for one in sources],
        splitter=TimeRangeSplitter(f"{days}D", n_splits=1),
        reranker=Reranker(LGBMClassifier(random_state=0, verbose=-1)),
        sampler=PerUserNegativeSampler(NEGATIVES, random_state=0),
    )
    return model.fit(dataset).recommend(users, dataset, k, filter_viewed=True)


def main(events_file: str, users_file: str, out: str, days: str, k: str) -> None:
    ids = {Columns.User: str, Columns.Item: str}
    events = pd.read_csv(events_file, dtype=ids, parse_dates=[Columns.Datetime])
    users = pd.read_csv(users_file, dtype=str)[Columns.User]
    # implicit asks for this: it has threads of its own, and BLAS's would fight them.
    with threadpool_limits(1, "blas"):
        ranked = recommend(events, users, int(days), int(k))
    ranked.groupby(Columns.User)[Columns.Item].agg(" ".join).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
