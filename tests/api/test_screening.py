import json

import numpy as np
import pandas as pd
import pytest

import shortlist
from tests.api.shops import PAIR, QUICK, VALIDATION_START
from tests.pipeline.contests import write_contest

BLIND = QUICK | {"sources": [], "features": []}


def habit(history):
    return history.groupby(PAIR).size()


def screened(shop, features, settings=BLIND):
    return shortlist.screen(shop, effort="quick", settings=settings, features=features)


def test_leaks_and_errors_are_marked_and_listed_last_and_stop_no_other_feature(shop, orders):
    class Broken(shortlist.Feature):
        name = "broken"

        def columns(self, pairs):
            return {"x": 1 // 0}

    before = orders[orders["at"] < VALIDATION_START]
    features = {
        "pairs": lambda history: orders.groupby(PAIR).size(),
        "all sales": lambda history: orders.groupby("product").size(),
        "sales before validation": lambda history: before.groupby("product").size(),
        "typo": lambda history: history.groupby("costumer").size(),
        "broken": Broken,
        "habit": habit,
    }
    found = screened(shop, features)
    assert found.index[0] == "habit"
    assert found.verdict.to_dict() == {
        "habit": "helps",
        **dict.fromkeys(["pairs", "all sales", "sales before validation"], "leak"),
        **dict.fromkeys(["typo", "broken"], "refused"),
    }
    assert (found.gain[1:] == 0).all()
    assert found.low[1:].isna().all()
    assert "KeyError" in found.note["typo"]
    assert "ZeroDivisionError" in found.note["broken"]
    assert found.gain["habit"] == screened(shop, habit).gain["habit"]


@pytest.mark.parametrize("folds", [1, 2])
def test_one_table_of_scores_from_the_inner_folds_is_suspect(shop, orders, folds):
    index = pd.MultiIndex.from_product([range(300), range(120)], names=PAIR)
    seen = orders[orders["at"] < VALIDATION_START].groupby(PAIR).size().reindex(index).notna()
    scores = seen + np.random.default_rng(0).normal(0, 0.8, len(index))
    features = {"model": lambda history: scores, "habit": habit}
    found = screened(shop, features, BLIND | {"ranker.windows": folds})
    assert found.verdict.to_dict() == {"model": "suspect", "habit": "helps"}


def test_a_copy_of_what_the_ranker_has_is_noise(shop):
    blind, informed = (screened(shop, habit, one).loc["habit"] for one in (BLIND, QUICK))
    assert (blind.verdict, informed.verdict) == ("helps", "noise")
    assert informed.gain < blind.gain / 5


def test_several_columns_are_one_entry_and_a_feature_may_see_the_candidates(shop):
    def kinds(history, candidates):
        usual = (history["product"] % 6).groupby(history.customer).agg(lambda k: k.mode()[0])
        same = candidates.customer.map(usual) == candidates["product"] % 6
        return pd.DataFrame({"same": same, "odd": (candidates["product"] % 2).astype(str)})

    found = screened(shop, [habit, kinds])
    assert found.verdict.to_dict() == {"kinds": "helps", "habit": "helps"}
    assert found.index.tolist() == ["kinds", "habit"]


def test_without_features_it_says_how_to_give_them(shop):
    with pytest.raises(shortlist.InputError, match="no feature to screen"):
        shortlist.screen(shop)


RECIPE = """
print("loading")

def habit(history):
    print("counting")
    return history.groupby(["user", "item"]).size()

def typo(history):
    return history.usr

features = [typo, habit]
"""


def test_the_command_prints_a_table_or_nothing_but_json(cli, tmp_path):
    data = write_contest(tmp_path / "data", "windows")
    (recipe := tmp_path / "ideas.py").write_text(RECIPE)
    command = "screen", "--data", data, "--recipe", recipe, "--set=sources=[]", "--set=features=[]"
    habit, typo = json.loads(cli(*command, "--json").out)
    assert (habit["name"], habit["verdict"]) == ("habit", "helps")
    assert (typo["name"], typo["gain"], typo["low"]) == ("typo", 0, None)
    table = cli(*command).out
    assert f"{habit['gain']:+.2%}" in table
    assert "typo raised AttributeError" in table
