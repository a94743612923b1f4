"""What every ranker promises."""

import pickle
import sys
import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, logit

from shortlist.competition.errors import InputError
from shortlist.competition.requests import Requests
from shortlist.ensembles.ensemble import Ensemble
from shortlist.ensembles.examples import Examples, Sampler
from shortlist.ensembles.pool import Pool, PoolSettings
from shortlist.ensembles.rankers.estimator import Estimator
from shortlist.ensembles.rankers.ranker import RankerSettings, Size
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.features.feature import Feature, as_matrix
from shortlist.pipeline.settings_layers import parse_settings, restore_settings
from tests.models.histories import entities, history_of

USERS, ITEMS = 6000, 40
DEMAND = np.geomspace(0.06, 0.004, ITEMS)
LIKES = np.random.default_rng(2).random((USERS, ITEMS)) < 0.2
CHANCE = DEMAND * np.where(LIKES, 3, 0.5)
SETTINGS = RankerSettings(trees=30, leaves=4, learning_rate=0.3, feature_fraction=1, patience=1)


def rankers(*names):
    absent = pytest.mark.skipif(not find_spec("catboost"), reason="needs the catboost extra")
    params = [pytest.param(RANKERS[n], id=n, marks=[absent] * (n == "catboost")) for n in names]
    return pytest.mark.parametrize("kind", params)


every_ranker = rankers(*RANKERS)
those_with_trees = rankers("binary", "lambdarank", "catboost")
those_with_odds = rankers(*(name for name, kind in RANKERS.items() if kind.gives_odds))


def table(columns, labels, query):
    labels = np.asarray(labels, float)
    matrix = as_matrix(columns, len(labels))
    return Examples([*columns], matrix, labels, np.zeros(len(labels)), np.asarray(query), 0.0)


def planted(seed=0):
    """300 requests of 10 rows. The true row is the one with the most `signal`."""
    signal, noise = np.random.default_rng(seed).random((2, 300, 10))
    labels = signal == signal.max(axis=1, keepdims=True)
    columns = {"noise": noise.ravel(), "a signal: [0, 1)": signal.ravel(), "blank": np.nan}
    return table(columns, labels.ravel(), np.arange(300).repeat(10))


def fitted(kind, examples, seed=0, **settings):
    return kind(SETTINGS.model_copy(update=settings), k=5, seed=seed).fit(examples)


def hit_rate(ranker, examples):
    first = ranker.predict(examples.matrix).reshape(-1, 10).argmax(axis=1)
    return examples.labels.reshape(-1, 10)[np.arange(len(first)), first].mean()


@every_ranker
def test_it_puts_the_true_row_of_new_queries_first(kind):
    assert hit_rate(fitted(kind, planted()), planted(1)) > 0.6  # by chance, 0.1


@every_ranker
@pytest.mark.parametrize("mark", [np.nan, np.inf, -np.inf, 1e300])
def test_it_learns_from_a_value_being_unknown_or_infinite(kind, mark):
    labels = planted().labels
    values = np.where(labels > 0, mark, planted().matrix[:, 0].astype(float))
    examples = table({"value": values}, labels, planted().query)
    assert hit_rate(fitted(kind, examples), examples) > 0.95


@every_ranker
def test_one_seed_gives_the_same_scores_and_another_gives_others(kind):
    first, again, other = (
        fitted(kind, planted(), seed, feature_fraction=0.5).predict(planted().matrix).tolist()
        for seed in (0, 0, 1)
    )
    assert first == again != other


@every_ranker
def test_a_rows_score_depends_on_no_other_row_and_survives_pickling(kind):
    ranker, matrix = fitted(kind, planted()), planted(1).matrix
    scores = ranker.predict(matrix)
    assert_array_equal(ranker.predict(matrix[::-7]), scores[::-7])
    assert_array_equal(pickle.loads(pickle.dumps(ranker)).predict(matrix), scores)
    assert ranker.scores(matrix[:0], np.zeros(0)).shape == (0,)


