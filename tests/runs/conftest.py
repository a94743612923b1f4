import pytest

from tests.runs.shop import Shop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Commands find its runs without --out."""
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path / "data", tmp_path / "out").write()
