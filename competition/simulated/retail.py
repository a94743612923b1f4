"""A small synthetic shop in the layout of UCI Online Retail, whose customers buy things again."""

from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.simulated.files import write_tables

CUSTOMERS, PRODUCTS, PURCHASES = 100, 72, 1500
FIRST_DAY, DAYS = pd.Timestamp("2024-01-01"), 140
COLOURS = ["RED", "BLUE", "GREEN", "WHITE", "PINK"]
THINGS = ["MUG", "CANDLE", "BAG", "CLOCK", "LANTERN", "TIN"]
# This share of a customer's purchases is of the one kind of thing that they like.
LOYALTY = 0.7

COMPETITION_FILE = """\
name = "synthetic-retail"
events = { file = "purchases.csv", user = "CustomerID", item = "StockCode", time = "InvoiceDate" }
users = { file = "customers.csv", id = "CustomerID", categories = ["Country"] }
windows = { days = 28 }
tracks.next-purchases = { users = "sample_submission.csv", k = 12, repeats = true }

[items]
file = "products.csv"
id = "StockCode"
title = "Description"
text = ["Description"]
numbers = ["UnitPrice"]
"""


def write_retail(folder: Path, seed: int = 0) -> Path:
    """Write the four tables and a competition file, and return the folder."""
    rng, kinds = np.random.default_rng(seed), len(THINGS)
    codes = np.array([f"{number}A" for number in range(PRODUCTS)])
    names = [f"{rng.choice(COLOURS)} {THINGS[number % kinds]}" for number in range(PRODUCTS)]
    prices = rng.lognormal(size=PRODUCTS).round(2)
    customers = pd.DataFrame({"CustomerID": np.arange(CUSTOMERS)})

    buyer = rng.integers(CUSTOMERS, size=PURCHASES)
    loyal = rng.random(PURCHASES) < LOYALTY
    kind = np.where(loyal, buyer % kinds, rng.integers(kinds, size=PURCHASES))
    product = kind + kinds * (PRODUCTS // kinds * rng.random(PURCHASES) ** 2).astype(int)
    time = (FIRST_DAY + pd.to_timedelta(DAYS * rng.random(PURCHASES), "D")).floor("min")
    tables = {
        "purchases": {"InvoiceDate": time, "CustomerID": buyer, "StockCode": codes[product]},
        "products": {"StockCode": codes, "Description": names, "UnitPrice": prices},
        "customers": customers.assign(Country=rng.choice(["France", "Spain"], CUSTOMERS)),
        "sample_submission": customers.assign(prediction=codes[0]),
    }
    write_tables(folder, {name: pd.DataFrame(table) for name, table in tables.items()})
    (folder / "competition.toml").write_text(COMPETITION_FILE, encoding="utf-8")
    return folder
