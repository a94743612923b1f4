"""What every layout must do, on samples and right answers that are written out by hand."""

from dataclasses import dataclass

import pandas as pd
import pytest

import shortlist
from shortlist.competition.errors import InputError
from shortlist.competition.layouts.registry import LAYOUTS

LOG = "user,item,day\n1,5,2021-01-01\n2,5,2021-01-01\n3,7,2021-01-01\n3,8,2021-01-01\n"
LOG += "3,9,2021-01-01\n1,6,2021-01-02\n"
LISTS = {1: [8, 7], 2: [9, 8]}


@dataclass(frozen=True)
class Case:
    """Lines end in `/`. `right` is how LISTS is written, and `wrong` are edits that spoil it."""

    layout: str
    sample: str
    right: str
    wrong: tuple[tuple[str, str], ...]
    keys: str = "k = 2"


ROWS = "user,item/1,8/1,7/2,9/2,8/"
CASES = {
    "spaces": Case(
        "spaces",
        "user,items/1,5 6/2,5/",
        "user,items/1,8 7/2,9 8/",
        (("8 7", '"8,7"'), ("8 7", '"[8, 7]"'), ("8 7", "8;7"), ("2,9 8", "2,9/2,8")),
    ),
    "zeros": Case(
        "spaces",
        "user,items/01,005 006/02,005/",
        "user,items/01,008 007/02,009 008/",
        (("01,", "1,"), ("007", "7"), ("007", "07")),
    ),
    "decimals": Case(
        "spaces", "user,items/1.0,5 6/2.0,5/", "user,items/1.0,8 7/2.0,9 8/", (("1.0", "1"),)
    ),
    "commas": Case(
        "commas",
        'user,items/1,"5,6"/2,5/',
        'user,items/1,"8,7"/2,"9,8"/',
        (("8,7", "8 7"), ("8,7", "8, 7"), ("8,7", "[8,7]")),
    ),
    "named commas": Case(
        "commas", "user/1/2/", 'user,prediction/1,"8,7"/2,"9,8"/', (), 'k = 2, layout = "commas"'
    ),
    "brackets": Case(
        "brackets",
        'user,items/1,"[5L, 6L]"/2,[5L]/',
        'user,items/1,"[8, 7]"/2,"[9, 8]"/',
        (("[8, 7]", "8 7"), ("[8, 7]", "[8,7]"), ("[8, 7]", "[8 7]"), ("[8, 7]", "['8', '7']")),
    ),
    "quoted": Case(
        "brackets",
        "user,items/1,['5']/2,['5']/",
        """user,items/1,"['8', '7']"/2,"['9', '8']"/""",
        (("'8', '7'", "8, 7"), ("'7'", '""7""'), ("', '7", "','7")),
    ),
    "json": Case(
        "brackets",
        'user,items/1,"[""5"",""6""]"/2,[]/',
        'user,items/1,"[""8"",""7""]"/2,"[""9"",""8""]"/',
        (('""8"",""7""', "'8','7'"),),
    ),
    "numpy": Case(
        "brackets", "user,items/1,[5 6]/2,[5]/", "user,items/1,[8 7]/2,[9 8]/", (("8 7", "8;7"),)
    ),
    "rows": Case(
        "rows",
        "user,item/1,5/1,5/2,5/2,5/",
        ROWS,
        (("1,7/", ""), ("1,7/", "1,7/1,9/"), ("1,7", "1,7 9")),
        'metric = "map"',
    ),
    "named rows": Case("rows", "user,item/1,5/2,5/", ROWS, (), 'k = 2, layout = "rows"'),
    "ranks": Case(
        "rows",
        "user,rank,item/1,0,5/1,1,6/2,0,5/2,1,6/",
        "user,rank,item/1,0,8/1,1,7/2,0,9/2,1,8/",
        (("1,1,7", "1,0,7"), ("1,1,7", "1,2,7"), ("1,1,7/", "")),
    ),
    "rank in the id": Case(
        "rows",
        "step,item/1_11,5/1_12,5/2_11,5/2_12,5/",
        "step,item/1_11,8/1_12,7/2_11,9/2_12,8/",
        (("1_12", "1_13"), ("1_12", "1"), ("1_12,7/", "")),
    ),
    "columns": Case(
        "columns",
        "user,top_1,top_2/1,5,6/2,5,6/",
        "user,top_1,top_2/1,8,7/2,9,8/",
        (("8,7", "8"), ("8,7", ",7"), ("8,7", "8 9,7"), ("top_1,top_2", "top_2,top_1")),
        'metric = "hit"',
    ),
    "named columns": Case(
        "columns",
        "user/1/2/",
        "user,top_1,top_2/1,8,7/2,9,8/",
        (),
        'k = 2, layout = "columns", header = ["user", "top"]',
    ),
    "pair in the id": Case(
        "pairs",
        "U X I,Label/1 X 7,0/2 X 8,0/1 X 8,0/1 X 9,0/2 X 9,0/",
        f"U X I,Label/1 X 7,0.5/2 X 8,0.5/1 X 8,1/1 X 9,{1 / 3}/2 X 9,1/",
        (("1 X 8,1/", ""), ("1 X 8,1/", "1 X 8,1/1 X 6,0/"), ("1 X 9", "1_9"), ("8,1/", "8,/")),
    ),
    "a rank for each pair": Case(
        "ranks",
        "user,item,selected/1,7,1/2,8,1/1,8,2/1,9,3/2,9,2/",
        "user,item,selected/1,7,2/2,8,2/1,8,1/1,9,3/2,9,1/",
        (("1,9,3", "1,9,2"), ("1,9,3", "1,9,4"), ("1,9,3/", ""), ("1,8,1", "1,8,0.5")),
        'k = 2, layout = "ranks"',
    ),
    "rows out of turn": Case(
        "rows",
        "user,rank,item/1,2,5/2,1,6/1,1,5/2,2,6/",
        "user,rank,item/1,2,7/2,1,9/1,1,8/2,2,8/",
        (("1,2,7", "1,3,7"),),
    ),
    "other columns": Case(
        "spaces",
        'city,user,prediction/"Rome, IT",1,5 6/,2,5/',
        'city,user,prediction/"Rome, IT",1,8 7/,2,9 8/',
        (("Rome", "Roma"), ("/,2", "/Oslo,2"), ("/,2,9 8", "")),
    ),
    "pair columns": Case(
        "pairs",
        "user,item,target/1,7,0/1,8,0/1,9,0/2,8,0/2,9,0/",
        "user,item,target/1,7,1/1,8,1/1,9,0/2,8,1/2,9,1/",
        (("1,9,0", "1,9,0.3"), ("1,9,0", "1,8,0")),
        'metric = "f1"',
    ),
}

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.csv"):
        (tmp_path / name).write_text(text.replace("/", "\n"))
        return tmp_path / name

    return write