@those_with_trees
def test_contributions_add_up_to_the_score_and_gains_name_the_signal(kind):
    ranker, matrix = fitted(kind, planted()), planted(1).matrix[:50]
    assert np.ptp(ranker.predict(matrix) - ranker.contributions(matrix).sum(axis=1)) < 1e-6
    assert ranker.names[ranker.gains().argmax()] == "a signal: [0, 1)"


@every_ranker
@pytest.mark.parametrize("values", [[1, 2], [3, 3], [np.nan, np.nan]])
def test_two_rows_are_enough_even_if_nothing_tells_them_apart(kind, values):
    examples = table({"value": np.array(values)}, [0, 1], [0, 0])
    ranker = kind(k=5).fit(examples)
    assert np.isfinite(ranker.predict(examples.matrix)).all()
    assert ranker.contributions(examples.matrix).shape == (2, 1)
    assert ranker.gains() is None if kind.name == "listnet" else np.isfinite(ranker.gains()).all()


@every_ranker
def test_one_query_may_have_any_number_of_rows(kind):
    values = np.random.default_rng(0).random(12_000)
    ranker = fitted(kind, table({"value": values}, values > 0.9, np.zeros(12_000, int)), trees=5)
    low, high = ranker.predict(np.array([[0.1], [0.99]], np.float32))
    assert low < high


@every_ranker
@pytest.mark.filterwarnings("error::UserWarning")
def test_it_writes_and_prints_nothing(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    fitted(kind, planted())
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")


@those_with_trees
@pytest.mark.parametrize("patience", [0.4, 1.8])
def test_a_number_that_is_set_is_the_number_used(kind, patience):
    ranker = fitted(kind, planted(), trees=10, min_leaf=800, patience=patience)
    if kind.name == "catboost":
        used = ranker.model.get_params()
        assert (used["iterations"], 2 ** used["depth"]) == (10, 4)
    else:
        used = ranker.stages[0].booster.params
        assert (used["num_iterations"], used["num_leaves"]) == (10, 4)
        assert used["min_data_in_leaf"] == 800
    assert used["learning_rate"] == 0.3


@pytest.mark.parametrize(("patience", "trees", "rate"), [(0.5, 5, 0.4), (2, 20, 0.1)])
def test_patience_scales_what_is_not_set(patience, trees, rate):
    settings = RankerSettings(base_trees=10, base_learning_rate=0.2, patience=patience)
    size = Size.of(settings, planted())
    assert (size.trees, size.learning_rate) == (trees, rate)


def test_a_record_of_0_2_0_keeps_the_size_that_it_ran_with():
    recorded = {"ranker": {"trees": 80, "learning_rate": 0.15, "patience": 0.5}}
    size = Size.of(restore_settings(recorded, "a run").ranker, planted())
    assert (size.trees, size.learning_rate) == (40, 0.3)


@pytest.mark.parametrize(("effort", "trees"), [("quick", 32), ("default", 80), ("best", 144)])
def test_an_effort_scales_hahows_ranker_but_not_the_users_number(effort, trees):
    preset = tomllib.loads(
        (files("shortlist.competition") / "presets/hahow.toml").read_text("utf-8")
    )
    for asked, expected in [({}, trees), ({"ranker.trees": 100}, 100)]:
        settings = parse_settings(preset["settings"] | asked, effort=effort)
        assert Size.of(settings.ranker, planted()).trees == expected


def test_a_model_gets_filled_columns_however_it_words_its_refusal():
    class Picky:
        def fit(self, table, labels):
            if table.isna().any(axis=None):
                raise ValueError("missing values")

        def predict(self, table):
            return table.iloc[:, 1].to_numpy()

    class Own(Estimator):
        name, template = "picky", Picky()

    assert hit_rate(Own(k=5).fit(planted()), planted(1)) == 1


@every_ranker
def test_categories_are_learned_whatever_their_codes_and_rare_ones_are_unknown(kind):
    def draw(seed):
        """Of 40 categories, the even ones are true far more often. The other column is noise."""
        rng = np.random.default_rng(seed)
        category, query = rng.integers(40, size=8000), np.arange(800).repeat(10)
        labels = rng.random(8000) < np.where(category % 2, 0.01, 0.4)
        return table({"id__category": np.arange(8000), "a__category": category}, labels, query)

    ranker, later = fitted(kind, draw(0), trees=2), draw(1)
    scores, odd = ranker.scores(later.matrix, np.zeros(8000)), later.matrix[:, 1] % 2 == 1
    assert scores[odd].max() < scores[~odd].min()
    assert not ranker.reasons(later.matrix[:50])[:, 0].any()


def test_a_missing_extra_is_refused_with_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "catboost", None)
    with pytest.raises(InputError, match=r"pip install .*\[catboost\]"):
        RANKERS["catboost"].require()


