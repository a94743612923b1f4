import numpy as np
import pandas as pd
import pytest

from shortlist.competition.load import load_competition

pytestmark = pytest.mark.slow


def test_names_that_say_nothing_are_told_apart_by_the_contents(log, save, sample, drafted):
    save("a.csv", {"p": log.position, "q": log.item, "r": log.user})
    sample(name="b.csv")
    save("c.csv", {"k": range(1, 301), "v": [f"shelf {n % 7}" for n in range(300)]})
    draft = drafted()
    assert draft["events"] == {"file": "a.csv", "user": "r", "item": "q", "order": "p"}
    assert draft["items"] == {"file": "c.csv", "id": "k", "categories": ["v"]}
    assert draft["holdout"] == {"take": "last"}
    assert draft["tracks"]["main"] == {"users": "b.csv", "k": 5, "metric": "map", "repeats": False}


def test_a_shops_log_gets_its_time_quantity_window_and_repeats(log, save, sample, drafted, data):
    lines = {
        "InvoiceNo": 500_000 + log.index // 2,
        "StockCode": "S" + (log.item % 40).astype(str),
        "Quantity": np.where(log.index < 7, -1, log.stars),
        "InvoiceDate": log.time.dt.strftime("%d/%m/%Y %H:%M"),
        "UnitPrice": log.item / 8,
        "CustomerID": log.user,
        "Country": np.where(log.user % 3, "France", "United Kingdom"),
    }
    save("lines.csv.gz", lines)
    sample(lists="S1")
    draft = drafted()
    assert draft["events"] == {
        "file": "lines.csv.gz",
        "user": "CustomerID",
        "item": "StockCode",
        "time": "InvoiceDate",
        "quantity": "Quantity",
        "numbers": ["UnitPrice"],
        "categories": ["Country"],
    }
    assert (draft["windows"], draft["tracks"]["main"]["repeats"]) == ({"days": 7}, True)
    assert len(load_competition(data).log) == 2400 - 7


@pytest.mark.parametrize("separator", ["\t", "::", " ", ";", "|"])
def test_ratings_without_a_header_or_a_sample_are_read_whole(log, data, drafted, separator):
    rows = map(separator.join, log[["user", "item", "stars", "seconds"]].astype(str).to_numpy())
    (data / "u.data").write_text("\n".join(rows))
    events = drafted()["events"]
    assert (events["columns"], events["time_unit"]) == (["user", "item", "rating", "time"], "s")
    loaded = load_competition(data)
    assert loaded.log.rating.tolist() == log.stars.tolist()
    assert sorted(map(int, loaded.track("main").rows)) == list(range(1, 201))


def test_text_ids_in_the_first_row_are_no_header(log, save, sample, drafted, data):
    save("x.csv", {"u": "u" + log.user.astype(str), "i": "i" + log.item.astype(str)}, header=False)
    sample([f"u{n}" for n in range(1, 201)], lists="i1 i2")
    assert drafted()["holdout"] == {"take": "random", "share": 0.2}
    assert len(load_competition(data).log) == 2400


def test_an_in_class_competition_gets_its_long_features_and_target_users(
    log, save, sample, drafted, data
):
    def matrix(rows, columns, values=1.0):
        return {"row": rows, "col": columns, "data": values}

    items, users = np.arange(1, 301), np.arange(1, 211)
    save("data_train.csv", matrix(log.user, log.item), header=False)
    save("data_ICM_price.csv", matrix(items, 0, items / 1000), header=False)
    save("data_ICM_words.csv", matrix(items.repeat(20), np.arange(6000) % 250))
    save("data_UCM_age.csv", matrix(users, users % 9))
    save("data_target_users_test.csv", {"user_id": users})
    sample(users[:150], "alg_sample_submission.csv")
    draft = drafted()
    assert draft["events"]["file"] == "data_train.csv"
    described = {
        name: sorted(table.keys() & {"user", "item", "value"})
        for name, table in draft["tables"].items()
    }
    assert described == {
        "data_icm_price": ["item", "value"],
        "data_icm_words": ["item"],
        "data_ucm_age": ["user"],
    }
    track = load_competition(data).track("main")
    assert (len(track.rows), track.layout.header, track.spec.k) == (210, ("id", "prediction"), 5)


def test_a_test_file_of_new_sessions_holds_their_openings(log, save, sample, drafted):
    events = log[["user", "position", "item"]].assign(type=np.where(log.stars > 1, "view", "cart"))
    save("first.csv", events[log.user <= 150])
    save("second.csv", events[(log.user > 150) & (log.position < 4)])
    sample(range(151, 201))
    draft = drafted()
    assert (draft["events"]["file"], draft["events"]["kind"]) == ("first.csv", "type")
    assert draft["holdout"] == {"take": "session", "test": "second.csv", "hide": "next"}


def test_of_several_files_only_those_chosen_are_the_log(log, save, sample, drafted, data):
    events, month = log[["user", "item", "time"]], log.time.dt.month
    for number in 1, 2, 3:
        save(f"month{number}.csv", events[month == number])
    save("small.csv", events[month == 1].head(100))
    save("solution.csv", events[month == 4])
    sample()
    assert drafted()["events"]["file"] == "???"
    drafted("--answer", 'events.file=["month1.csv", "month2.csv", "month3.csv"]')
    assert len(load_competition(data).log) == (month < 4).sum()


