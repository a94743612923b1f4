import json

import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.outputs.check import require_submittable

GOOD = "user,items\n2,01 03\n1,02 51\n"


@pytest.fixture
def data(tmp_path):
    (tmp_path / "competition.toml").write_text("""
        events = { file = "log.csv", user = "user", item = "item", time = "day" }
        windows.days = 1
        tracks.next = { users = "sample.csv", k = 2 }
    """)
    (tmp_path / "log.csv").write_text(
        "user,item,day\n1,01,2021-01-01\n2,02,2021-01-01\n3,51,2021-01-01\n1,03,2021-01-02\n"
    )
    (tmp_path / "sample.csv").write_text("user,items\n1,01\n2,01\n")
    return tmp_path


@pytest.fixture
def check(cli, data):
    def run(content, *options):
        (path := data / "mine.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        outcome = cli("check", path, "--data", data, "--track", "next", "--json", *options)
        found = json.loads(outcome.out)
        return outcome.status, found["errors"], found["warnings"]

    return run


@pytest.mark.parametrize("content", [GOOD, "\ufeff" + GOOD.replace("\n", "\r\n")])
def test_a_sound_file_passes_in_any_row_order(check, content):
    assert check(content) == (0, [], [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD.upper(), "must be exactly 'user,items'"),
        (GOOD.replace("\n", ",x\n"), "must be exactly 'user,items'"),
        (GOOD.replace(",", ";"), "split by ';'"),
        (GOOD.encode("utf-16"), "must be UTF-8"),
        ("Mine\n" + GOOD, "header is in row 2"),
        ("user,items\n1,02\n", "1 of 2 users are missing, such as '2'"),
        (GOOD + "9,01\n", "row 4: user '9' isn't one of this track's users"),
        (GOOD + "1,02\n", "row 4: user '1' is repeated"),
        (GOOD + "1.0,02\n", "row 4: user '1.0' was written as a decimal"),
        (GOOD.replace("01 03", "1 3"), "row 2: items '1' lost its leading zeros"),
        (GOOD.replace("51", "51.0"), "row 3: items '51.0' was written as a decimal"),
        (GOOD.replace("51", "051"), "row 3: items '051' has leading zeros"),
        (GOOD + "1,02,03\n", "row 4: has 3 cells"),
    ],
)
def test_what_kaggle_would_refuse_is_an_error(check, content, message):
    status, (error,), _ = check(content)
    assert status == 1
    assert message in error


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("01 99", "'99' is an unknown id"),
        ("01 01", "'01' is repeated in its list"),
        ("01 03 51", "only the first 2 ids count"),
        ("02", "'02' is already owned"),
        ("", "empty list"),
    ],
)
def test_a_wasted_slot_is_a_warning(check, ids, message):
    status, errors, (warning,) = check(GOOD.replace("01 03", ids))
    assert (status, errors) == (0, [])
    assert "row 2" in warning
    assert message in warning


def test_validation_has_its_own_users_and_what_they_owned_before_it(check):
    assert check("user,items\n1,03\n", "--split", "validation") == (0, [], [])
    assert "already owned" in check("user,items\n1,03\n2,01\n")[2][0]


def test_an_item_id_with_a_space_cant_be_submitted(data):
    with (data / "log.csv").open("a") as log:
        log.write("1,BANK CHARGES,2021-01-01\n")
    competition = load_competition(data)
    with pytest.raises(InputError, match="'BANK CHARGES' holds a space"):
        require_submittable(competition, competition.track("next"))


def test_a_table_of_scores_is_checked_as_the_lists_it_stands_for(check):
    table = "user,item,score\n1,02,0.5\n2,01,0.1\n2,03,0.2\n2,51,0.3\n1,99,0.4\n"
    status, (error,), (warning,) = check(table)
    assert (status, "`submit` turns it" in error) == (1, True)
    assert "row 6: item '99' is an unknown id" in warning
    assert check("user,item,score\n1,03,0.5\n", "--split", "validation") == (0, [], [])


def add_to_track(data, keys):
    file = data / "competition.toml"
    file.write_text(file.read_text().replace("k = 2", f"k = 2, {keys}"))


def test_an_item_outside_its_users_candidates_is_an_error(check, data):
    add_to_track(data, 'candidates = "offered.csv"')
    (data / "offered.csv").write_text("user,items\n1,02 51 77\n2,01 03\n")
    assert check(GOOD.replace("51", "77")) == (0, [], [])
    status, (error,), _ = check(GOOD.replace("01 03", "01 51"))
    assert (status, "row 2: items '51' isn't among its user's candidates" in error) == (1, True)


def test_an_item_outside_the_one_list_for_all_is_an_error(check, data):
    add_to_track(data, 'candidates = "offered.csv"')
    (data / "offered.csv").write_text("item\n01\n02\n03\n")
    status, (error,), _ = check(GOOD)
    assert (status, "row 3: items '51' isn't among its user's candidates" in error) == (1, True)


def test_on_a_track_of_repeats_only_owned_items_and_none_can_score(check, data):
    add_to_track(data, 'metric = "f1", only_repeats = true, none = "None"')
    assert check("user,items\n1,01 None\n2,None\n") == (0, [], [])
    _, _, (new, empty) = check("user,items\n1,01 02\n2,\n")
    assert "'02' is new to the user" in new
    assert "To predict nothing, write None" in empty
