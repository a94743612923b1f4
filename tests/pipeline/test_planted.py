"""Each kind of competition needs only a short competition file, and its planted rule is found."""

import pandas as pd
import pytest

import shortlist
from tests.contests import CONTESTS, items
from tests.tiers import slow_but

QUICK = "amexpert", "expedia", "best_buy", "event_recommendation", "zimnat", "dressipi"


@pytest.mark.parametrize("name", slow_but(CONTESTS, *QUICK))
def test_the_planted_answer_is_found_and_validation_says_so(name, played):
    contest, run = played(name)
    assert contest.share_right(run.submission()) > 0.9
    record = run.track("main")
    found, popular = record.score.value, record.scores["popularity"].value
    if name == "zimnat":
        assert found < 0.1 < 0.2 < popular
    else:
        assert found > 0.9 > 0.75 > popular
    assert not [caveat for caveat in record.caveats if "leaves out" in caveat]
    header = pd.read_csv(run.submission(), nrows=0).columns
    assert header.equals(contest.tables["sample.csv"].columns)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["amexpert", "best_buy", "mind", "zimnat", "booking"])
def test_the_default_recipe_finds_it_too(name, tmp_path):
    contest = CONTESTS[name]()
    run = shortlist.run(contest.load(), out=tmp_path, settings={"ranker.windows": 1})
    assert contest.share_right(run.submission()) > 0.9


def test_every_list_keeps_to_the_one_list_of_allowed_items(played):
    _, run = played("dressipi")
    for split in ("test", "validation"):
        assert {*run.predictions(split=split).item} == {*("bought_" + items(range(1, 12)))}


@pytest.mark.slow
def test_only_the_items_on_sale_in_the_window_are_listed(played):
    _, run = played("coupons")
    assert {*run.predictions().item} == {f"c{number}" for number in range(36, 42)}
    assert {*run.predictions(split="validation").item} == {f"c{n}" for n in range(30, 36)}


def test_a_shown_list_comes_back_with_its_own_items(played):
    contest, run = played("event_recommendation")
    shown, listed = contest.tables["test.csv"], run.predictions()
    assert {*zip(listed["list"], listed.item, strict=True)} == {
        *zip(shown["list"], shown.item, strict=True)
    }
