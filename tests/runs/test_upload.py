import base64
import io
import json
import sys
import time

import pytest

import shortlist
from shortlist.store.uploads import read_uploads
from shortlist.submissions.kaggle.client import KaggleError
from shortlist.submissions.kaggle.upload import Kaggle
from tests.runs.mock_kaggle import HANG, KEY
from tests.runs.shop import TEST_USERS, write_lists

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("kaggle")]

REJECTED = {"status": "ERROR", "errorDescription": "Scoring is down"}


@pytest.fixture(params=["run", "plain CSV"])
def upload(request, shop, cli, tmp_path):
    """The same command each time that it is called."""
    plain = write_lists(tmp_path / "plain.csv", TEST_USERS, "c d e")
    source = shop.run().id if request.param == "run" else plain
    command = "upload", source, "--data", shop.data, "--track", "next", "--yes"
    return lambda *options: cli(*command, *options)


def test_sends_the_file_and_records_its_score_on_the_run(shop, cli, kaggle):
    run = shop.run()
    record = (run.path / "run.json").read_bytes()
    result = cli("upload", "latest", "--yes")
    assert (result.status, result.out) == (0, "Public score of submission 100: 0.12345\n")
    assert "Uploads left today for shop-contest: 3" in result.err
    assert kaggle.files == [run.submission("next").read_bytes()]
    assert json.loads(cli("runs", "--json").out)[0]["public_score"] == 0.12345
    assert (run.path / "run.json").read_bytes() == record


@pytest.mark.parametrize(("typed", "sent"), [("y\n", 1), ("n\n", 0), ("\n", 0), ("", 0)])
def test_asks_before_spending_an_upload(shop, cli, kaggle, monkeypatch, typed, sent):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    result = cli("upload", shop.run().submission("next"))
    assert (len(kaggle.files), result.status) == (sent, 1 - sent)


def test_the_same_content_is_not_sent_again_from_another_run(shop, cli, kaggle):
    cli("upload", shop.run().id, "--yes")
    kaggle.calls.clear()
    result = cli("upload", shop.run().id, "--yes")
    assert (result.status, kaggle.calls) == (2, [])
    assert "already sent as submission 100, and scored 0.12345" in result.err


def test_a_file_sent_long_ago_from_elsewhere_is_recognised(shop, cli, kaggle, tmp_path):
    plain = write_lists(tmp_path / "plain.csv", TEST_USERS, "c d e")
    assert cli("upload", plain, "--data", shop.data, "--track", "next", "--yes").status == 0
    kaggle.submissions[:0] = [{"ref": 500 + n, "status": "COMPLETE"} for n in range(45)]
    run = shop.run(test="c d e")
    result = cli("upload", run.id, "--yes")
    assert (result.status, len(kaggle.files)) == (0, 1)
    assert [upload.public_score for upload in read_uploads(run)] == [0.12345]


def test_a_late_submission_keeps_its_private_score(shop, cli, kaggle):
    kaggle.outcome["privateScore"] = "0.11"
    run = shop.run()
    assert cli("upload", run.id, "--yes").out.endswith("Private score: 0.11\n")
    assert [upload.private_score for upload in read_uploads(run)] == [0.11]


@pytest.mark.parametrize("unlisted_polls", [0, 3])
def test_a_score_that_comes_late_is_fetched_without_sending_again(upload, kaggle, unlisted_polls):
    kaggle.unlisted_polls = unlisted_polls
    result = upload("--timeout", 0)
    assert (result.status, "no score after 0 s" in result.err) == (2, True)
    assert json.loads(upload("--json").out)["public_score"] == 0.12345
    assert len(kaggle.files) == 1


def test_a_rejected_file_is_sent_again_only_on_request(upload, kaggle):
    scored, kaggle.outcome = kaggle.outcome, REJECTED
    upload("--timeout", 0)
    for result in upload(), upload():
        assert (result.status, "Scoring is down" in result.err) == (2, True)
    assert len(kaggle.files) == 1
    kaggle.outcome = scored
    assert upload("--retry-rejected").out == "Public score of submission 101: 0.12345\n"
    upload("--retry-rejected")
    assert len(kaggle.files) == 2


def test_a_file_accepted_with_a_504_gets_its_score(upload, kaggle):
    kaggle.lost_answers["CreateSubmission"], kaggle.unlisted_polls = (504, {}), 2
    assert upload().out == "Public score of submission 100: 0.12345\n"
    assert len(kaggle.files) == 1


def test_a_file_accepted_with_a_504_is_not_sent_again_while_it_is_unlisted(upload, kaggle):
    kaggle.lost_answers["CreateSubmission"], kaggle.unlisted_polls = (504, {}), 4
    assert "not known whether Kaggle took" in upload("--timeout", 0).err
    assert (upload().status, len(kaggle.files)) == (0, 1)


