"""Runs that the first release stored still open. Their data is shop.py's but the sample."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import shortlist
from shortlist.competition.load import load_competition
from shortlist.runs.outdated import why_outdated
from tests.runs.shop import TEST_USERS, write_lists


@pytest.fixture
def stored(shop):
    """The ids of an ensemble's run, which scored 0.25, and of a blend, which scored 0.5."""
    write_lists(shop.data / "sample.csv", [f"u{n}" for n in range(20, 60)], "c")
    shutil.copytree(Path(__file__).parent / "first-release", shop.out)
    return sorted(path.name for path in (shop.out / "runs").iterdir())


def validation_file(shop, run):
    return shop.out / "runs" / run / "validation" / "next.csv"


def test_they_are_ranked_only_with_new_runs_of_the_same_rows_and_weights(shop, stored, cli):
    same = shop.run(score=0.4, track={"validation_users": 40, "labels": "a", "adjusted": False})
    weighed = shop.run(score=0.45, track={"validation_users": 40, "labels": "b", "adjusted": True})
    rows = json.loads(cli("runs", "--json").out)
    ranked = [(row["id"], row["value"]) for row in rows]
    assert ranked == [(stored[1], 0.5), (same.id, 0.4), (stored[0], 0.25), (weighed.id, 0.45)]
    assert {row["users"] for row in rows} == {40}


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


def test_they_have_segments_and_say_why_they_have_no_count_of_misses(shop, stored):
    ensemble, blend = (shortlist.open_run(name) for name in stored)
    for run, reason in (ensemble, "an earlier release"), (blend, "a blend of files"):
        with pytest.raises(shortlist.InputError, match=reason):
            run.misses()
        assert reason in shortlist.write_report(run).read_text(encoding="utf-8")
    assert ensemble.sources().perfect.isna().all()
    by_history = blend.segments().filter(like="history", axis=0)
    assert by_history.score @ by_history.users == 0.5 * 40


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda lines: lines[:-1], "it lacks rows"),
        (lambda lines: [lines[0], *(line[:4] + "e" for line in lines[1:])], "recorded score"),
    ],
)
def test_a_file_for_another_cut_is_never_scored(shop, stored, cli, change, reason):
    file = validation_file(shop, stored[0])
    file.write_text("\n".join(change(file.read_text().splitlines())))
    score = "score", "--prediction", file, "--data", shop.data
    for command in ("compare", *stored), ("blend", *stored), score:
        result = cli(*command)
        assert result.status == 2
        assert reason in result.err
        assert "Make the run again" in result.err
    blend = json.loads(cli("blend", *stored, "--weights", "1,1", "--json").out)["tracks"]["next"]
    assert (blend["value"], Path(blend["submission"]).is_file()) == (None, True)
    assert cli("report", stored[0]).status == 0
    page = (shop.out / "report.html").read_text(encoding="utf-8")
    assert [part in page for part in (reason, "Candidate recall", "Scores by segment")] == [
        True,
        True,
        False,
    ]


@pytest.mark.slow
def test_no_hit_is_marked_in_a_list_for_another_cut(shop, stored):
    run, file = shortlist.open_run(stored[0]), validation_file(shop, stored[0])
    assert "true" in shortlist.explain(run, "u00", split="validation")
    header, *lines = file.read_text().splitlines()
    file.write_text("\n".join([header, *(line[:4] + "e" for line in lines)]))
    assert "true" not in shortlist.explain(run, "u00", split="validation")


def test_a_run_whose_models_knew_the_folds_newcomers_is_outdated(shop, stored):
    competition, file = load_competition(shop.data), validation_file(shop, stored[0])
    validation = competition.folds(competition.track("next")).validation()
    assert why_outdated(file, competition, validation) is None
    (part,) = validation.parts
    made = replace(validation, parts=(replace(part, cut=replace(part.cut, cold_started=3)),))
    assert "stand in for new ones" in why_outdated(file, competition, made)


def test_a_run_that_lists_other_candidates_is_outdated(shop, cli):
    write_lists(shop.data / "offered.csv", TEST_USERS, "c d")
    shop.write(candidates="offered.csv")
    old = shop.run("e", "e", track={"labels": None})
    assert "no longer candidates" in cli("compare", old.id, old.id).err
