# KDD Cup 2023: a row is a session, with no id, and its earlier items are a printed numpy array.
# The submission is Parquet, with a list in each row, in the test's order. A session can buy only
# in its own locale, which is context here, not a rule.
# The layout was recalled, not checked against the files.
import pandas as pd


def competition(data):
    products = pd.read_csv(data / "products_train.csv", dtype=str)
    locales = products.groupby("id").locale.agg(" ".join).rename("locales")
    products = products.drop_duplicates("id").join(locales, on="id")
    products["locales"] = products.locales.str.split()
    events = {"item": "next_item", "held": "prev_items", "categories": ["locale"]}
    return {
        "events": {"file": "sessions_train.csv", **events},
        "items": {
            "file": products,
            "id": "id",
            "categories": ["locales", "brand"],
            "text": ["title"],
        },
        "holdout": {"take": "rows", "test": "sessions_test_task1.csv", "id": "#row"},
        "tracks": {"main": {"users": "sample_submission.parquet", "metric": "mrr", "k": 100}},
    }
