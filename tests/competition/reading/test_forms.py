"""Several files, joined tables, JSON Lines, features in long form, and the tracks that use them."""

import gzip
import json
from zipfile import ZipFile

import numpy as np
import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.competition.reading.forms import features, json_lines
from shortlist.competition.table import TEST_EVENTS

NOON = 1659355200000  # 2022-08-01 12:00 UTC, which is day 19,205.5
HOUR = 3_600_000


def sessions(**events):
    """From `s7="51 clicks, 52 carts"`, an hour apart."""
    lines = [
        {
            "session": int(name[1:]),
            "events": [
                {"aid": int(event.split()[0]), "ts": NOON + at * HOUR, "type": event.split()[1]}
                for at, event in enumerate(filter(None, listed.split(",")))
            ],
        }
        for name, listed in events.items()
    ]
    return "".join(json.dumps(line) + "\n" for line in lines)


TRAIN = sessions(s1="51 clicks, 51 carts, 7 orders", s2="", s10="7 clicks")
OTTO = {
    "train.jsonl": TRAIN,
    "test.jsonl": sessions(s11="7 clicks, 9 clicks"),
    "sample_submission.csv": "session_type,labels\n11_clicks,1\n11_carts,1\n11_orders,1\n",
}
LINES = "order_id,product_id,add_to_cart_order,reordered\n"
ORDERS = (
    "order_id,user_id,eval_set,order_number,order_dow,order_hour_of_day,days_since_prior_order\n"
    "70,1,prior,1,2,08,\n71,1,train,2,3,09,15.0\n80,2,prior,1,4,10,\n81,2,test,2,5,11,6.0\n"
)
INSTACART = {
    "orders.csv": ORDERS,
    "order_products__prior.csv": LINES + "80,5,1,0\n70,5,1,0\n70,6,2,0\n",
    "order_products__train.csv": LINES + "71,4,1,0\n",
    "products.csv": "product_id,product_name,aisle_id,department_id\n"
    "6,Tea,2,1\n5,Jam,1,1\n4,Oil,,1\n",
    "aisles.csv": "aisle_id,aisle\n1,spreads\n2,drinks\n",
    "departments.csv": "department_id,department\n1,pantry\n",
    "sample_submission.csv": "order_id,products\n81,1 2\n",
}
CLASS = {
    "competition.toml": """
        events = { file = "log.csv", user = "user", item = "item" }
        holdout = { take = "random", share = 0.2 }
        tracks.next = { users = "targets.csv", k = 3 }
    """,
    "log.csv": "user,item\nu,a\nu,b\nv,c\n",
    "targets.csv": "user_id\nv\nu\n",
}


def changed(files, old, new, **more):
    assert old in files["competition.toml"]
    added = {f"{name}.csv": text for name, text in more.items()}
    return files | {"competition.toml": files["competition.toml"].replace(old, new)} | added


def with_features(text, side="items"):
    table = '{ file = "facts.csv", id = "row", feature = "col", value = "data" }'
    return changed(
        CLASS, "holdout =", f"{side}.features = [{table}]\nholdout =", facts="row,col,data\n" + text
    )


@pytest.mark.parametrize("block", [1, 10**6])
def test_ottos_sessions_become_events_in_the_order_of_their_lists(load, monkeypatch, block):
    monkeypatch.setattr(json_lines, "BLOCK_CHARACTERS", block)
    competition = load(OTTO)
    log = competition.log
    assert list(zip(log.user, log.item, log.kind, log.order, strict=True)) == [
        ("1", "51", "clicks", 0),
        ("1", "51", "carts", 1),
        ("1", "7", "orders", 2),
        ("10", "7", "clicks", 0),
    ]
    assert log.time == pytest.approx(19205.5 + np.array([0, 1, 2, 0]) / 24, abs=1e-9)
    assert list(competition.tables.get(TEST_EVENTS).item) == ["7", "9"]
    assert competition.track("sessions").rows.tolist() == ["11_clicks", "11_carts", "11_orders"]


def test_sessions_read_alike_gzipped_with_a_mark_and_with_blank_lines(load):
    saved = ("\ufeff" + TRAIN.replace("\n", "\r\n\r\n")).encode()
    packed = OTTO | {"train.jsonl": None, "train.jsonl.gz": gzip.compress(saved)}
    assert load(packed).fingerprint == load(OTTO).fingerprint


def test_flat_json_lines_are_a_table_whose_times_keep_their_zone(load):
    spec = (
        'timezone = "Asia/Taipei"\nevents = { file = "l.json", user = "u", item = "i", time = "t" }'
    )
    lines = (
        '{"u": 1, "i": "007", "t": "1970-01-02T16:00:00Z"}\n{"i": "a", "u": 2, "t": "1970-01-05"}'
    )
    log = load({"competition.toml": spec, "l.json": lines}).log
    assert (list(log.item), log.time.tolist()) == (["007", "a"], [2, 4])


