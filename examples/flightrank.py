# FlightRank 2025: a row is one flight offered in a search, and `Id` names that row. The submission
# gives each row its rank within the search. The layout was recalled, not checked against the files.
import pandas as pd

CARRIER, NUMBER = "legs0_segments0_marketingCarrier_code", "legs0_segments0_flightNumber"
NUMBERS = ["totalPrice", "taxes", "legs0_segments0_cabinClass", "pricingInfo_isAccessTP"]
CATEGORIES = ["companyID", "searchRoute", CARRIER]


def offers(file):
    """`Id` is new in every row, so the item is the flight, at its fare."""
    rows = pd.read_parquet(file)
    flight = rows[CARRIER].astype(str) + rows[NUMBER].astype(str)
    nth = rows.totalPrice.groupby([rows.ranker_id, flight]).rank(method="dense", na_option="bottom")
    return rows.assign(fare=flight + "#" + nth.astype(int).astype(str))


def competition(data):
    shown = {"user": "profileId", "item": "fare", "taken": "selected", "time": "requestDate"}
    columns = {"numbers": NUMBERS, "categories": CATEGORIES}
    metric = {"metric": "hit", "k": 3, "min_candidates": 11}
    return {
        "events": {"file": offers(data / "train.parquet"), **shown, **columns},
        "holdout": {"take": "rows", "test": offers(data / "test.parquet"), "id": "ranker_id"},
        "tracks": {"main": {"users": "sample_submission.parquet", "layout": "ranks", **metric}},
    }
