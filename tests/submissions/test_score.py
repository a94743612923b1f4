import json

import pytest

TRUTH = "uid,bought\n1,51 52\n2,53\n"
PREDICTION = "uid,bought\n2,51 53\n1,51 52\n"  # (1/2 + 1) / 2


@pytest.fixture
def score(cli, tmp_path):
    def run(prediction, truth, *options):
        (tmp_path / "p.csv").write_text(prediction)
        (tmp_path / "t.csv").write_text(truth)
        files = "--prediction", tmp_path / "p.csv", "--truth", tmp_path / "t.csv"
        return cli("score", *files, *options)

    return run


@pytest.mark.parametrize(
    ("prediction", "truth", "options"),
    [
        (PREDICTION, TRUTH, []),
        ("Mine\n\nUID ; Guess\n2.0;51.0  53.0\n\n1.0; 51 52\n", TRUTH, []),
        ("bought,uid\n51 53,2\n51 52,1\n", TRUTH, []),
        (",uid,guess\n0,2,51 53\n1,1,51 52\n", TRUTH, []),
        (PREDICTION, "uid,note,bought\n1.0,a,51 52\n2.0,b,53.0\n", []),
        (PREDICTION, "uid,a,b\n1,9,51 52\n2,9,53\n", ["--col", "b"]),
    ],
)
def test_the_last_line_is_the_score_however_the_files_are_written(
    score, prediction, truth, options
):
    outcome = score(prediction, truth, *options)
    assert (float(outcome.out.splitlines()[-1]), outcome.err) == (0.75, "")


def test_users_who_cant_be_scored_are_reported(score):
    outcome = score(PREDICTION + "9,51\n", TRUTH + "3,51\n4,\n", "-k", 1, "--skip-empty", "--json")
    counts = {"users": 3, "missing": 1, "extra": 1, "empty": 1}
    third = pytest.approx(1 / 3)
    assert json.loads(outcome.out) == {
        "metric": "map",
        "value": third,
        "k": 1,
        "caveats": [],
        **counts,
    }
    assert outcome.err.count("warning") == 3


def test_a_truth_of_placeholders_gets_a_warning(score):
    assert "placeholders" in score(PREDICTION, "uid,bought\n1,51\n2,51\n").err


def test_files_that_share_no_id_get_a_warning(score):
    assert "of the same track?" in score(PREDICTION, "uid,bought\n1,a\n2,b\n").err


@pytest.mark.parametrize(
    ("prediction", "truth", "options", "message"),
    [
        (PREDICTION + "2,51\n", TRUTH, [], "p.csv, row 4: uid '2' is repeated from row 2"),
        (PREDICTION, TRUTH.replace("5", "05"), [], "row 2: bought '51' lost the leading zeros"),
        (PREDICTION, TRUTH, ["--col", "bougth"], "Did you mean 'bought'"),
        (PREDICTION, "uid,a,b\n1,2,3\n", [], "Choose one with --col"),
        ("2,51 53\n1,51 52\n", TRUTH, [], "has no header"),
        (PREDICTION, "uid,bought\n", [], "nothing to score"),
        (PREDICTION, TRUTH, ["-k", 10**9], "limit of 1000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(score, prediction, truth, options, message):
    outcome = score(prediction, truth, *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_first_row_that_names_a_user_is_not_taken_for_a_header(score):
    outcome = score("2,99\n1,51 52\n", TRUTH)
    assert (outcome.status, "has no header" in outcome.err) == (2, True)


@pytest.mark.parametrize("cell", ["51;52", "51|52"])
def test_ids_joined_by_anything_but_spaces_or_commas_are_named(score, cell):
    outcome = score(f"uid,bought\n2,53\n1,{cell}\n", TRUTH)
    assert (outcome.status, "Split ids by plain spaces" in outcome.err) == (2, True)
