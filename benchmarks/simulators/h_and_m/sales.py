"""The shop's log, a day at a time.

Customers arrive with a basket. Each line of it is an article in season near one of their favourites
or, less often, near something that they bought lately: often the same article, or another colour.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.simulators.h_and_m.articles import Articles
from benchmarks.simulators.h_and_m.customers import Customers
from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.simulated.shelves import Shelves, Urns

LAST_DAY = "2020-09-22"
MEAN_BASKET = 3.2
RETURN_RATE = 0.25  # of lines, near an earlier purchase
FAVOURITE_CHANCES = 0.6, 0.25, 0.15  # of a customer's first, second and third
SATURDAY, SATURDAY_TRAFFIC = 5, 1.3
REMEMBERED = 4  # purchases for each customer
# The chances of the same article, product, department or section, or of anything.
NEAR_A_FAVOURITE = (0, 0, 0.55, 0.2, 0.25)
NEAR_A_PURCHASE = (0.5, 0.35, 0.15, 0, 0)


def daily_sales(
    rng: np.random.Generator, customers: Customers, articles: Articles, events: int, days: int
) -> Iterator[dict[str, pd.Index | Floats | Ints]]:
    """The columns of each day's transactions."""
    shelves = Shelves(
        np.arange(len(articles)),
        articles.product,
        articles.department,
        articles.section,
        np.zeros(len(articles), int),
    )
    crowd = Urns(customers.activity[None])
    remembered = np.full((len(customers), REMEMBERED), NO_ITEM)
    dates = pd.date_range(end=LAST_DAY, periods=days)
    traffic = rng.lognormal(0, 0.15, days) * np.where(
        dates.day_of_week == SATURDAY, SATURDAY_TRAFFIC, 1
    )

    for day, lines in enumerate(rng.multinomial(events, traffic / traffic.sum())):
        only_row = np.zeros(lines, int)
        basket = np.cumsum(rng.random(lines) < 1 / MEAN_BASKET)
        shoppers = crowd.draw(rng, np.zeros(basket.max(initial=0) + 1, int))  # one for each basket
        user = np.sort(shoppers[basket])

        favourite = customers.favourites[
            user, rng.choice(len(FAVOURITE_CHANCES), lines, p=FAVOURITE_CHANCES)
        ]
        earlier = remembered[user, rng.integers(REMEMBERED, size=lines)]
        first, stop = np.where(
            (earlier != NO_ITEM) & (rng.random(lines) < RETURN_RATE),
            shelves.around(rng, earlier, NEAR_A_PURCHASE),
            shelves.around(rng, favourite, NEAR_A_FAVOURITE),
        )
        item = Urns(articles.appeal(day)[None]).draw(rng, only_row, (first, stop))
        remembered[user, rng.integers(REMEMBERED, size=lines)] = item

        discount = rng.choice([1, 0.8, 0.5], lines, p=[0.7, 0.2, 0.1])
        yield {
            "t_dat": dates[[day]].strftime("%Y-%m-%d")[only_row],
            "customer_id": customers.ids[user],
            "article_id": articles.ids[item],
            "price": articles.price[item] * discount,
            "sales_channel_id": 1 + customers.online[user],
        }
