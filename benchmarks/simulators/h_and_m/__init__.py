"""A synthetic dated log in the layout of Kaggle's H&M competition, at any size."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulators.blocks import write_blocks
from benchmarks.simulators.h_and_m.articles import article_table, draw_articles
from benchmarks.simulators.h_and_m.customers import customer_table, draw_customers
from benchmarks.simulators.h_and_m.sales import daily_sales
from shortlist.competition.simulated.files import require_at_least, write_tables


def write_shop(
    folder: Path, *, users: int, items: int, events: int, days: int = 728, seed: int = 0
) -> None:
    """Write the four files. The log ends on H&M's last day, and is written a day at a time."""
    require_at_least(1, users=users, items=items, events=events, days=days)
    rng = np.random.default_rng(seed)
    articles = draw_articles(rng, items, days)
    customers = draw_customers(rng, users, articles)
    sample = pd.DataFrame({"customer_id": customers.ids})
    tables = {
        "articles": article_table(rng, articles),
        "customers": customer_table(rng, customers, articles),
        "sample_submission": sample.assign(prediction=" ".join(articles.ids[:12])),
    }
    write_tables(folder, tables)
    sales = daily_sales(rng, customers, articles, events, days)
    write_blocks(folder / "transactions_train.csv", sales)
