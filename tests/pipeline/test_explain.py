import json

import pandas as pd
import pytest

import shortlist
from tests.pipeline.logs import read_lists


@pytest.fixture
def explain(cli, tmp_path):
    def run(*arguments):
        outcome = cli("explain", *arguments, "--out", tmp_path / "out", "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", ["seen-course", "seen-subgroup"])
def test_explains_the_very_list_that_the_latest_run_wrote(name, demo, track, explain, tmp_path):
    run = track(demo, "--seed", "3", out=tmp_path / "out")
    user, listed = next(iter(run.lists(name).items()))
    found = explain(user, "--track", name, "-n", "4")
    assert [one["item"] for one in found["suggestions"]] == listed[:4]
    assert all(one["sources"] and one["reasons"] for one in found["suggestions"])


@pytest.mark.slow
def test_shows_the_profile_and_the_history_before_the_split_by_title(
    demo, track, explain, tmp_path
):
    track(demo, "--validate-only", "--model", "popularity", out=tmp_path / "out")
    users = pd.read_csv(demo / "users.csv", index_col=0).gender.dropna()
    titles = pd.read_csv(demo / "courses.csv", index_col=0).course_name
    user = next(user for user in read_lists(demo / "val_seen.csv") if user in users)
    found = explain(user, "--split", "validation")
    assert found["profile"]["gender"] == [users[user]]
    bought = read_lists(demo / "train.csv")[user]
    assert sorted(one["title"] for one in found["history"]) == sorted(titles[bought])


@pytest.mark.slow
def test_groups_are_traced_by_name_and_counted_without_a_pool(demo_run, demo_original):
    run, name = shortlist.open_run(demo_run.path), "seen-subgroup"
    labels, listed = run.competition().labels(name), run.predictions(name, "validation")
    counted = run.misses(name).loc["all"]
    assert counted.listed == pytest.approx(len(labels.merge(listed)) / len(labels))
    assert pd.isna(counted.pooled)
    with pytest.raises(shortlist.InputError, match="lists groups"):
        run.sources(name)
    with pytest.raises(shortlist.InputError, match="lists groups"):
        run.segments(name, by="course_price")
    assert {"gender: female", "gender: (unknown)"} <= {*run.segments(name, by="gender").index}
    for column in "course_published_at_local", "interests":
        assert len(run.segments("seen-course", by=column)) > 1

    user, groups = labels.iloc[0, 0], pd.read_csv(demo_original / "subgroups.csv")
    traced = shortlist.why_not(run, user, groups.subgroup_name, track=name, split="validation")
    own = listed[listed.iloc[:, 0] == user].iloc[:, 1].tolist()
    assert traced[traced.stage == "listed"].iloc[:, 0].tolist() == own
    assert set(traced[traced.true].iloc[:, 0]) == set(labels[labels.iloc[:, 0] == user].iloc[:, 1])
    assert traced[traced.stage != "listed"].why.all()


def test_a_list_that_the_recipe_no_longer_gives_is_shown_without_reasons(shop, tmp_path, caplog):
    run = shortlist.run(shortlist.load(shop), out=tmp_path, model="popularity")
    lists = read_lists(run.submission())
    items = lists["u001"][::-1]
    text = run.submission().read_text()
    run.submission().write_text(text.replace(" ".join(lists["u001"]), " ".join(items)))
    found = shortlist.explain(run, "u001", n=2)
    assert (found.iloc[:, 0].tolist(), found.proposed_by.tolist()) == (items[:2], ["", ""])
    assert "their reasons can't be shown" in caplog.text
    unlisted = min({f"{n:03}" for n in range(60)} - {*items})
    traced = shortlist.why_not(run, "u001", [unlisted, items[0]])
    assert (traced.stage.tolist(), traced.place[0]) == (["listed", "not listed"], 1)


def test_a_run_that_only_validated_is_explained_by_its_validation_file(shop, tmp_path, caplog):
    run = shortlist.run(shortlist.load(shop), out=tmp_path, model="ease", validate_only=True)
    user, items = next(iter(read_lists(run.validation()).items()))
    caplog.clear()
    assert shortlist.explain(run, user, n=len(items)).iloc[:, 0].tolist() == items
    assert "WARNING" not in caplog.text
    shortlist.explain(run, user, split="test")
    assert "This is a new one" in caplog.text


def test_a_model_run_alone_is_the_only_source(shop, track, explain, tmp_path):
    track(shop, "--model", "ease", out=tmp_path / "out")
    sources = [one["sources"] for one in explain("u001", "-n", "2")["suggestions"]]
    assert sources == [{"ease": 1}, {"ease": 2}]


@pytest.mark.slow
def test_works_from_the_data_alone_and_prints_a_table(shop, cli, tmp_path):
    outcome = cli("explain", "u001", "--data", shop, "--out", tmp_path / "out")
    assert (outcome.status, "repurchase #1" in outcome.out) == (0, True)


def test_an_unknown_user_or_no_run_is_an_error(shop, cli, tmp_path):
    assert "no user 'who'" in cli("explain", "who", "--data", shop, "--out", tmp_path).err
    assert "holds no run" in cli("explain", "u001", "--out", tmp_path).err
