import os
import socket
import sys
import threading

import pytest

from tests.runs.mock_kaggle import KEY, MockKaggle
from tests.runs.shop import Shop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Commands find its runs without --out."""
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path / "data", tmp_path / "out").write()


@pytest.fixture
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
    monkeypatch.setattr("shortlist.submissions.kaggle.client.POLL_SECONDS", 0.01)
    monkeypatch.setattr("shortlist.runs.upload.ARRIVAL_SECONDS", 1)

    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
    for thread in threading.enumerate():
        if thread.name == "kaggle":
            thread.join()