def test_nan_in_json_lines_is_a_missing_value_of_any_type(load):
    spec = 'events = { file = "l.json", user = "u", item = "i", rating = "stars" }'
    rows = [
        {"u": 1, "i": 'say "NaN', "stars": np.nan, "remark": "fine", "tags": np.nan},
        {"u": 2, "i": "NaN bread", "stars": 4.5, "remark": np.nan, "tags": [1]},
    ]
    log = load({"competition.toml": spec, "l.json": "\n".join(map(json.dumps, rows))}).log
    assert list(log.item) == ['say "NaN', "NaN bread"]
    np.testing.assert_array_equal(log.rating, [np.nan, 4.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.jsonl": TRAIN[:-20]}, "train.jsonl, row 3: isn't one whole JSON object"),
        ({"train.jsonl": TRAIN * 400 + "{\n"}, "row 1201: isn't one whole JSON object"),
        ({"train.jsonl": TRAIN.replace('"aid": 7,', "")}, "row 1: aid is empty"),
        ({"train.jsonl": TRAIN.replace(f'"ts": {NOON + HOUR},', "")}, "row 1: ts is missing"),
        ({"train.jsonl": TRAIN.replace("10", '"x"')}, "row 1: .* the same type in every line"),
        ({"train.jsonl": TRAIN * 400 + '{"session": -Infinity}'}, "row 1201: -Infinity isn't a"),
        ({"train.jsonl": TRAIN.replace("events", "event")}, "Did you mean 'event'"),
        ({"train.jsonl": TRAIN.replace("carts", "cart")}, "no event is of kind 'carts'"),
        ({"train.jsonl": TRAIN + sessions(s11="7 clicks")}, "such as '11', are also among"),
        ({"test.jsonl": sessions(s12="7 clicks")}, "such as '11', aren't in test.jsonl"),
        ({"sample_submission.csv": "session_type,labels\n11_views,1\n"}, "none of the track's"),
    ],
)
def test_faulty_sessions_are_refused_with_their_cause(load, changes, message):
    with pytest.raises(InputError, match=message):
        load(OTTO | changes)


def test_instacarts_lines_get_their_orders_columns(load):
    competition = load(INSTACART)
    log = competition.log
    assert list(zip(log.user, log.item, log.order, strict=True)) == [
        ("2", "5", 1),
        ("1", "5", 1),
        ("1", "6", 1),
        ("1", "4", 2),
    ]
    np.testing.assert_array_equal(log.numbers["days_since_prior_order"], [np.nan] * 3 + [15])
    aisle = competition.items.categories["aisle"]
    assert aisle.values.tolist() == ["drinks", "spreads"]
    assert aisle.members.toarray().tolist() == [[0, 0], [0, 1], [1, 0]]


def test_a_coming_basket_has_its_owner_and_what_its_own_row_says(load):
    track = load(INSTACART).track("reorders")
    assert (track.rows.tolist(), track.users.tolist()) == (["81"], ["2"])
    assert {name: known.tolist() for name, known in track.context.numbers.items()} == {
        "order_dow": [5],
        "order_hour_of_day": [11],
        "days_since_prior_order": [6],
    }


def test_kaggles_zip_of_zipped_tables_is_recognised(load, tmp_path):
    with ZipFile(tmp_path / "all.zip", "w") as outer:
        for name, text in INSTACART.items():
            with ZipFile(tmp_path / "one.zip", "w") as inner:
                inner.writestr(name, text)
                inner.writestr(f"__MACOSX/._{name}", "\0")
            outer.write(tmp_path / "one.zip", f"{name}.zip")
    assert load_competition(tmp_path / "all.zip").fingerprint == load(INSTACART).fingerprint


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"order_products__train.csv": LINES + "9,4,1,0\n"}, "row 2: order_id '9' is unknown"),
        ({"order_products__train.csv": LINES + "81,4,1,0\n"}, "'81' has lines among the events"),
        ({"sample_submission.csv": "order_id,products\n2,1\n"}, "'2' is unknown: .*orders.csv"),
        ({"sample_submission.csv": "order_id,products\n81,\n80,\n"}, "'2' has two baskets"),
        ({"orders.csv": ORDERS + "70,3,prior,1,2,08,\n"}, "row 6: order_id '70' is repeated"),
        ({"aisles.csv": None}, "has no file aisles.csv"),
    ],
)
def test_tables_that_dont_join_are_refused(load, changes, message):
    with pytest.raises(InputError, match=message):
        load(INSTACART | changes)


def test_two_common_file_names_dont_make_a_folder_a_presets(load):
    with pytest.raises(InputError, match="shortlist init"):
        load(
            dict.fromkeys(["customers.csv", "train.csv", "test.csv", "sample_submission.csv"], "a")
        )


def test_events_of_several_files_follow_each_other_and_share_their_ids(load):
    both = '["log.csv", "more.csv"]'
    log = load(changed(CLASS, '"log.csv"', both, more="item;user\na;t\n")).log
    assert (list(log.user), log.user.categories.tolist()) == (list("uuvt"), list("tuv"))
    with pytest.raises(InputError, match=r"more\.csv, row 2: item '7' lost the leading zeros"):
        load(changed(CLASS, '"log.csv"', both, log="user,item\nu,07\n", more="user,item\nv,7\n"))


