"""What the ratings say of each item."""

import pandas as pd

from shortlist.explore.interactions import Interactions
from shortlist.explore.rating.baseline import offsets


def item_ratings(data: Interactions) -> pd.DataFrame:
    """One row for each rated item. Its damped mean is pulled towards the mean of all ratings."""
    item, rating = data.item[data.rated], data.rating[data.rated]
    table = pd.Series(rating).groupby(item).agg(ratings="size", mean="mean")
    damped = rating.mean() + offsets(item, rating - rating.mean(), len(data.items))
    table.insert(0, "item", data.items.ids[table.index])
    return table.assign(damped_mean=damped[table.index])


def top_rated(data: Interactions, by: str, n: int) -> pd.DataFrame:
    """The `n` rows of `item_ratings` that are highest in the column `by`, with titles."""
    top = item_ratings(data).nlargest(n, by)
    top.insert(1, "title", data.items.captions(top["item"].tolist()))
    return top