class Taste(Feature):
    name = "taste"

    def columns(self, pairs):
        return {"likes": LIKES[pairs.user, pairs.item].astype(float)}


class Idle(Feature):
    name = "idle"

    def columns(self, pairs):
        return {"idle": pairs.user % 2}


def purchases():
    """Among those who like it, and among the rest, each item sells just as CHANCE says."""
    sold = sum(np.cumsum(CHANCE * taste, axis=0).round() for taste in (LIKES, ~LIKES))
    return np.diff(sold, axis=0, prepend=0)


@cache
def trained(kind, negatives, hardness=0.0):
    """An ensemble of one ranker, whose candidates are all the items, and its training rows."""
    history = history_of([], entities(USERS), entities(ITEMS))
    pool = Pool(history, DEMAND, [], PoolSettings(demand_multiple=1, size=ITEMS), ITEMS)
    bought = sparse.csr_array(purchases(), dtype="f")
    sampler = Sampler(pool, logit(DEMAND), negatives, hardness, keep_misses=True, seed=0)
    sample = sampler((Requests(np.arange(USERS)), bought))
    features = [Taste().fit(history), Idle().fit(history)]
    columns = sample.columns | features[0].columns(sample.pairs) | features[1].columns(sample.pairs)
    examples = Examples.of([replace(sample, columns=columns)])
    assert examples.positives == bought.sum()
    return Ensemble(pool, features, {"ranker": fitted(kind, examples)}), examples


@those_with_odds
@pytest.mark.parametrize(("negatives", "hardness"), [(2, 0), (10, 0), (2, 1)])
def test_probabilities_are_calibrated_however_negatives_are_dropped(kind, negatives, hardness):
    ensemble, examples = trained(kind, negatives, hardness)
    assert len(examples) / examples.positives == pytest.approx(negatives + 1, rel=0.1)
    found = ensemble.rank(Requests(np.arange(USERS))).probabilities.reshape(USERS, ITEMS)
    for taste in LIKES, ~LIKES:
        for place in np.arange(ITEMS) < 10, np.arange(ITEMS) >= 10:
            part = taste & place
            assert found[part].mean() == pytest.approx(CHANCE[part].mean(), rel=0.1)


@every_ranker
def test_features_are_matched_by_name(kind):
    ensemble, requests = trained(kind, 2)[0], Requests(np.arange(9))
    reordered = replace(ensemble, features=ensemble.features[::-1])
    assert_array_equal(*(one.rank(requests).scores["ranker"] for one in (ensemble, reordered)))


@those_with_trees
def test_the_importance_names_the_feature_that_matters(kind):
    ensemble = trained(kind, 2)[0]
    assert max(ensemble.importance(), key=ensemble.importance().get) == "likes"


@those_with_odds
def test_the_forecast_moves_the_odds_and_leaves_the_lift(kind):
    ensemble, examples = trained(kind, 2)
    ranker, matrix = ensemble.rankers["ranker"], examples.matrix[:ITEMS]
    before, after = (expit(ranker.scores(matrix, logit(DEMAND) + n)) for n in (0, 1))
    assert_allclose(logit(after) - logit(before), np.ones(ITEMS))
