import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from shortlist.competition.errors import InputError
from shortlist.competition.simulated.hahow import write_demo
from tests.tiers import slow_but

LABELLED = ["train", "val_seen", "val_unseen"]
SPLITS = [*LABELLED, "test_seen", "test_unseen"]


def day(date):
    return (pd.to_datetime(date, format="ISO8601") - pd.Timestamp(0)) / pd.Timedelta(days=1)


YEAR, VALIDATION, TEST, END = map(day, ["2021-01-01", "2021-09-01", "2021-11-01", "2022-01-01"])


def id_day(object_id):
    return (int(object_id[:8], 16) + 8 * 3600) / 86400


def pairs(table):
    return [(user, item) for user, cell in table.to_numpy() for item in cell.split()]


def write_and_read(folder, **size):
    truth = write_demo(folder, **size)
    files = {f.stem: pd.read_csv(f, dtype=str, keep_default_na=False) for f in folder.iterdir()}
    return files, truth


@pytest.fixture(scope="module", params=slow_but([0, 1, 2], 0))
def demo(request, tmp_path_factory):
    return write_and_read(tmp_path_factory.mktemp("demo"), seed=request.param)


def test_files_have_the_original_headers(demo):
    files, _ = demo
    assert {name: ",".join(table) for name, table in files.items()} == {
        "users": "user_id,gender,occupation_titles,interests,recreation_names",
        "courses": "course_id,course_name,course_price,teacher_id,teacher_intro,groups,sub_groups,"
        "topics,course_published_at_local,description,will_learn,required_tools,"
        "recommended_background,target_group",
        "course_chapter_items": "course_id,chapter_no,chapter_id,chapter_name,chapter_item_id,"
        "chapter_item_no,chapter_item_name,chapter_item_type,video_length_in_seconds",
        "subgroups": "subgroup_id,subgroup_name",
        **dict.fromkeys(SPLITS, "user_id,course_id"),
        **{f"{split}_group": "user_id,subgroup" for split in SPLITS},
    }
    assert files["users"].user_id.nunique() == len(files["users"]) == 4000
    assert files["courses"].course_id.nunique() == len(files["courses"]) == 120


def test_the_files_hold_the_true_purchases_of_their_spans(demo):
    files, truth = demo
    assert truth.time.between(YEAR, END, inclusive="left").all()
    assert not truth.duplicated(["user", "item"]).any()
    seen = truth.user.isin(truth.user[truth.time < VALIDATION])
    validation = truth.time.between(VALIDATION, TEST, inclusive="left")
    spans = [truth.time < VALIDATION, validation & seen, validation & ~seen]
    for name, rows in zip(LABELLED, spans, strict=True):
        assert sorted(pairs(files[name])) == sorted(pairs(truth.loc[rows, ["user", "item"]]))
    assert set(files["test_seen"].user_id) == set(truth.user[(truth.time >= TEST) & seen])
    assert set(files["test_unseen"].user_id) == set(truth.user[(truth.time >= TEST) & ~seen])
    assert set(files["test_unseen"].user_id) & set(files["val_unseen"].user_id)


def test_test_labels_are_placeholders(demo):
    files, _ = demo
    for name in ["test_seen", "test_unseen", "test_seen_group", "test_unseen_group"]:
        assert files[name].iloc[:, 1].nunique() == 1


def test_subgroup_labels_are_the_union_over_the_courses(demo):
    files, _ = demo
    ids = files["subgroups"].set_index("subgroup_name").subgroup_id.to_dict()
    named = files["courses"].set_index("course_id").sub_groups.to_dict()
    for split in LABELLED:
        assert files[f"{split}_group"].user_id.equals(files[split].user_id)
        assert set(pairs(files[f"{split}_group"])) == {
            (user, ids[name])
            for user, course in pairs(files[split])
            for name in named[course].split(",")
            if name
        }
    assert (files["train_group"].subgroup == "").any()


