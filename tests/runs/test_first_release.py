"""Runs that the first release stored still open. It made these from the data in shop.py."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(shop):
    """The ids of an ensemble's run, which scored 0.25, and of a blend, which scored 0.5."""
    shutil.copytree(Path(__file__).parent / "first-release", shop.out)
    return sorted(path.name for path in (shop.out / "runs").iterdir())


def test_they_are_ranked_with_new_runs(shop, stored, cli):
    new = shop.run(score=0.4, track={"validation_users": 40})
    rows = json.loads(cli("runs", "--json").out)
    ranked = [(row["id"], row["value"], row["users"]) for row in rows]
    assert ranked == [(stored[1], 0.5, 40), (new.id, 0.4, 40), (stored[0], 0.25, 40)]


def test_they_are_compared_and_blended_with_their_recorded_scores(stored, cli):
    (track,) = json.loads(cli("compare", *stored, "--json").out)["tracks"]
    assert (track["overall"]["a"], track["overall"]["b"]) == (0.25, 0.5)
    blend = json.loads(cli("blend", *stored, "--weights", "0,1", "--json").out)["tracks"]["next"]
    assert blend["value"] == 0.5
    assert Path(blend["submission"]).is_file()


def test_their_report_leaves_nothing_out(shop, stored, cli):
    assert cli("report", stored[0]).err == ""
    page = (shop.out / "report.html").read_text(encoding="utf-8")
    for part in "MAP@3", "Candidate recall", "Scores by segment", "Sample recommendations":
        assert part in page
