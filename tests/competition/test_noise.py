from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.simulators.wide import LAYOUTS, write_wide
from shortlist.competition import noise
from shortlist.competition.entities import Entities
from shortlist.competition.load import load_competition
from shortlist.competition.noise import Noise
from shortlist.competition.table import Table, undated
from shortlist.competition.text import text_index
from shortlist.features.families import FAMILIES
from shortlist.features.feature import Pairs

ROWS, COLUMNS = 4000, 60


def entities(count, **numbers):
    return replace(Entities.bare(text_index([f"{n:05}" for n in range(count)])), numbers=numbers)


def random_numbers(rng, rows=ROWS, columns=COLUMNS):
    return {f"n{column}": rng.normal(size=rows) for column in range(columns)}


def noise_in_log(item, numbers, categories=None, items=None):
    log = Table(np.arange(ROWS), item, undated(ROWS), numbers, categories or {})
    return Noise.of(entities(ROWS), items or entities(item.max() + 1), log, None).events


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_columns_that_matter_are_kept_and_nearly_all_others_are_noise(layout, tmp_path):
    write_wide(tmp_path, layout, rows=4000, columns=COLUMNS)
    found = load_competition(tmp_path).holdout().history.noise
    names = found.users if layout == "users" else found.events
    assert len(names) >= COLUMNS - 12
    if layout != "lists":  # where a useful column's one weight may be near 0
        assert names.isdisjoint(["c0", "c11", "c23", "n35", "n47", "n59"])


def test_a_narrow_table_keeps_every_column():
    rng = np.random.default_rng(0)
    assert not noise_in_log(rng.integers(9, size=ROWS), random_numbers(rng, columns=noise.WIDE))


def test_faint_signals_are_kept_if_there_are_many():
    rng = np.random.default_rng(0)
    numbers = random_numbers(rng)
    item = 1 * (sum(numbers.values()) / 40 + rng.logistic(size=ROWS) / 4 > 0)
    assert not noise_in_log(item, numbers)


def test_two_columns_that_matter_only_together_are_kept_and_a_copy_of_noise_is_not():
    rng = np.random.default_rng(0)
    numbers, (origin, goal) = random_numbers(rng), rng.integers(4, size=(2, ROWS))
    item = 2 * (numbers["n0"] * numbers["n1"] > 0) + (origin == goal)
    found = noise_in_log(item, numbers | {"copy": numbers["n2"]}, {"origin": origin, "goal": goal})
    assert len(found) > COLUMNS - 4
    assert {"copy", "n2"} <= found
    assert found.isdisjoint(["n0", "n1", "origin", "goal"])


def test_a_column_is_kept_for_the_kind_of_item_where_each_item_is_too_rare_to_test():
    rng = np.random.default_rng(0)
    item, price, numbers = rng.permutation(ROWS), rng.normal(size=ROWS), random_numbers(rng)
    numbers["budget"] = price[item] + 3 * rng.normal(size=ROWS)
    assert "budget" in noise_in_log(item, numbers)
    assert "budget" not in noise_in_log(item, numbers, items=entities(ROWS, price=price))


def test_codes_sparse_numbers_and_rare_values_are_kept():
    rng = np.random.default_rng(0)
    code, flagged = rng.integers(100, size=ROWS), rng.random(ROWS) < 0.03
    item = np.where(flagged, 2, code % 2)
    numbers = random_numbers(rng) | {"code": 1.0 * code, "rare": -rng.random(ROWS) * flagged}
    found = noise_in_log(item, numbers, {"id": np.arange(ROWS)})
    assert len(found) > COLUMNS - 3
    assert found.isdisjoint(["code", "rare", "id"])


def test_a_users_repeated_purchases_are_no_evidence_for_their_columns():
    rng = np.random.default_rng(0)
    user = np.arange(400).repeat(10)
    log = Table(user, rng.integers(5, size=400)[user], undated(ROWS))
    found = Noise.of(entities(400, **random_numbers(rng, 400)), entities(5), log, None)
    assert len(found.users) > COLUMNS - 3


def test_a_candidates_number_is_kept_if_it_matters_only_within_its_list():
    rng = np.random.default_rng(0)
    request, cheap = np.arange(ROWS) // 5, np.arange(ROWS) % 5 == 0
    numbers = random_numbers(rng) | {"price": 1000 * rng.random(ROWS // 5)[request] - cheap}
    rows = Table(request, rng.integers(9, size=ROWS), undated(ROWS), numbers, request=request)
    found = Noise.of(entities(ROWS), entities(9), rows.take(cheap), rows.take(~cheap))
    assert len(found.events) > COLUMNS - 3
    assert "price" not in found.events


def test_the_z_score_is_that_of_scipys_test():
    rng = np.random.default_rng(0)
    bins = rng.integers(6, size=ROWS)
    outcome = np.where(rng.random(ROWS) < 0.02, bins, rng.integers(8, size=ROWS))
    p = stats.chi2_contingency(pd.crosstab(bins, outcome)).pvalue
    assert noise._z_score(bins, outcome, 1.0) == pytest.approx(stats.norm.isf(p), abs=0.03)


@pytest.mark.parametrize("layout", ["rows", "users"])
def test_built_in_features_skip_the_noise_which_stays_in_the_history(layout, tmp_path):
    write_wide(tmp_path, layout, rows=2000, columns=COLUMNS)
    competition = load_competition(tmp_path)
    fold = competition.folds(competition.tracks["main"]).to_predict(None)
    history, pairs = fold.history, Pairs(fold.requests, np.arange(20), np.arange(20))
    families = [kind().fit(history) for kind in FAMILIES.values() if kind.applies(history)]
    words = {word for one in families for name in one.columns(pairs) for word in name.split("_")}
    assert "n59" in words
    assert words.isdisjoint(history.noise.events | history.noise.users)
    assert len(fold.requests.numbers | history.users.numbers) == COLUMNS / 2