def test_profiles_have_the_originals_gaps_and_odd_values(demo):
    files, _ = demo
    users = files["users"].set_index("user_id")
    assert (users == "").mean().tolist() == pytest.approx([0.35, 0.78, 0.37, 0.76], abs=0.03)
    assert (users.interests[files["val_unseen"].user_id] != "").mean() > 0.5
    named = {
        interest.split("_")[1] for interest in ",".join(users.interests).split(",") if interest
    }
    assert len(named - set(files["subgroups"].subgroup_name)) == 4
    assert all(any(mark in name for name in named) for mark in "/、 ")


def test_courses_have_the_originals_quirks(demo):
    files, _ = demo
    courses = files["courses"]
    assert courses.description.str.contains(r"\n<img ").all()
    assert set(courses.course_published_at_local.str.len()) == {0, 19, 23}
    assert (courses.course_price == "0").any()
    assert (courses.sub_groups == "").any()
    assert len(set(courses.course_id) - set(files["course_chapter_items"].course_id)) == 1


def test_ids_carry_the_sign_up_and_creation_times(demo):
    _, truth = demo
    assert (truth.item.map(id_day) <= truth.time).all()
    first = truth.groupby("user").time.min()
    sign_up = first.index.map(id_day).to_numpy()
    assert (np.floor(sign_up) == np.floor(first)).mean() == pytest.approx(0.5, abs=0.04)
    assert 0 < ((first < VALIDATION) & (sign_up >= VALIDATION)).sum() < 5


def test_new_courses_take_much_of_validation_and_purchases_come_in_baskets(demo):
    _, truth = demo
    train = truth[truth.time < VALIDATION]
    validation = truth[truth.time.between(VALIDATION, TEST)]
    assert 0.2 < (~validation.item.isin(train.item)).mean() < 0.4
    assert len(train) / train.user.nunique() == pytest.approx(2.3, abs=0.2)
    assert truth.duplicated(["user", "time"], keep=False).mean() > 0.4


def test_purchases_follow_stated_interests_and_earlier_purchases(demo):
    files, truth = demo
    bought = truth.join(files["courses"].set_index("course_id"), on="item")
    bought = bought.join(files["users"].set_index("user_id"), on="user")
    strangers = bought.sample(frac=1, random_state=0, ignore_index=True)

    def stated(interests):
        rows = zip(bought.sub_groups.str.split(",").str[0], interests, strict=True)
        return np.mean([name in cell for name, cell in rows if name and cell])

    assert stated(bought.interests) > 4 * stated(strangers.interests)
    baskets = bought.drop_duplicates(["user", "time"])
    before = baskets.groupby("user").teacher_id.shift().dropna()
    again = (before == baskets.teacher_id[before.index]).mean()
    assert again > 2 * (bought.teacher_id == strangers.teacher_id).mean()


@pytest.mark.slow
def test_the_publish_date_tells_of_demand_beyond_the_id(tmp_path):
    files, truth = write_and_read(tmp_path, users=20_000, courses=400)
    courses = files["courses"].set_index("course_id")
    published = day(courses.course_published_at_local).dropna()
    created = published.index.to_series().map(id_day)
    assert (published - created).median() == pytest.approx(39, abs=7)

    since = (truth.time - truth.item.map(published)).dropna()
    assert (since < 0).mean() > 0.2
    assert since.between(0, 7).sum() > 1.1 * since.between(-7, 0).sum()
    new = created.index[created.between(YEAR, VALIDATION)]
    sales = truth.item.value_counts().reindex(new, fill_value=0)
    assert spearmanr((published - created)[new], sales).statistic > 0.3


def test_the_seed_alone_decides_the_files(tmp_path):
    def files(name, seed):
        write_demo(tmp_path / name, users=300, courses=20, seed=seed)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    first = files("first", 5)
    assert files("again", 5) == first
    assert files("other", 6)["train.csv"] != first["train.csv"]


def test_a_market_too_small_to_split_is_refused(tmp_path):
    with pytest.raises(InputError, match="at least 100 users"):
        write_demo(tmp_path, users=5)
    assert not any(tmp_path.iterdir())
