import io
import json
import os
import socket
import sys
import threading

import pytest

from shortlist.runs.uploads import read_uploads
from shortlist.submissions.upload import Kaggle, KaggleError
from tests.runs.mock_kaggle import HANG, MockKaggle
from tests.runs.shop import TEST_USERS, write_lists

KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def kaggle(tmp_path, monkeypatch):
    """The real client, with a home and credentials of its own, able to reach the mock alone."""
    server = MockKaggle()
    for name in list(os.environ):
        if name.upper().startswith(("KAGGLE", "XDG_", "NETRC")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path / "home"))
    for name, value in {"KAGGLE_USERNAME": "nobody", "KAGGLE_KEY": KEY, **home}.items():
        monkeypatch.setenv(name, value)

    def resolve(host, port, *_):
        if (host, port) != server.server_address:
            pytest.fail(f"the client asked for {host}:{port}")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    endpoints = pytest.importorskip("kagglesdk.kaggle_env")._env_to_endpoint
    # Never put back, so that nothing later in this process can find the real address.
    endpoints.update(dict.fromkeys(endpoints, server.url))
    # The client reads its home folder as it is imported.
    for name in [name for name in sys.modules if name.partition(".")[0] == "kaggle"]:
        del sys.modules[name]
    monkeypatch.setattr("shortlist.submissions.upload.POLL_SECONDS", 0.01)

    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
    for thread in threading.enumerate():
        if thread.name == "kaggle":
            thread.join()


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
    assert (result.status, len(kaggle.files)) == (2, 1)
    assert [upload.public_score for upload in read_uploads(run)] == [0.12345]


def test_a_score_that_comes_late_is_fetched_without_sending_again(shop, cli, kaggle):
    run = shop.run()
    result = cli("upload", run.id, "--yes", "--timeout", 0)
    assert (result.status, "no score after 0 s" in result.err) == (2, True)
    assert [upload.status for upload in read_uploads(run)] == ["pending"]
    assert json.loads(cli("upload", run.id, "--json").out)["public_score"] == 0.12345
    assert len(kaggle.files) == 1


def test_a_rejected_submission_fails_with_its_reason_and_may_be_sent_again(shop, cli, kaggle):
    kaggle.outcome = {"status": "ERROR", "errorDescription": "Scoring is down"}
    run = shop.run()
    for _ in range(2):
        result = cli("upload", run.id, "--yes")
        assert (result.status, "Scoring is down" in result.err) == (2, True)
    assert [upload.status for upload in read_uploads(run)] == ["error", "error"]


@pytest.mark.parametrize(
    ("call", "fault", "message"),
    [
        ("GetSubmissionLimits", (200, {}), "no more uploads today"),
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
    monkeypatch.setattr("shortlist.submissions.upload.CALL_SECONDS", 0.1)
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
