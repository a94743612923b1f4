"""Predictions and truths in every form that they may take."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shortlist
from shortlist.competition.errors import InputError
from shortlist.submissions.read import read_predictions
from shortlist.submissions.truth import read_with_truth

TRUTH = {1: [10, 20], 2: [30]}
LONG = "user,item,score\n2,30,0.5\n1,20,-1\n1,99,-2.5\n1,10,3e0\n2,98,0.5\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="p.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("convert", [None, pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_long_table_is_ordered_by_its_scores_and_keeps_them(file, convert):
    lists = read_predictions(convert(pd.read_csv(io.StringIO(LONG))) if convert else file(LONG))
    assert lists.to_dict() == {"2": ["30", "98"], "1": ["10", "20", "99"]}
    assert lists.scores.tolist() == [0.5, 0.5, 3, -1, -2.5]
    assert lists.reindex(pd.Index(["1", "7", "2"]), limit=1).scores.tolist() == [3, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rank\n1,20,10\n2,30,1\n1,10,9\n",
        "user,item\n1,10\n2,30\n1,20\n",
        "Score,movie,user_id\n1,20,1\n2,10,1\n0,30,2\n",
        "user,item,rank,score\n1,20,2,0.1\n1,10,1,0.2\n2,30,1,0.3\n",
        "user,item,prediction\n1,20,0.5\n1,10,1.0\n2,30,2.25\n",
        "user,item,prediction\n1,7,10 20\n2,7,30\n",
        "user,prediction,score\n1,10 20,0.5\n2,30,0.1\n",
        'user,prediction\n1,"[np.int64(10), np.int64(20)]"\n2,[np.int64(30)]\n',
        'user,prediction\n1,"10,20"\n2,30\n',
        'user,prediction\n1,"10, 20"\n2,30\n',
        'user,prediction\n1,"[10L, 20L]"\n2,[30L]\n',
        "user,item_2,item_1\n1,20,10\n2,,30\n",
        "user_rank,item\n1_12,20\n1_11,10\n2_11,30\n2_12,\n",
        "ID X PCODE,Label\n1 X 20,0.1\n2 X 30,1\n1 X 10,0.2\n",
        "user,prediction\n1,[ 10  20]\n2,[30]\n",
        '{"user": 1, "items": [10, 20]}\n{"user": 2, "items": [30, null]}\n',
    ],
)
def test_other_forms_give_the_same_lists(file, text):
    assert read_predictions(file(text)).to_dict() == {"1": ["10", "20"], "2": ["30"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "1,97,\n", "row 7: score is missing"),
        (LONG + "1,97,high\n", "row 7: score 'high' isn't a number"),
        (LONG + "1,20,4\n", "row 7: item '20' is there twice for one user"),
        ("user,a,b\n1,2,3\n", "could be in any of a, b"),
    ],
)
def test_a_faulty_long_table_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_predictions(file(text))


@pytest.mark.parametrize(
    ("prediction", "truth"),
    [
        ({1: [(99, 0.1), (10, 0.9), (20, 0.8)], 2: [(30, 0.5)]}, TRUTH),
        ({1: {99: 0.1, 10: 0.9, 20: 0.8}, 2: {99: -3, 30: -1}}, TRUTH),
        ({1: (np.array([9, 10, 20]), np.float32([0, 2, 1])), 2: [30]}, TRUTH),
        (TRUTH, {1: {10: 1, 20: 1, 5: 0}, 2: {30: True, 6: False}}),
        (TRUTH, {1: {10, 20}, 2: 30}),
        (
            TRUTH,
            pd.DataFrame({"user": [1, 1, 1, 2], "item": [5, 10, 20, 30], "label": [0, 1, 1, 1]}),
        ),
        ({1: np.array([b"10", b"20"]), 2: np.array([b"30"])}, TRUTH),
        ({"1.0": ["10.0", "20.0"], "2.0": ["30.0"]}, TRUTH),
        ({1: "[10, 20]", 2: "[30]"}, TRUTH),
        (pd.Series({(1, 9): 0.0, (1, 10): 1.0, (1, 20): 2.0, (2, 30): 1.0}), TRUTH),
        (pd.DataFrame({"user": [1, 2], "prediction": [[10, 20], [30, None]]}), TRUTH),
        ({"jos\u00e9": ["caf\u00e9"]}, {"jose\u0301": ["cafe\u0301"]}),
    ],
)
def test_a_perfect_prediction_scores_one_however_it_is_given(prediction, truth):
    assert shortlist.score(prediction, truth) == 1


@pytest.mark.parametrize(
    ("prediction", "truth", "message"),
    [
        (TRUTH, {1: ["010", "020"], 2: ["030"]}, "lost the leading zeros"),
        ({"12.340": [10]}, {12340: [10]}, "has thousands marks"),
        ({1: "10;20", 2: "30"}, TRUTH, "Split ids by plain spaces"),
        ({1: {10, 20}}, TRUTH, "user 1: a set has no order"),
        ({1: [(0.9, 10)]}, TRUTH, "put each id first"),
        ({1: [(10, 0.9, "x")]}, TRUTH, "isn't an id with its score"),
        ({1: [{"item": 10}]}, TRUTH, "isn't an id"),
        ({1: np.float32([108775015])}, TRUTH, "was rounded"),
        ({1: [10, 20], "1": [20]}, TRUTH, "is repeated"),
    ],
)
def test_a_mapping_is_checked_as_a_file_is(prediction, truth, message):
    with pytest.raises(InputError, match=message):
        shortlist.score(prediction, truth)


@pytest.mark.parametrize("names", ["customer,prediction", "who,what"])
@pytest.mark.parametrize("ids", ["u1 u2 a b c d", "1 2 1 3 2 4"])
def test_a_truth_with_its_columns_swapped_scores_as_the_clean_one(file, names, ids):
    u, v, a, b, c, d = ids.split()
    prediction = file(f"{names}\n{u},{a} {b}\n{v},{d} {c}\n")
    truth = file(f"{','.join(names.split(',')[::-1])}\n{a},{u}\n{c},{v}\n", "t.csv")
    assert shortlist.score(prediction, truth) == (1 + 1 / 2) / 2


@pytest.mark.parametrize("users", [["u1", "u2"], ["10", "9"], ["0a" * 16, "f7" * 16]])
def test_two_files_without_a_header_dont_lose_their_first_user(file, users):
    prediction = file("{},a b\n{},c d\n".format(*users))
    with pytest.raises(InputError, match="has no header"):
        shortlist.score(prediction, file("{},z\n{},c\n".format(*users), "t.csv"))


@pytest.mark.parametrize(
    ("prediction", "truth"),
    [
        ("ann,oil tea\nbob,tea\n", "ann,oil\nbob,jam\n"),
        ("ann,jam\nbob,tea\n", "ann,oil\nbob,jam\n"),
        ("ann,i1 i2\nbob,i3\n", "ann,i1\nbob,i3\n"),
    ],
)
def test_where_users_are_words_the_items_show_that_there_is_no_header(file, prediction, truth):
    with pytest.raises(InputError, match="has no header: its first row, for 'ann'"):
        shortlist.score(file(prediction), file(truth, "t.csv"))


@pytest.mark.parametrize("header", ["uid,0", "uid,top10", "uid,top 10", "who,item list"])
def test_a_header_may_hold_digits_and_spaces(file, header):
    assert shortlist.score(file(f"{header}\n1,10 20\n2,30\n"), TRUTH) == 1


@pytest.mark.parametrize("units", ["-,-", "-,", "(id),(ids)", "[id],"])
def test_a_row_of_units_in_a_truth_is_no_user(file, units):
    with pytest.raises(InputError, match=r"row 2: user .* is a unit"):
        shortlist.score(TRUTH, file(f"user,items\n{units}\n1,10 20\n2,30\n"))


@pytest.fixture(scope="module")
def films():
    log = pd.DataFrame({"person": np.arange(40) % 8, "film": 50 + np.arange(40) % 7})
    sample = pd.DataFrame({"who": [1, 2], "what": "50 51"})
    rules = {
        "events": {"file": "log", "user": "person", "item": "film"},
        "holdout": {"take": "random", "share": 0.2},
        "tracks": {"next": {"users": "sample", "k": 2}},
    }
    return shortlist.from_frames(rules, {"log": log, "sample": sample})


@pytest.mark.parametrize(
    "text",
    [
        "who,what\n1.0,51.0 52\n2.0,53\n",
        "what,who\n51 52,1\n53,2\n",
        "film,person,score\n52,1,1\n51,1,2\n53,2,1\n",
        "film,rating,person,rank\n52,5,1,2\n51,1,1,1\n53,3,2,1\n",
    ],
)
def test_a_file_and_its_frame_are_read_alike_with_or_without_a_truth(films, file, text):
    lists, track = {"1": ["51", "52"], "2": ["53"]}, films.track("next")
    for source in file(text), pd.read_csv(io.StringIO(text)):
        assert read_predictions(source, films, track, "test").to_dict() == lists
        assert read_with_truth(source, lists, films, track)[0].to_dict() == lists
