"""The shop's customers: how much they buy, and in which departments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.simulators.h_and_m.articles import Articles
from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.simulated.cells import hex_ids, random_bytes


@dataclass(frozen=True)
class Customers:
    """One entry for each customer, in id order."""

    ids: pd.Index
    activity: Floats  # in proportion to expected purchases
    favourites: Ints  # (customers, 3) articles whose departments they prefer
    online: Bools

    def __len__(self) -> int:
        return len(self.ids)


def draw_customers(rng: np.random.Generator, count: int, articles: Articles) -> Customers:
    never_buys = rng.permutation(count) < count // 100
    return Customers(
        ids=hex_ids(random_bytes(rng, count, 32)).sort_values(),
        activity=np.where(never_buys, 0, rng.lognormal(0, 1.2, count)),
        favourites=rng.integers(len(articles), size=(count, 3)),
        online=rng.random(count) < 0.7,
    )


def customer_table(
    rng: np.random.Generator, customers: Customers, articles: Articles
) -> pd.DataFrame:
    count = len(customers)
    # Later sections draw older customers, so age says something of taste.
    age = rng.normal(20 + 40 * customers.favourites[:, 0] / len(articles), 5).clip(16, 99)
    subscribed = rng.random(count) < 0.35
    status = pd.Index(["ACTIVE", "PRE-CREATE", "LEFT CLUB", ""])
    postal_codes = hex_ids(random_bytes(rng, count // 4 + 1, 32))
    return pd.DataFrame(
        {
            "customer_id": customers.ids,
            "FN": np.where(subscribed, 1.0, np.nan),
            "Active": np.where(subscribed & (rng.random(count) < 0.97), 1.0, np.nan),
            "club_member_status": status[rng.choice(4, count, p=[0.925, 0.069, 0.001, 0.005])],
            "fashion_news_frequency": pd.Index(["NONE", "Regularly"])[subscribed.astype(int)],
            "age": pd.Series(age.astype(int), dtype="Int64").mask(rng.random(count) < 0.01),
            "postal_code": postal_codes[rng.integers(len(postal_codes), size=count)],
        }
    )
