import json
from itertools import pairwise
from types import SimpleNamespace

import pytest

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition, preset_specs
from shortlist.competition.options import dotted
from shortlist.pipeline.efforts import EFFORTS, LARGE_LOG, defaults_for_size
from shortlist.pipeline.settings_files import SettingsOptions, write_settings
from shortlist.pipeline.settings_layers import (
    changes_from_defaults,
    parse_settings,
    restore_settings,
)
from tests.pipeline.contests import write_contest


def read_settings(file, overrides, competition=None, effort="default"):
    given = SettingsOptions(file, overrides)
    return parse_settings(
        *given.layers(), origin=given.origin, competition=competition, effort=effort
    )


def test_set_overrides_the_file_key_by_key(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('sources = ["als"]\n[als]\nfactors = 8\nalpha = 3\n')
    als = read_settings(file, ["als.factors=16"]).of("als")
    assert (als.factors, als.alpha) == (16, 3)


@pytest.mark.parametrize("text", ["als,item-knn", '["als", "item-knn"]', "[als, item-knn]"])
def test_a_list_of_names_needs_no_quotes(text):
    assert read_settings(None, [f"sources={text}"]).sources == ["als", "item-knn"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("als.factor=8", "als: unknown key 'factor'. Did you mean 'factors'"),
        ("rankr.trees=8", "Did you mean 'ranker'"),
        ("item_knn.shrink=1", "Did you mean 'item-knn'"),
        ("ranker.trees=many", "ranker.trees: Input should be a valid integer"),
        ("ranker.trees=0", "ranker.trees: Input should be greater than 0"),
        ("sources=als,eas", "Did you mean 'ease'"),
        ("sources=als,als", "twice"),
        ("features=timng", "Did you mean 'timing'"),
        ("blend.weights.rankr=1", "Did you mean 'ranker'"),
        ("blend.weights.keybert=1", "add 'keybert' to `sources`"),
        ("blend.weights.ranker=0", "every weight is 0"),
        ("blend.weights.ranker=-1", "greater than or equal to 0"),
        ("als.factors", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(InputError, match=message):
        read_settings(None, [override])


def test_a_file_that_is_not_toml_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("factors = = 1")
    with pytest.raises(InputError, match=r"bad\.toml.*line 1"):
        read_settings(tmp_path / "bad.toml", [])


def test_written_settings_hold_only_the_changes_and_read_back_the_same(tmp_path):
    changes = [
        "als.alpha=1e-7",
        "sources=als",
        "blend.weights.als=2",
        "word2vec.vectors=詞 向量.bin",
    ]
    settings, file = read_settings(None, changes), tmp_path / "out.toml"
    write_settings(changes_from_defaults(settings), file)
    assert len(file.read_text(encoding="utf-8").splitlines()) == len(changes)
    assert read_settings(file, []).as_dict() == settings.as_dict()


def test_the_competition_comes_first_then_the_effort_the_file_and_set(tmp_path, monkeypatch):
    keys = {"settings.als": {"factors": 1, "alpha": 1, "iterations": 1, "regularization": 1}}
    contest = load_competition(write_contest(tmp_path / "data", "last", keys=keys))
    monkeypatch.setitem(
        EFFORTS, "best", {"als": {"alpha": 2, "iterations": 2, "regularization": 2}}
    )
    (file := tmp_path / "mine.toml").write_text("als = {iterations = 3, regularization = 3}")
    als = read_settings(file, ["als.regularization=4"], contest, "best").of("als")
    assert (als.factors, als.alpha, als.iterations, als.regularization) == (1, 2, 3, 4)


def test_a_competition_files_settings_and_the_effort_reach_the_run(cli, tmp_path, monkeypatch):
    keys = {"settings": {"sources": ["svd"], "ranker": {"trees": 3, "windows": 1}}}
    data = write_contest(tmp_path / "data", "last", keys=keys)
    monkeypatch.setitem(EFFORTS, "quick", {"sources": ["item-knn"]})
    for effort, source in {"default": "svd", "quick": "item-knn"}.items():
        options = "--data", data, "--out", tmp_path, "--effort", effort, "--validate-only", "--json"
        scores = json.loads(cli("track", "all", *options).out)["scores"]["next"]
        assert scores.keys() & {"svd", "item-knn", "rp3beta"} == {source}


def test_a_mistake_in_a_competition_files_settings_is_blamed_on_that_file(cli, tmp_path):
    keys = {"name": "cup", "settings.ranker.tree": 3}
    data = write_contest(tmp_path / "data", "last", keys=keys)
    outcome = cli("track", "all", "--data", data, "--out", tmp_path, "--set", "als.factors=2")
    assert outcome.status == 2
    assert "cup: [settings]" in outcome.err
    assert "Did you mean 'trees'" in outcome.err


def test_an_unknown_effort_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'quick'"):
        parse_settings({}, effort="quik")


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("preset", [None, *preset_specs()])
def test_hahows_rules_are_on_with_its_preset_alone(preset, effort):
    competition = preset and SimpleNamespace(spec=preset_specs()[preset], log=[])
    settings = parse_settings({}, competition=competition, effort=effort)
    demand, groups = settings.demand, settings.groups
    rules = [demand.free_launches, demand.time_in_making, groups.sharpness != 1, groups.spread != 0]
    assert rules == [preset == "hahow"] * 4


def test_lists_are_edited_in_the_order_given(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('sources = ["als"]\n"rankers-" = ["listnet"]\n')
    edits = ["sources+=svd,ease", "sources-=als", "sources+=svd", "pool.views -= liked all"]
    settings = read_settings(file, edits)
    assert (settings.sources, settings.rankers) == (["svd", "ease"], ["binary"])
    assert settings.pool.views == ["recent", "last", "previous"]
    assert read_settings(None, ["sources+=user-knn", "sources=als"]).sources == ["als"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("sources+=alz", "unknown name 'alz'"),
        ("sources-=alz", "'alz' isn't in the list.*als"),
        ("source+=als", "'source' is no list of names.*sources"),
        ("als.factors+=3", "no list of names"),
        ("sources+=3", "give a name"),
        ("sources+=", "give a name"),
        ("pool.quotas.user-knn=3", "pool.quotas: unknown name"),
        ("trial.keep=alz", "trial.keep: unknown name"),
    ],
)
def test_a_bad_edit_is_named(edit, message):
    with pytest.raises(InputError, match=message):
        read_settings(None, [edit])


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ("sources+=user-knn", ["user-knn"]),
        ("sources-=als", []),
        ("sources=als,svd", ["als", "svd"]),
        ("bpr.factors=8", ["bpr"]),
        ("blend.weights.lambdarank=1", ["lambdarank"]),
        ("pool.quotas.ease=5", ["ease"]),
    ],
)
def test_what_the_user_names_is_safe_from_the_trial_also_in_a_stored_run(change, kept):
    settings = read_settings(None, [change])
    assert settings.trial.keep == kept
    assert restore_settings(settings.as_dict(), "run").as_dict() == settings.as_dict()


def test_the_defaults_have_no_cliff_at_any_size_of_log():
    defaults = dotted(parse_settings({}).as_dict())
    slid = [defaults_for_size(int(100_000 * 1.1**step), defaults) for step in range(70)]
    assert slid[0] == {key: defaults[key] for key in LARGE_LOG}
    assert slid[-1] == LARGE_LOG
    for smaller, larger in pairwise(slid):
        assert larger == pytest.approx(smaller, rel=0.15, abs=1)


def best_for(events, *overrides):
    spec = SimpleNamespace(take=None, settings={})
    return read_settings(None, overrides, SimpleNamespace(log=range(events), spec=spec), "best")


@pytest.mark.parametrize(
    ("overrides", "gigabytes", "events", "positives"),
    [
        ([], 16, 16_000_000, 96_000),
        (["hardware.memory_gb=64"], 64, 30_000_000, 384_000),
        (["hardware.memory_gb=64", "hardware.memory_gb=4"], 4, 4_000_000, 70_000),
        (["als.max_events=5", "hardware.memory_gb=64"], 64, 5, 384_000),
    ],
)
def test_best_uses_as_much_of_a_log_as_the_memory_setting_holds(
    overrides, gigabytes, events, positives
):
    recorded = best_for(30_000_000, *overrides).as_dict()
    assert recorded["hardware"]["memory_gb"] == gigabytes
    assert (recorded["als"]["max_events"], recorded["ranker"]["positives"]) == (events, positives)
    assert restore_settings(recorded, "run").as_dict() == recorded


def test_more_memory_changes_nothing_for_a_small_log():
    small, large = (best_for(400_000, f"hardware.memory_gb={n}").as_dict() for n in (1, 64))
    assert small | {"hardware": None} == large | {"hardware": None}


def test_a_memory_setting_is_checked_and_named_if_it_is_idle(caplog):
    with pytest.raises(InputError, match=r"--set: hardware\.memory_gb"):
        best_for(1000, "hardware.memory_gb=lots")
    read_settings(None, ["hardware.memory_gb=8"])
    assert "does nothing without --effort best" in caplog.text


def test_a_run_from_before_the_memory_setting_keeps_its_own_sizes():
    assert restore_settings({"als": {"max_events": 24}}, "run").of("als").max_events == 24


@pytest.mark.parametrize("edit", ["sources+=user-knn", "sources-=als", "pool.views-=all"])
def test_an_edited_list_is_written_as_an_edit(edit, tmp_path):
    settings, file = read_settings(None, [edit]), tmp_path / "out.toml"
    write_settings(changes_from_defaults(settings), file)
    assert read_settings(file, []).as_dict() == settings.as_dict()


def test_a_run_from_before_the_trial_is_restored_without_one():
    assert restore_settings({"sources": ["als"]}, "run").trial.least_gain == 0


def test_a_ranker_that_is_given_a_weight_joins_the_rankers_unless_they_are_listed():
    weights = {"blend": {"weights": {"ranker": 1, "lambdarank": 1}}}
    assert parse_settings(weights).rankers == ["binary", "listnet", "lambdarank"]
    assert parse_settings(weights, effort="quick").rankers == ["binary", "lambdarank"]
    with pytest.raises(InputError, match="unknown name 'lambdarank'"):
        parse_settings(weights | {"rankers": ["binary"]})
    with pytest.raises(InputError, match="unknown name 'lambdarank'"):
        parse_settings(weights | {"rankers-": ["lambdarank"]})
