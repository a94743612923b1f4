"""A synthetic dated log in the layout of Kaggle's H&M competition, at any size."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from shortlist.competition.errors import InputError
from shortlist.competition.synthetic.articles import article_table, draw_articles
from shortlist.competition.synthetic.customers import customer_table, draw_customers
from shortlist.competition.synthetic.sales import daily_sales


def write_shop(
    folder: Path, *, users: int, items: int, events: int, days: int = 728, seed: int = 0
) -> None:
    """Write the four files. The log ends on H&M's last day, and is written a day at a time."""
    for name, count in {"users": users, "items": items, "events": events, "days": days}.items():
        if count < 1:
            raise InputError(f"A shop can't have {count} {name}. Ask for at least 1.")
    rng = np.random.default_rng(seed)
    articles = draw_articles(rng, items, days)
    customers = draw_customers(rng, users, articles)
    sample = pd.DataFrame({"customer_id": customers.ids})
    tables = {
        "articles": article_table(rng, articles),
        "customers": customer_table(rng, customers, articles),
        "sample_submission": sample.assign(prediction=" ".join(articles.ids[:12])),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")

    unquoted = csv.WriteOptions(include_header=False, quoting_style="none")
    with (folder / "transactions_train.csv").open("wb") as log:
        for day, sales in enumerate(daily_sales(rng, customers, articles, events, days)):
            if day == 0:
                # pyarrow would quote the header.
                log.write(",".join(sales).encode() + b"\n")
            csv.write_csv(pa.table(sales), log, unquoted)
