from pathlib import Path

import numpy as np
import pandas as pd

import shortlist

EXAMPLE = Path(__file__).parents[2] / "examples" / "vk-2024.py"
USERS, CLIPS, SEEN = 60, 40, 30


def test_each_pair_gets_a_score_that_puts_likes_first_and_dislikes_last(tmp_path):
    """Everyone likes a quarter of the clips, and dislikes another."""
    random, users, clips = np.random.default_rng(0), np.arange(USERS), np.arange(CLIPS)
    shown = random.random((USERS, CLIPS)).argsort()
    log = pd.DataFrame({"user_id": users.repeat(CLIPS), "item_id": shown.ravel(), "timespent": 9})
    log = log.assign(like=log.item_id % 4 == 0, dislike=log.item_id % 4 == 1)
    log = log.astype({"like": "uint8", "dislike": "uint8"})
    is_known = np.tile(clips < SEEN, USERS)
    test, ids = log[~is_known], ["user_id", "item_id"]
    log[is_known].to_parquet(tmp_path / "train_interactions.parquet")
    test[ids].to_csv(tmp_path / "test_pairs.csv", index=False)
    test[ids].assign(predict=0.5).to_csv(tmp_path / "sample_submission.csv", index=False)
    profiles = pd.DataFrame({"user_id": users, "gender": 1 + users % 2, "age": 18 + users})
    profiles.to_parquet(tmp_path / "users_meta.parquet")
    about = pd.DataFrame({"item_id": clips, "source_id": clips % 7, "duration": 5 + clips % 9})
    about.to_parquet(tmp_path / "items_meta.parquet")
    np.savez(tmp_path / "item_embeddings.npz", item_id=clips, embedding=random.random((CLIPS, 3)))

    run = shortlist.run(shortlist.load(tmp_path, EXAMPLE), out=tmp_path / "out", effort="quick")
    written = pd.read_csv(run.submission())
    assert written[ids].to_numpy().tolist() == test[ids].to_numpy().tolist()
    assert run.track("main").metric == "list-auc"
    truth = test[ids].assign(grade=1 + test.like.astype(int) - test.dislike)
    assert (
        shortlist.score(written.rename(columns={"predict": "score"}), truth, metric="list-auc")
        > 0.95
    )
