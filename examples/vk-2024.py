"""VK's RecSys Challenge 2024: a score for each user and clip, judged by each user's AUC over
likes, dislikes and neither. The layout is recalled, and was not checked against the real files.
"""

from pathlib import Path

import numpy as np
import pandas as pd


def competition(data: Path) -> dict:
    columns = ["user_id", "item_id", "like", "dislike"]
    log = pd.read_parquet(data / "train_interactions.parquet", columns=columns)
    log["grade"] = 1 + log.pop("like").astype("int8") - log.pop("dislike").astype("int8")
    with np.load(data / "item_embeddings.npz") as file:
        vectors = pd.DataFrame(file["embedding"], file["item_id"], dtype="float32").add_prefix("v")
    clips = pd.read_parquet(data / "items_meta.parquet").join(vectors, on="item_id")
    described = {"categories": ["source_id"], "numbers": ["duration", *vectors]}
    profile = {"categories": ["gender"], "numbers": ["age"]}
    return {
        "name": "vk-2024",
        "events": {"file": log, "user": "user_id", "item": "item_id", "grade": "grade"},
        "users": {"file": "users_meta.parquet", "id": "user_id", **profile},
        "items": {"file": clips, "id": "item_id", **described},
        "holdout": {"take": "rows", "test": "test_pairs.csv"},
        "tracks": {"main": {"users": "sample_submission.csv", "metric": "list-auc"}},
    }