@pytest.fixture
def load(write, tmp_path):
    def load(sample, keys="k = 2", log=LOG):
        write(log, "log.csv")
        write(sample, "sample.csv")
        write(
            'events = { file = "log.csv", user = "user", item = "item", time = "day" }/'
            f'windows.days = 1/tracks.next = {{ users = "sample.csv", {keys} }}',
            "competition.toml",
        )
        return shortlist.load(tmp_path)

    return load


def errors(file, data):
    found = shortlist.check(file, data)
    return found.problem[found.level == "error"].tolist()


def test_every_layout_has_a_case():
    assert {case.layout for case in CASES.values()} == set(LAYOUTS)


@every_case
def test_lists_are_written_as_the_sample_is_and_read_back(case, load, write, tmp_path):
    data = load(case.sample, case.keys)
    assert data.track("next").layout.name == case.layout
    run = shortlist.submit(LISTS, data, out=tmp_path / "out")
    assert run.submission().read_text().replace("\n", "/") == case.right
    read, order = run.predictions(), set if "f1" in case.keys else list
    read = read[read.score > 0] if "f1" in case.keys else read[read["rank"] <= 2]
    assert read.groupby("user").item.agg(order).to_dict() == {u: order(LISTS[u]) for u in LISTS}
    truth = write("user,items/1,8 7/2,8 9/", "truth.csv")
    assert shortlist.score(run.submission(), truth, competition=data, metric="f1", k=2) == 1


@pytest.mark.slow
@every_case
def test_check_approves_the_samples_layout_and_no_other(case, load, write):
    data = load(case.sample, case.keys)
    assert errors(write(case.right), data) == []
    for old, new in case.wrong:
        assert old in case.right
        assert errors(write(case.right.replace(old, new, 1)), data), new
    for other in ("spaces", "brackets", "ranks", "columns", "pair in the id"):
        assert CASES[other].right == case.right or errors(write(CASES[other].right), data), other


@pytest.mark.parametrize(
    ("case", "expected"),
    [("columns", "user,top_1,top_2/1,8,/2,8,/"), ("rows", "user,item/1,8/1,/2,8/2,/")],
)
def test_a_short_list_keeps_the_samples_shape_with_a_warning(case, expected, load, tmp_path):
    data = load(CASES[case].sample)
    file = shortlist.submit({1: [8], 2: [8]}, data, out=tmp_path / "out").submission()
    assert file.read_text().replace("\n", "/") == expected
    assert "leaves a rank empty" in shortlist.check(file, data).problem.item()


