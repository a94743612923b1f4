import json

import numpy as np
import pytest

import shortlist
from shortlist.competition.lists import IdLists
from shortlist.competition.text import text_index
from shortlist.outputs.fusion import overlap


def test_the_overlap_is_that_of_brute_force():
    rng = np.random.default_rng(0)
    a, b = (np.array([rng.permutation(9)[:n] for _ in range(40)]) for n in (4, 3))
    a[::3, 2:] = -1
    values = [
        {(row, item): 4 / (4 + at) for (row, at), item in np.ndenumerate(top) if item >= 0}
        for top in (a, b)
    ]
    shared = sum(min(value, values[1].get(pair, 0)) for pair, value in values[0].items())
    a, b = (IdLists.from_top(text_index(range(40)), top, text_index(range(9))) for top in (a, b))
    assert overlap(a, b) == pytest.approx(shared / max(sum(side.values()) for side in values))


def test_submissions_are_compared_with_the_top_places_counting_most(shop, cli):
    # The places are worth 1, 4/5 and 2/3.
    runs = [shop.run(test=test).id for test in ("c d e", "c d new", "e d c")]
    found = json.loads(cli("alike", *runs, "--json").out)["next"]
    whole = 1 + 4 / 5 + 2 / 3
    expected = [1, (1 + 4 / 5) / whole, (2 / 3 + 4 / 5 + 2 / 3) / whole]
    assert (found["split"], [*found["alike"][runs[0]].values()]) == (
        "test",
        pytest.approx(expected),
    )
    assert "0.7500 1.00 0.73 0.86" in " ".join(cli("alike", *runs).out.split())


def test_without_a_submission_the_validation_files_are_compared(shop):
    found = shortlist.alike([shop.run("c", "c").id, shop.run("c", "d", test=None).id])
    assert (found.attrs["splits"], found.iloc[0, 2]) == ({"next": "validation"}, 0.5)


def test_by_default_it_takes_one_seed_of_each_of_the_best_recipes(shop, cli):
    assert "no runs" in cli("alike").err
    shop.run(score=0.5)
    assert "two or more" in cli("alike").err
    seed, other = shop.run(score=0.6, seed=1), shop.run(score=0.7, settings={"als": {"factors": 2}})
    shop.run(score=0.7, settings={"als": {"factors": 2}})
    shop.run(score=0.9, test=None, settings={"als": {"factors": 3}})
    assert shortlist.alike().loc["next"].score.to_dict() == {other.id: 0.7, seed.id: 0.6}