def test_long_lists_for_the_samples_users_may_be_candidates(log, save, sample, drafted):
    rng = np.random.default_rng(1)
    lists = [" ".join(map(str, 1 + rng.choice(300, 40, replace=False))) for _ in range(50)]
    save("pairs.csv", log[["user", "item"]])
    save("offered.csv", {"user": range(1, 51), "items": lists})
    sample(range(1, 51))
    draft = drafted("--answer", "events.file=pairs.csv")
    assert draft["tracks"]["main"]["candidates"] == "???"
    assert draft.keys().isdisjoint({"users", "tables", "also_read"})


def test_a_row_may_hold_all_of_a_users_items(log, save, sample, drafted):
    save("train.csv", log.item.astype(str).groupby(log.user).agg(" ".join).reset_index())
    sample()
    expected = {"file": "train.csv", "user": "user", "item": "item", "list_separator": " "}
    assert drafted()["events"] == expected


def test_the_columns_of_the_tables_get_their_roles(log, save, sample, drafted, data):
    number = np.arange(1, 301)
    log[["user", "item", "time"]].to_parquet(data / "events.parquet")
    products = {
        "item": number,
        "name": [f"Soap, number {n}" for n in number],
        "tags": [f"tag {n % 5}|kind {n % 3}" for n in number],
        "brand_id": number % 11,
        "price": number / 4,
        "released": pd.Timestamp("2020-01-01") + pd.to_timedelta(number, "D"),
        "picture": [f"https://shop.example/{n}.png" for n in number],
    }
    save("products.csv", products, sep=";", decimal=",")
    save("people.csv", {"user": number[:200], "age": 20 + number[:200] % 40}, index=True)
    sample()
    draft = drafted()
    assert draft["users"] == {"file": "people.csv", "id": "user", "numbers": ["age"]}
    assert draft["items"] == {
        "file": "products.csv",
        "decimal": ",",
        "id": "item",
        "created": "released",
        "title": "name",
        "list_separator": "|",
        "categories": ["tags", "brand_id"],
        "numbers": ["price"],
        "text": ["name"],
    }


def test_a_log_whose_last_weeks_are_thin_hides_each_users_last_event(log, save, sample, drafted):
    years_apart = log.time + pd.to_timedelta(log.user * 20, "D")
    save("reviews.csv", log[["user", "item"]].assign(time=years_apart))
    sample()
    assert drafted()["holdout"] == {"take": "last"}


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Crème brûlée,Café au lait,Müsli für Kinder,Jalapeño"),
        ("cp932", "緑茶のセット,りんごジュース,東京のおみやげ,白いシャツ"),
        ("gb18030", "绿茶礼盒,苹果汁饮料,儿童运动鞋,白色的衬衫"),
        ("cp950", "綠茶禮盒,蘋果汁飲料,兒童運動鞋,白色的襯衫"),
        ("cp949", "녹차 선물 세트,사과 주스,어린이 운동화,하얀 셔츠"),
        ("cp1251", "Зелёный чай,Яблочный сок,Детские кроссовки,Белая рубашка"),
        ("utf-16", "Crème brûlée,緑茶,Чай,Tea"),
    ],
)
def test_titles_in_another_encoding_come_out_as_written(
    log, save, sample, drafted, data, encoding, words
):
    titles = [f"{words.split(',')[n % 4]} {n}" for n in range(300)]
    save("events.csv", log[["user", "item"]])
    save("items.csv", {"item": range(1, 301), "title": titles}, encoding=encoding)
    sample()
    drafted()
    assert load_competition(data).titles([str(n) for n in range(1, 301)]) == titles


@pytest.mark.parametrize("name", ["solution.csv", "valid.csv", "more.csv"])
def test_lists_of_the_users_items_never_become_their_features(log, save, sample, drafted, name):
    later = log[log.position > 9]
    save("train.csv", log.loc[log.position <= 9, ["user", "item"]])
    save(name, later.item.astype(str).groupby(later.user).agg(" ".join).reset_index(name="x"))
    sample()
    assert "users" not in drafted()


def test_neither_a_flag_nor_the_rows_numbers_are_an_order(log, save, sample, drafted):
    save("train.csv", log[["user", "item"]].assign(flag=log.stars % 2, n=log.index))
    sample()
    assert drafted()["holdout"]["take"] == "random"


def test_a_list_of_something_else_is_not_taken_for_the_target_users(log, save, drafted, data):
    save("ratings.csv", log[["user", "item", "stars"]])
    save("jobs.csv", {"what": ["artist", "doctor", "writer"]})
    drafted("--answer", "also_read=none")
    assert len(load_competition(data).track("main").rows) == 200


def test_rows_without_a_user_are_skipped_and_count_as_no_ones_repeats(log, save, drafted, data):
    guests = log.assign(user=np.nan)[:800]
    save("sales.csv", pd.concat([log, guests])[["user", "item", "time"]])
    draft = drafted()
    assert (draft["events"]["skip_anonymous"], draft["tracks"]["main"]["repeats"]) == (True, False)
    assert "800 rows have no user" in (data / "competition.toml").read_text(encoding="utf-8")
    assert len(load_competition(data).log) == 2400
