# EB-NeRD (RecSys 2024): an impression's articles are a list in one cell, and so are a reader's
# earlier articles. The submission is `id [3,1,2]`: the rank of each article, in the order shown.
from operator import contains

import pandas as pd

ID, ITEM, TIME = "impression_id", "article_id", "impression_time"
READER = ["device_type", "is_sso_user", "is_subscriber", "gender", "postcode", "age"]


def shown(folder):
    rows = pd.read_parquet(folder / "behaviors.parquet")
    return rows.assign(article_id=rows.article_ids_inview).explode(ITEM).astype({ITEM: int})


def competition(data):
    train, test = shown(data / "train"), shown(data / "test")
    train["clicked"] = [*map(contains, train.article_ids_clicked, train[ITEM])]
    read = pd.concat(pd.read_parquet(data / part / "history.parquet") for part in ("train", "test"))
    read = read.set_index("user_id").rename(columns=lambda name: name.removesuffix("_fixed"))
    read = read.explode([*read.columns]).reset_index().drop_duplicates(["user_id", ITEM, TIME])
    keys = {"user": "user_id", "item": ITEM, "time": TIME}
    keys["numbers"] = ["read_time", "scroll_percentage"]
    track = {"users": test[ID].drop_duplicates(), "sample": "sample_predictions.txt"}
    return {
        "events": {"file": train, **keys, "taken": "clicked", "categories": READER},
        "tables": {"history": {"file": read, **keys}},
        "holdout": {"take": "rows", "test": test, "id": ID},
        "tracks": {"main": {**track, "metric": "list-auc"}},
    }


def write(predictions, path, data):
    rows = shown(data / "test").merge(predictions, "left", [ID, ITEM])
    ranks = rows.groupby(ID)["rank"].rank(method="first").astype(int).astype(str)
    lines = ranks.groupby(rows[ID], sort=False).agg(",".join)
    path.write_text("".join(f"{id_} [{line}]\n" for id_, line in lines.items()))
