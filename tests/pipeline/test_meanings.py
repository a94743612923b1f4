import json
from types import SimpleNamespace

import pytest

from benchmarks.simulators.h_and_m import write_shop
from benchmarks.simulators.instacart import write_instacart
from benchmarks.simulators.otto import write_otto
from benchmarks.simulators.plain import write_last, write_random, write_sessions
from shortlist.competition.load import load_competition
from shortlist.competition.simulated.hahow import write_demo
from shortlist.competition.spec import AUDIENCES
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.meanings import ONLY_IN_TRAINING, meanings_of
from shortlist.execution.cache import Cache
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_features, fit_pool
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.logs import draw_log, write_log
from tests.tiers import slow_but


def write_rated(folder):
    write_log(folder, draw_log().assign(stars=lambda log: log.index % 5 + 1))
    file = folder / "competition.toml"
    file.write_text(file.read_text().replace("[events]", '[events]\nrating = "stars"'))


KINDS = {
    "hahow": lambda folder: write_demo(folder, users=1000, courses=50),
    "h-and-m": lambda folder: write_shop(folder, users=200, items=100, events=5000, days=60),
    "instacart": lambda f: write_instacart(f, users=60, items=80, lines=4000, test_orders=20),
    "otto": lambda folder: write_otto(folder, sessions=300, items=80, events=3000),
    "last": lambda folder: write_last(folder, events=2000),
    "random": lambda folder: write_random(folder, events=2000),
    "sessions": lambda folder: write_sessions(folder, events=2000),
    "rated": write_rated,
}


@pytest.mark.parametrize("kind", slow_but(KINDS, "rated"))
def test_every_built_in_column_has_a_line(kind, tmp_path):
    KINDS[kind](tmp_path / "data")
    competition = load_competition(tmp_path / "data")
    sources = [name for name, source in GENERATORS.items() if not source.neural_modules]
    settings = parse_settings({"sources": sources}, competition=competition)
    job = Job(competition, Recipe(settings), Cache(tmp_path / "cache"))
    track = next(iter(competition.tracks.values()))
    test = competition.folds(track).to_predict(None)
    requests = test.requests
    for audience in AUDIENCES:
        pool = fit_pool(job, test.history, test.task, audience)
        ensemble = Ensemble(pool, fit_features(job, test.history, audience), {})
        lines = meanings_of(ensemble, requests)
        assert list(lines) == list(ensemble.table(pool.gather(requests)))
        assert [name for name, line in lines.items() if not line or "docstring" in line] == []
        ranked = Ensemble(pool, [], {"ranker": SimpleNamespace(names=["demand", "a_equals_b"])})
        lines = meanings_of(ranked, requests)
        assert [name for name in lines if lines[name] == ONLY_IN_TRAINING] == ["a_equals_b"]


@pytest.mark.slow
def test_explain_and_the_report_say_what_their_features_are(shop, track, cli, tmp_path):
    options = "--effort", "quick", "--set", "features=repeats", "--set", "sources=[]"
    track(shop, *options, out=tmp_path)
    found = json.loads(cli("explain", "u001", "--out", tmp_path, "--json").out)
    reasons = {name for item in found["suggestions"] for name in item["reasons"]}
    assert reasons
    assert found["meanings"].keys() == reasons
    text = cli("explain", "u001", "--out", tmp_path).out
    assert all(line in text for line in found["meanings"].values())
    assert cli("report", "--out", tmp_path).status == 0
    assert "who are expected to take the item" in (tmp_path / "report.html").read_text()
