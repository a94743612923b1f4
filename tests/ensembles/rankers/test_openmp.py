"""On macOS with PyTorch loaded, no ranker may start OpenMP's threads."""

from types import SimpleNamespace

import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from shortlist.competition import openmp
from shortlist.ensembles.rankers import boosted
from shortlist.ensembles.rankers.binary import Binary
from tests.ensembles.rankers.test_contract import planted
from tests.ensembles.rankers.test_estimator import fitted

SYSTEMS = [("darwin", ["torch"], 1), ("darwin", [], 2), ("linux", ["torch"], 2)]


@pytest.fixture(params=SYSTEMS, ids=str)
def threads(request, monkeypatch):
    """How many are to be used on a simulated system, when two are asked for."""
    platform, modules, expected = request.param
    monkeypatch.setattr(openmp, "sys", SimpleNamespace(platform=platform, modules=modules))
    return expected


def test_the_built_in_trees_use_only_safe_threads(threads, monkeypatch):
    monkeypatch.setattr(boosted, "ROWS_PER_THREAD", 1)
    assert Binary(k=5, threads=2).fit(planted()).stages[0].booster.params["num_threads"] == threads


@pytest.mark.parametrize("key", ["n_jobs", "num_threads"])
def test_a_lightgbm_model_of_the_users_uses_only_safe_threads(threads, key):
    ranker = fitted(LGBMClassifier(n_estimators=2, **{key: 2}), planted())
    assert ranker.model.booster_.params["num_threads"] == threads


def test_a_model_with_no_parameter_for_threads_uses_only_safe_ones(threads):
    seen = set()

    class Watched(Ridge):
        def predict(self, table):
            seen.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "openmp")
            return super().predict(table)

    with threadpool_limits(2, "openmp"):
        fitted(Watched(), planted()).predict(planted().matrix)
    assert seen == {threads}
