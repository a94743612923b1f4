"""The blend's weights on small data, where copies of the rankers score half of the users."""

import numpy as np
import pandas as pd
import pytest

import shortlist
from shortlist.ensembles.examples import Examples
from shortlist.ensembles.rankers.ranker import Ranker
from shortlist.execution.cache import Cache
from shortlist.pipeline.fit import training_folds
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings_layers import parse_settings
from shortlist.pipeline.training import Training
from shortlist.pipeline.weights import out_of_fold
from tests.contests import ROWS, SHOWN, Contest, rules, shown_lists, with_a_test


class Honest(Ranker):
    """Reads `hint`, which is higher for the taken item on average."""

    name = "honest"

    def learn(self, examples):
        pass

    def predict(self, matrix):
        return matrix[:, self.names.index("shown_hint")]


class Memoriser(Ranker):
    """Right about the rows that it was trained on, and noise on all others."""

    name = "memoriser"

    def learn(self, examples: Examples):
        self.column = examples.names.index("shown_noise")
        self.taken = examples.matrix[examples.labels > 0, self.column]

    def predict(self, matrix):
        noise = matrix[:, self.column]
        return noise + 100 * np.isin(noise, self.taken)


def impressions(seed):
    rng, table = np.random.default_rng(seed), shown_lists().drop(columns="invited")
    noise, error = rng.normal(size=(2, len(table)))
    table = table.assign(hint=2 * table.taken + error, noise=noise)
    text = rules(f"{SHOWN}; numbers = ['hint', 'noise']", f"{ROWS}; id = 'list'")
    return Contest(text, *with_a_test(table)).load()


@pytest.mark.parametrize("seed", range(2))
def test_the_better_ranker_is_found_and_one_that_memorises_noise_is_dropped(seed, tmp_path):
    options = {"rankers": [Memoriser, Honest], "effort": "quick", "validate_only": True}
    run = shortlist.run(impressions(seed), out=tmp_path, seed=seed, **options)
    (weights,) = run.record.tracks["main"].weights.values()
    assert {name: weight for name, weight in weights.items() if weight} == {"honest": 1}


def training_of(folder, settings):
    competition = impressions(0)
    job = Job(competition, Recipe(parse_settings(settings, effort="quick")), Cache(folder))
    track = competition.track("main")
    predicted = competition.folds(track).to_predict(0)
    return Training(job, predicted, "unseen", training_folds(job, track, predicted, "unseen"))


@pytest.mark.parametrize("most", [70, 10_000])
def test_no_request_is_scored_by_rankers_that_were_trained_on_it(most, tmp_path):
    training = training_of(tmp_path, {})
    sampled = [rows.sampled for _, rows in training.folds]
    ids = pd.Index(np.concatenate([fold.ids for fold in sampled]))
    holdout, examples = training.job.competition.holdout(), training.examples
    parts = out_of_fold(holdout, sampled, examples, lambda rows: {*ids[rows.query]}, most)
    scored = [request for fold, _ in parts for request in fold.ids]
    assert len(scored) == len({*scored}) == min(most, len(ids))
    for fold, trained_on in parts:
        assert len(trained_on) >= len(ids) // 2
        assert trained_on.isdisjoint(fold.ids)


@pytest.mark.parametrize(
    ("settings", "small"),
    [({}, True), ({"blend.users": 8}, False), ({"ranker.positives": 100}, False)],
    ids=["small", "enough requests to hold out", "enough positives"],
)
def test_only_data_short_of_both_requests_and_positives_is_small(settings, small, tmp_path):
    assert training_of(tmp_path, settings).small == small