def test_a_file_lost_with_a_504_is_sent_by_the_next_command(upload, kaggle):
    kaggle.script["CreateSubmission"] = [(504, {})]
    assert [upload("--timeout", 0).status, upload().status] == [2, 0]
    assert len(kaggle.submissions) == 1


def test_an_old_rejection_is_not_taken_for_the_outcome_of_a_retry(upload, kaggle):
    scored, kaggle.outcome = kaggle.outcome, REJECTED
    upload()
    kaggle.outcome, kaggle.lost_answers["CreateSubmission"] = scored, (504, {})
    kaggle.unlisted_polls = 3
    assert upload("--retry-rejected").out == "Public score of submission 101: 0.12345\n"


def test_a_second_command_sends_nothing_while_the_first_is_at_work(upload, kaggle, monkeypatch):
    def uploads_left(_):
        assert "another command is uploading" in upload().err
        return 1

    monkeypatch.setattr(Kaggle, "uploads_left", uploads_left)
    assert (upload().status, len(kaggle.files)) == (0, 1)


@pytest.mark.parametrize("busy", [(429, {}), (503, {}), (200, {"code": 429, "message": "Wait"})])
def test_a_busy_kaggle_is_asked_again(upload, kaggle, busy):
    kaggle.script["ListSubmissions"] = [busy, None, busy, None, busy]
    kaggle.script["GetSubmissionLimits"] = [busy]
    assert (upload().status, len(kaggle.files)) == (0, 1)


def test_an_error_inside_a_200_acts_as_its_own_status(upload, kaggle):
    for body in {"code": 403, "message": "No"}, {"code": 403}:
        kaggle.script["ListSubmissions"] = [(200, body)]
        assert "answered 403" in (refusal := upload().err)
        assert ("accept its rules" in refusal, kaggle.files) == (True, [])
    kaggle.lost_answers["CreateSubmission"] = 200, {"code": 504, "message": "Deadline exceeded"}
    assert (upload().status, len(kaggle.files)) == (0, 1)


def test_the_pause_that_kaggle_asks_for_is_kept(upload, kaggle, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    kaggle.script["ListSubmissions"] = [None, (429, {}, {"Retry-After": 42})]
    assert (upload().status, pauses[0]) == (0, 42)


def test_a_wait_that_fails_says_that_the_file_was_sent(upload, kaggle):
    kaggle.script["ListSubmissions"] = [None, (503, {})]
    assert "submission 100 was sent, but its score is not known" in upload("--timeout", 0).err


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({}, "not to have joined"),
        ({"numToday": 5, "numTotal": 9}, "used today's 5"),
        ({"numToday": 1, "numTotal": 9, "limitedByTotal": True}, "all 9 that the whole"),
        ({"numTotal": 9}, "closed to submissions"),
    ],
)
def test_says_why_no_upload_is_allowed(shop, cli, kaggle, limits, reason):
    kaggle.limits = limits
    result = cli("upload", shop.run().id, "--yes")
    assert (result.status, reason in result.err, kaggle.files) == (2, True, [])


def test_a_stray_byte_in_the_message_is_sent_as_a_question_mark(upload, kaggle):
    upload("--message", "caf\udce9")
    assert kaggle.submissions[0]["description"].startswith("caf? [sha256 ")


@pytest.mark.parametrize(
    ("call", "fault", "message"),
    [
        ("ListSubmissions", (401, {}), "KAGGLE_API_TOKEN"),
        ("ListSubmissions", (403, {}), "accept its rules"),
        ("StartSubmissionUpload", (500, {}), "answered 500"),
        ("file", (500, {}), "did not take"),
        ("CreateSubmission", (400, {"error": {"message": "The deadline has passed"}}), "deadline"),
        ("CreateSubmission", (200, {"code": 400, "message": "Team too large"}), "Team too large"),
    ],
)
def test_a_failure_is_reported_as_one(shop, cli, kaggle, call, fault, message):
    kaggle.faults[call] = fault
    run = shop.run()
    result = cli("upload", run.id, "--yes")
    assert (result.status, result.out, message in result.err) == (2, "", True), result.err
    assert read_uploads(run) == kaggle.submissions == []


def test_a_call_that_is_never_answered_times_out(kaggle, monkeypatch):
    client = Kaggle("shop-contest")
    kaggle.faults["GetSubmissionLimits"] = HANG
    monkeypatch.setattr("shortlist.submissions.kaggle.client.CALL_SECONDS", 0.1)
    monkeypatch.setattr("shortlist.submissions.kaggle.client.RETRY_SECONDS", 0)
    with pytest.raises(KaggleError, match="no answer"):
        client.uploads_left()