def test_returns_are_no_purchases(load):
    rows = "user,item,n\nu,a,2\nu,a,-2\nu,b,0\nv,c,\nw,d,-1\n"
    log = load(changed(CLASS, '"item" }', '"item", quantity = "n" }', log=rows)).log
    assert (list(log.item), log.user.categories.tolist()) == (["a", "c"], ["u", "v"])


@pytest.mark.parametrize(
    ("keys", "text", "header"),
    [
        ("", "user_id\nv\nu\n", ("user_id", "prediction")),
        (', header = ["id", "item_list"]', "user_id\nv\nu\n", ("id", "item_list")),
        (', columns = ["who"]', "v\nu\n", ("who", "prediction")),
    ],
)
def test_one_column_of_users_will_do_for_a_sample(load, keys, text, header):
    track = load(changed(CLASS, "k = 3", f"k = 3{keys}", targets=text)).track("next")
    assert (track.header, track.rows.tolist()) == (header, ["v", "u"])


def test_the_first_target_user_is_not_taken_for_a_header(load):
    with pytest.raises(InputError, match="has no header"):
        load(CLASS | {"targets.csv": "v\nu\n"})


@pytest.mark.parametrize(
    "text",
    [
        "user,items\nu,c a\nv,b\n",
        "user,item\nu,c\nv,b\nu,a\n",
        "user,item,rank\nu,a,2\nv,b,1\nu,c,1\n",
        "user,items\nu,\"['c', 'a']\"\nv,['b']\n",
    ],
)
def test_candidates_come_as_lists_or_in_long_form(load, text):
    track = load(changed(CLASS, "k = 3", 'k = 3, candidates = "c.csv"', c=text)).track("next")
    assert track.candidates.to_dict() == {"u": ["c", "a"], "v": ["b"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,items\nu,c a\n", "row 2: user_id 'v' has no candidates"),
        ("user,items\nu,c a\nv,\n", "row 2: user_id 'v' has no candidates"),
        ("user,items\nu,x\nv,y\n", "c.csv: none of its ids"),
    ],
)
def test_candidates_that_leave_a_user_nothing_are_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(changed(CLASS, "k = 3", 'k = 3, candidates = "c.csv"', c=text))


def test_long_features_become_a_category_numbers_or_words_by_their_values(load):
    rows = "c,7,1.0\na,7,1\na,8,1\nb,8,0\nb,price,2.5\nz,price,1\na,colour,red\n"
    items = load(with_features(rows)).items
    assert items.ids.tolist() == ["a", "b", "c", "z"]
    assert items.categories["facts"].values.tolist() == ["7", "8"]
    assert items.categories["facts"].members.toarray().tolist() == [[1, 1], [0, 0], [1, 0], [0, 0]]
    assert items.categories["facts_colour"].members.toarray().tolist() == [[1], [0], [0], [0]]
    np.testing.assert_array_equal(items.numbers["facts_price"], [np.nan, 2.5, np.nan, 1])


def test_a_file_of_one_feature_gives_a_number_of_its_own_name(load):
    assert load(with_features("v,0,30\nu,0,4e1\n", "users")).users.numbers["facts"].tolist() == [
        40,
        30,
    ]


def test_whole_numbers_of_which_an_id_has_several_are_codes(load):
    items = load(with_features("a,x,2\na,x,3\nb,x,3\n")).items
    codes = items.categories["facts"]
    assert (codes.values.tolist(), items.numbers) == (["2", "3"], {})
    assert codes.members.toarray().tolist() == [[1, 1], [0, 1]]


def test_many_weighted_features_count_as_present_or_absent(load, monkeypatch):
    monkeypatch.setattr(features, "MAX_COLUMNS", 1)
    items = load(with_features("a,x,0.5\nb,y,0.25\n")).items
    assert (items.categories["facts"].members.toarray().tolist(), items.numbers) == (
        [[1, 0], [0, 1]],
        {},
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,2.5\na,x,3\n", "row 'a' has two values"),
        ("a,x,2\nb,x,3\nc,x,#DIV/0!\n", "row 4: data '#DIV/0!' isn't a number"),
    ],
)
def test_a_faulty_value_of_a_feature_is_refused(load, rows, message):
    with pytest.raises(InputError, match=message):
        load(with_features(rows))


def test_rows_without_a_user_are_refused_unless_they_are_to_be_skipped(load, caplog):
    rows = "user,item\nu,a\n,b\n ,a\nv,c\n"
    with pytest.raises(InputError, match=r"row 3: user is empty.*skip_anonymous = true"):
        load(CLASS | {"log.csv": rows})
    caplog.set_level("INFO", "shortlist")
    log = load(changed(CLASS, '"item" }', '"item", skip_anonymous = true }', log=rows)).log
    assert (list(log.user), log.item.categories.tolist()) == (["u", "v"], ["a", "c"])
    assert "2 rows have no user" in caplog.text


def test_a_row_of_units_in_a_sample_is_no_user(load):
    with pytest.raises(InputError, match="row 2: user '-' is a unit"):
        load(CLASS | {"targets.csv": "user,items\n-,\nu,a\n"})
