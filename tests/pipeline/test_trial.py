"""The trial on an inner fold: what it drops and chooses, and what it never sees."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.api.recipes import RecipeOptions
from shortlist.competition.load import load_competition
from shortlist.ensembles.rankers import boosted
from shortlist.execution import workers
from shortlist.execution.cache import Cache
from shortlist.features.views import View
from shortlist.models.ease import Ease
from shortlist.models.popularity import Popularity
from shortlist.pipeline import settings, trial
from shortlist.pipeline.job import Job
from shortlist.pipeline.models import fit_demand
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from tests.pipeline.contests import numbered, write_contest

SMALL = {"features": [], "ranker.trees": 10, "ranker.windows": 1, "trial.least_gain": 0.05}


def chain_log(users=500, items=80, steps=6):
    """Each item is followed by the next in number, which only co-visitation can tell."""
    starts = np.random.default_rng(0).integers(items, size=users)
    rows = [
        (f"u{user:03}", f"{(start + step) % items:03}")
        for user, start in enumerate(starts)
        for step in range(steps)
    ]
    return numbered(pd.DataFrame(rows, columns=["user", "item"]).assign(day="2024-01-01"))


@pytest.fixture(autouse=True)
def small_trials(monkeypatch):
    monkeypatch.setattr(trial, "FEWEST_POSITIVES", 100)
    monkeypatch.setitem(settings.LISTS, "sources", ["covisit", "popularity"])


@pytest.fixture
def chains(tmp_path):
    return write_contest(tmp_path / "data", "last", chain_log())


def verdict(data, cache, fold=0, **values):
    competition = load_competition(data)
    recipe = Recipe(parse_settings(SMALL | values, competition=competition))
    return trial.trial_of(Job(competition, recipe, Cache(cache)), competition.track("next"), fold)


def test_a_run_drops_what_adds_nothing_and_says_so(chains, cli, tmp_path):
    options = [f"--set={key}={value}" for key, value in SMALL.items()]
    outcome = cli("track", "all", "--data", chains, "--out", tmp_path, *options)
    assert "sources-=popularity" in outcome.out
    assert "rankers-=listnet" in outcome.out
    track = shortlist.open_run(out=tmp_path).record.tracks["next"]
    assert track.scores["blend"].value > 0.95
    assert "listnet" not in track.scores
    assert track.recall.keys() == {"covisit", "demand", "pool"}


def test_a_run_counts_and_lists_the_generated_columns_that_it_drops(
    chains, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(trial, "_useless_parts", lambda *_: trial.Trial(unused=("a", "b")))
    options = [f"--set={key}={value}" for key, value in SMALL.items()]
    outcome = cli("track", "all", "--data", chains, "--out", tmp_path, "--validate-only", *options)
    assert "Generated columns dropped, which run.json lists: 2" in outcome.out
    assert shortlist.open_run(out=tmp_path).record.tracks["next"].unused == ["a", "b"]


@pytest.mark.parametrize(
    "values", [{"sources+": "popularity"}, {"popularity.recent": False}, {"trial.least_gain": 0}]
)
def test_what_is_asked_for_stays(chains, tmp_path, values):
    assert "sources" not in verdict(chains, tmp_path, **values).dropped


@pytest.mark.parametrize(
    ("reads", "kept"),
    [
        ({"scored_views": ("previous",)}, {"previous"}),
        ({"extra_scores": lambda *_: {}}, {*get_args(View)}),
    ],
)
def test_a_view_stays_if_the_users_generator_reads_it(chains, tmp_path, monkeypatch, reads, kept):
    monkeypatch.setattr(
        trial, "_useless_parts", lambda *_: trial.Trial({"pool.views": [*get_args(View)]})
    )
    competition, mine = shortlist.load(chains), type("Mine", (Popularity,), reads | {"name": "my"})
    recipe = RecipeOptions(settings=SMALL, generators=[mine]).resolve(competition)
    left = trial.recipe_after_trial(
        Job(competition, recipe, Cache(tmp_path)), competition.track("next")
    )
    assert {*left.settings.pool.views} == kept


def test_too_few_positives_drop_nothing(chains, tmp_path, monkeypatch):
    monkeypatch.setattr(trial, "FEWEST_POSITIVES", 501)
    assert verdict(chains, tmp_path, **{"trial.least_gain": 0.04}) == trial.Trial()


def test_both_passes_follow_one_trial_that_sees_no_validation_label(chains, tmp_path):
    log = chain_log()
    # Were the validation fold tried, its one best seller would be all that counts.
    log.loc[log.step == log.step.max(), "item"] = "best-seller"
    other = write_contest(tmp_path / "other", "last", log)
    expected = verdict(chains, tmp_path / "a")
    assert expected.dropped["sources"] == ["popularity"]
    for fold in 0, None:
        assert verdict(other, tmp_path / f"b{fold}", fold) == expected


def test_the_search_lowers_a_penalty_that_is_too_high_but_leaves_one_that_is_set(
    chains, tmp_path, monkeypatch
):
    class Planted(Ease):
        """Right only with a quarter of its usual penalty, and half right with half of it."""

        @classmethod
        def defaults_for(cls, shape):
            return {"regularization": 8.0}

        def scores(self, users):
            served = users % round(self.settings.regularization / 2) == 0
            scores = super().scores(users)
            return type(scores)(scores.profiles.multiply(served[:, None]).tocsr(), scores.links)

    monkeypatch.setitem(settings.GENERATORS, "ease", Planted)
    values = {"sources": ["ease"], "trial.sizes": True, "trial.least_gain": 0}
    assert verdict(chains, tmp_path / "a", **values).sizes == {"ease.regularization": 2}
    assert verdict(chains, tmp_path / "b", **values, **{"ease.regularization": 8}).sizes == {}


def test_any_number_of_cores_gives_the_same_bytes(chains, tmp_path, monkeypatch):
    monkeypatch.setattr(boosted, "ROWS_PER_THREAD", 100)
    files = []
    for cores in 1, 3:
        monkeypatch.setattr(workers, "cores", lambda cores=cores: cores)
        values = SMALL | {"rankers": "binary,listnet,lambdarank"}
        run = shortlist.run(shortlist.load(chains), settings=values, out=tmp_path / str(cores))
        files.append([(run.path / f"next.{kind}").read_bytes() for kind in ("csv", "parquet")])
    assert files[0] == files[1]


def test_a_single_column_is_kept_from_the_rankers(chains, tmp_path, caplog):
    def importance(**values):
        options = {"settings": SMALL | values, "out": tmp_path, "validate_only": True}
        return shortlist.run(shortlist.load(chains), **options).record.tracks["next"].importance

    first = next(iter(importance()))
    assert first not in importance(**{"ranker.drop_columns": [first, "covisitt"]})
    assert "the table has no column 'covisitt'" in caplog.text


def test_a_source_stays_if_the_pool_needs_it_however_little_its_columns_give(tmp_path, monkeypatch):
    data = write_contest(tmp_path / "data", "last", chain_log(items=400))
    monkeypatch.setattr(trial, "RECALL_BAR", 0.3)
    assert verdict(data, tmp_path, **{"trial.least_gain": 1}).dropped["sources"] == ["popularity"]


def test_the_users_feature_of_items_feeds_the_forecast_of_the_trials_fold(tmp_path):
    def sales(history):
        return history.groupby("item").size()

    competition = shortlist.load(write_contest(tmp_path / "data", "windows"))
    recipe = RecipeOptions(settings=SMALL, features=sales).resolve(competition)
    track, forecasts = competition.track("next"), []
    inner = next(competition.folds(track).training_folds(0))
    for tried in True, False:
        job = Job(competition, recipe, Cache(tmp_path / str(tried)))
        if tried:
            trial.trial_of(job, track)
            assert any((tmp_path / "True" / "demand").iterdir())
        forecasts.append(fit_demand(job, inner.history)["seen"].tolist())
    assert forecasts[0] == forecasts[1]
