import json
import sys

import pytest

import shortlist


@pytest.fixture
def keywords(cli, tmp_path):
    (tmp_path / "events.csv").write_text("user,item\nann,007\n")
    (tmp_path / "items.csv").write_text(
        "item,name\n007,<b>Tea</b> tea cup\n7,投資理財 cup\n", encoding="utf-8"
    )

    def run(*arguments, text='["name"]'):
        (tmp_path / "competition.toml").write_text(
            '[events]\nfile = "events.csv"\nuser = "user"\nitem = "item"\n'
            f'[items]\nfile = "items.csv"\nid = "item"\ntext = {text}\n'
        )
        return cli("keywords", "--data", tmp_path, "--out", tmp_path / "out", *arguments)

    return run


def test_every_items_keywords_come_heaviest_first(keywords):
    assert json.loads(keywords("--json").out) == {
        "007": ["tea", "cup"],
        "7": ["投資", "理財", "cup"],
    }


def test_it_shows_only_the_named_items_and_follows_the_settings(keywords):
    lines = keywords("007", "--set", "word2vec.keywords=1").out.splitlines()
    assert lines[-1].split() == ["007", "tea"]


def test_an_unknown_item_is_refused(keywords):
    outcome = keywords("007", "8")
    assert outcome.status == 2
    assert "items.csv has no item '8'" in outcome.err


def test_items_without_text_are_refused(keywords):
    outcome = keywords(text="[]")
    assert outcome.status == 2
    assert "no item text" in outcome.err


def test_keybert_without_its_extra_gives_the_install_command(keywords, monkeypatch):
    monkeypatch.setitem(sys.modules, "keybert", None)
    outcome = keywords("--model", "keybert")
    assert outcome.status == 2
    assert 'pip install ".[neural]"' in outcome.err


def test_python_takes_the_settings_as_a_mapping(keywords, tmp_path):
    keywords()
    competition, settings = shortlist.load(tmp_path), {"word2vec.keywords": 1}
    found = shortlist.keywords(competition, "007", settings=settings, out=tmp_path / "out")
    assert found.keywords.tolist() == [["tea"]]