@pytest.mark.parametrize("variable", ["KAGGLE_KEY", "KAGGLE_API_TOKEN"])
def test_credentials_are_neither_printed_nor_stored(shop, cli, kaggle, monkeypatch, variable):
    monkeypatch.delenv("KAGGLE_KEY")
    monkeypatch.setenv(variable, KEY)
    kaggle.outcome = {"status": "ERROR", "errorDescription": f"{KEY} is banned"}
    run = shop.run()
    rejected = cli("upload", run.id, "--yes")
    kaggle.faults["ListSubmissions"] = 401, {"message": f"{KEY} is banned"}
    for result in rejected, cli("upload", run.id, "--yes"):
        assert "*** is banned" in result.err
        assert KEY not in result.out + result.err
    files = [path for path in shop.out.parent.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_token_too_long_for_the_client_is_not_shown(upload, kaggle, monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", KEY * 15)
    result = upload()
    assert (result.status, KEY in result.err, kaggle.calls) == (2, False, [])
    assert "Save the token in a file" in result.err


def test_a_credential_is_hidden_however_it_is_quoted(upload, kaggle):
    header = base64.b64encode(f"nobody:{KEY}".encode()).decode()
    quoted = f"Basic {header} or {KEY[:15]} or {KEY.replace('-', '%2D')} is wrong"
    kaggle.faults["ListSubmissions"] = 401, {"message": quoted}
    assert "Basic *** or *** or *** is wrong" in upload().err


def test_a_token_that_only_the_client_has_read_is_hidden(upload, kaggle, monkeypatch, tmp_path):
    monkeypatch.delenv("KAGGLE_KEY")
    (folder := tmp_path / "home" / ".kaggle").mkdir(parents=True)
    (folder / "credentials.json").write_text(json.dumps({"refresh_token": KEY}))
    kaggle.faults["GenerateAccessToken"] = 200, {"code": 403, "message": f"{KEY} is revoked"}
    result = upload()
    assert ("*** is revoked" in result.err, "kaggle auth login" in result.err) == (True, True)


def test_without_credentials_says_how_to_sign_in(shop, cli, kaggle, monkeypatch):
    monkeypatch.delenv("KAGGLE_KEY")
    result = cli("upload", shop.run().id, "--yes")
    assert (result.status, result.out, kaggle.calls) == (2, "", [])
    assert "kaggle auth login" in result.err


def test_without_the_extra_says_how_to_install_it(shop, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaggle", None)
    result = cli("upload", shop.run().id, "--yes")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert 'pip install ".[kaggle]"' in result.err


def test_a_file_that_kaggle_would_refuse_is_never_sent(shop, cli, kaggle):
    run, validated = shop.run(), shop.run(test=None)
    write_lists(run.submission("next"), TEST_USERS[1:], "c")
    for source, message in [
        (run.id, "1 of 40 users are missing"),
        (run.validation("next"), "holds validation predictions"),
        (validated.id, "only validated"),
    ]:
        result = cli("upload", source, "--yes")
        assert (result.status, message in result.err) == (2, True)
    assert kaggle.calls == []


def test_python_uploads_a_run_once_and_only_if_it_is_confirmed(shop, kaggle):
    run = shortlist.open_run(shop.run().id)

    def refuse(file, allowance):
        raise RuntimeError(allowance)

    with pytest.raises(RuntimeError, match="Uploads left today for shop-contest: 3"):
        shortlist.upload(run, confirm=refuse)
    assert kaggle.files == []
    assert shortlist.upload(run).public_score == 0.12345
    with pytest.raises(shortlist.InputError, match="already sent"):
        shortlist.upload(run.id)
    assert kaggle.files == [run.submission("next").read_bytes()]


@pytest.mark.parametrize("source", ["", "main.csv", "written/main.csv"])
def test_what_the_competition_file_wrote_is_what_is_sent(cli, kaggle, shop, tmp_path, source):
    (file := tmp_path / "mine.py").write_text(
        "import tomllib\n"
        "def competition(data):\n"
        "    keys = tomllib.loads((data / 'competition.toml').read_text())\n"
        "    return keys | {'tracks': {'main': keys['tracks']['next']}}\n"
        "def write(predictions, path, data):\n"
        "    path.write_bytes((data / competition(data)['tracks']['main']['users']).read_bytes())\n"
    )
    run = shortlist.run(shortlist.load(shop.data, file), model="popularity")
    assert cli("upload", run.path / source, "--competition", file, "--yes").status == 0
    assert kaggle.files == [(run.path / "written/main.csv").read_bytes()]
    assert kaggle.files != [(run.path / "main.csv").read_bytes()]
