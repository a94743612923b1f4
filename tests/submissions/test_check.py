import json

import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.submissions.check import require_submittable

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
        ("1 3", "'1' lost its leading zeros"),
        ("51.0", "'51.0' was written as a decimal"),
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
