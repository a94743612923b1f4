import pytest

import shortlist
from tests.api.shops import QUICK, competition_of, draw_orders


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def orders():
    return draw_orders()


@pytest.fixture
def shop(orders):
    return competition_of(orders)


@pytest.fixture
def run(shop):
    """`shortlist.run` with small models."""

    def quickly(competition=shop, settings=None, **arguments):
        settings = QUICK | (settings or {})
        return shortlist.run(competition, effort="quick", settings=settings, **arguments)

    return quickly
