# Santander 2016: a snapshot of each customer every month, with a 0/1 column for each product. The
# label is what was added since the month before. The layout is recalled, and not checked.
import pandas as pd

USER, DATE = "ncodpers", "fecha_dato"
NUMBERS = ["age", "antiguedad", "renta"]
CATEGORIES = ["sexo", "segmento", "canal_entrada", "nomprov", "ind_actividad_cliente"]


def competition(data):
    options = {"parse_dates": [DATE], "skipinitialspace": True, "low_memory": False}
    train, test = (pd.read_csv(data / f"{name}_ver2.csv", **options) for name in ("train", "test"))
    has = train.set_index([USER, train[DATE].dt.to_period("M")]).filter(regex="^ind_.*_ult1$") == 1
    names = (has.columns + " ").to_numpy(object)  # 0/1 rows times these give lists of names

    def month_before(rows):
        keys = pd.MultiIndex.from_arrays([rows[USER], rows[DATE].dt.to_period("M") - 1])
        return has.reindex(keys, fill_value=False).to_numpy()

    added = has.to_numpy() & ~(held := month_before(train))
    kept = added.any(axis=1) & (train[DATE] > train[DATE].min())
    train = train[kept].assign(added=added[kept] @ names, held=held[kept] @ names)
    context = {"time": DATE, "numbers": NUMBERS, "categories": CATEGORIES, "list_separator": " "}
    return {
        "events": {"file": train, "user": USER, "item": "added", "held": "held", **context},
        "holdout": {"take": "rows", "test": test.assign(held=month_before(test) @ names)},
        "tracks": {"main": {"users": "sample_submission.csv", "k": 7, "repeats": False}},
    }