@pytest.mark.parametrize(
    "sample",
    [
        'user,items/1,"a b,c d"/2,a b/',
        "user,items/1,['a b']/2,['a b']/",
        "user,items/1,a b/1,c d/2,a b/2,c d/",
        "user,item 1,item 2/1,a b,c d/2,a b,c d/",
        "U X I,p/1 X c d,0/1 X it's,0/2 X c d,0/2 X it's,0/",
    ],
)
def test_ids_may_hold_spaces_where_spaces_dont_split_them(sample, load, tmp_path):
    data = load(
        sample, log=LOG.replace(",5,", ",a b,").replace(",7,", ",c d,") + "3,it's,2021-01-01"
    )
    scores = pd.DataFrame(
        {"user": [1, 1, 2, 2], "item": ["c d", "it's"] * 2, "score": [2, 1, 3, 4]}
    )
    run = shortlist.submit(scores, data, out=tmp_path / "out")
    assert run.predictions().item.tolist() == ["c d", "it's", "it's", "c d"]
    again = shortlist.submit(run.submission(), data, out=tmp_path / "out")
    assert again.submission().read_bytes() == run.submission().read_bytes()


@pytest.mark.parametrize(
    ("sample", "keys", "message"),
    [
        ("user,age,city/1,30,x/2,40,y/", "k = 2", "is in no layout that can be followed"),
        ('user,items/1,"(5, 6)"/', "k = 2", "is in no layout that can be followed"),
        ('user,items/1,"[(5, 0.1)]"/', "k = 2", "is in no layout that can be followed"),
        ("user,items/1,[5]/", 'k = 2, layout = "spaces"', "isn't in the track's layout"),
        ("user,items/1,5 6/", 'k = 2, layout = "brackets"', "isn't in the track's layout"),
        ("user,items/1,5/", 'k = 2, layout = "row"', "Did you mean 'rows'"),
        ("user/1/", 'k = 2, header = ["a", "b", "c"]', "can't have the 3 columns"),
        ("user,items/1,5/", 'metric = "map"', "tracks.next.k: is missing"),
        ("user,top1,top2/1,5,6/", "k = 3", "k is 3, but .* 2 ranks"),
        ("user,item,rank/1,5,1/1,6,3/", "k = 2", "row 3: user '1' has a rank that is repeated"),
        ("user,item,n/1,5,1/1,6,2/", "k = 2", 'n could be a rank or a score.*layout = "ranks"'),
        ("user,item,n/1,5,1/1,6,2/", 'layout = "ranks", metric = "logloss"', "needs a probability"),
        ("top1,top2,top3/5,6,7/", "k = 2", "a column for each rank, but none of ids"),
        ("user,items/1,5 6/", 'metric = "logloss"', "needs a probability for each pair"),
        ("user,items/1,5 6/", 'metric = "auc"', "needs each row's `candidates`"),
        ("user,p/1,0.5/", 'metric = "auc"', "doesn't say which items"),
        ("U X I,p/1 X 5,0/1 X 6,0/x,y/", "k = 2", "row 4: .* isn't two parts joined by ' X '"),
        ("U X I,p/1 X 5,0/1 X 5,0/", 'metric = "auc"', "row 3: .* is there twice"),
    ],
)
def test_a_sample_that_cant_be_followed_is_an_error_that_says_why(sample, keys, message, load):
    with pytest.raises(InputError, match=message):
        load(sample, keys)


@pytest.mark.parametrize("cells", ["101,205", "101, 205"])
def test_candidates_may_be_split_by_commas(cells, load, write):
    write(f'user,items/1,"{cells}"/2,101/', "shown.csv")
    log = LOG.replace(",7,", ",101,").replace(",8,", ",205,")
    track = load("user/1/2/", 'k = 2, candidates = "shown.csv"', log).track("next")
    assert track.candidates.to_dict() == {"1": ["101", "205"], "2": ["101"]}


def test_probabilities_must_cover_the_pairs_and_be_from_0_to_1(load, write, tmp_path):
    data = load("id,p/1_7,0.5/1_8,0.5/2_7,0.5/", 'metric = "logloss"')
    scores = pd.DataFrame({"user": [2, 1, 1, 1], "item": [7, 8, 7, 9], "score": [0.1, 0.2, 0, 1]})
    run = shortlist.submit(scores, data, out=tmp_path / "out")
    assert run.submission().read_text() == "id,p\n1_7,0\n1_8,0.2\n2_7,0.1\n"
    assert "isn't from 0 to 1" in errors(write("id,p/1_7,0/1_8,1.2/2_7,0/"), data)[0]
    with pytest.raises(InputError, match="1 of 3 pairs are missing, such as '1' with '8'"):
        shortlist.submit(scores.drop(1), data, out=tmp_path / "out")


def test_a_row_with_one_candidate_needs_only_its_id(load, write, tmp_path):
    write("user,item/2,9/1,7/", "shown.csv")
    data = load("user,target/1,0.5/2,0.5/", 'metric = "auc", candidates = "shown.csv"')
    run = shortlist.submit(write("user,item,score/1,7,0.25/2,9,0.75/"), data, out=tmp_path / "out")
    assert run.submission().read_text() == "user,target\n1,0.25\n2,0.75\n"
    assert run.predictions().to_numpy().tolist() == [[1, 7, 1, 0.25], [2, 9, 1, 0.75]]
    for truth in ("user,target/1,0/2,1/", "user,items/1,/2,9/"):
        assert shortlist.score(run.submission(), write(truth, "truth.csv"), metric="auc") == 1
