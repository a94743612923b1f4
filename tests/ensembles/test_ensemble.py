import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.simulators.otto import write_otto
from shortlist.competition.load import load_competition
from shortlist.execution.cache import Cache
from shortlist.pipeline.fit import fit
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings


def test_a_sessions_targets_are_ranked_together_as_each_is_alone(tmp_path):
    write_otto(tmp_path, sessions=600, items=80, events=8000)
    competition = load_competition(tmp_path)
    (track,) = competition.tracks.values()
    recipe = Recipe(parse_settings({"ranker.min_leaf": 5}, competition=competition, effort="quick"))
    test = competition.folds(track).to_predict(None)
    job = Job(competition, recipe, Cache(tmp_path / "cache"))
    ensemble = fit(job, test, "seen", [track]).recommender
    assert ensemble.importance()["coming_target"] > 0

    requests = test.requests
    requests = requests.take(np.random.default_rng(0).permutation(len(requests)))
    together = ensemble.rank(requests)
    pairs = together.candidates.pairs
    for target in range(3):
        rows = np.flatnonzero(requests.target == target)
        alone, own = ensemble.rank(requests.take(rows)), np.isin(pairs.row, rows)
        assert_array_equal(pairs.item[own], alone.candidates.pairs.item)
        assert_allclose(together.scores["ranker"][own], alone.scores["ranker"])
        for source, best in alone.candidates.proposals.items():
            assert_array_equal(together.candidates.proposals[source].items[rows], best.items)
