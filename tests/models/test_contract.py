"""What every generator promises."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shortlist.competition.arrays import NO_ITEM
from shortlist.competition.clocks import NoOrder, Steps
from shortlist.competition.entities import Entities
from shortlist.competition.errors import InputError
from shortlist.competition.history import Roles
from shortlist.competition.text import text_index
from shortlist.features.store import Store
from shortlist.models.registry import GENERATORS
from tests.models.histories import (
    FUTURE,
    NEWCOMER,
    STRANGER,
    UNSOLD,
    answer,
    market,
    propose,
    shop,
    table,
    with_bios,
    with_context,
    with_events,
    with_timed_steps,
    with_wishes_and_friends,
)

EVERYONE = np.arange(STRANGER + 1)
NEXT_ONLY = ("recent-covisit",)  # which propose only what came right after the user's items
SCORE_UNSOLD = (
    *("popularity", "attributes", "word2vec", "keybert", "two-tower", "transformer", "context"),
    *("text-match", "text-knn", "encoder", "side-rows"),
)
shared_market = cache(market)


@pytest.fixture
def repeats(name):
    return "repeats" in GENERATORS[name].needs


@pytest.fixture
def history(repeats):
    return shared_market(repeats)


@pytest.fixture(scope="module")
def fit_once(fit):
    return cache(lambda name, repeats: fit(name, shared_market(repeats)))


@pytest.fixture
def generator(fit_once, name, repeats):
    return fit_once(name, repeats)


def capped_generators():
    return [
        pytest.param(name, marks=[pytest.mark.neural] if generator.neural_modules else [])
        for name, generator in GENERATORS.items()
        if "max_items" in generator.Settings.model_fields
    ]


def listed(row):
    return row[row != NO_ITEM].tolist()


def test_proposals_are_the_best_scored_items_not_yet_owned(generator, history):
    scores = table(generator)
    if not history.repeats:
        scores[history.bought.nonzero()] = np.nan
    proposals = propose(generator, EVERYONE, 5)
    assert (proposals[:NEWCOMER, 0] != NO_ITEM).all()
    assert not np.isinf(scores).any()
    for row, proposed in zip(scores, proposals, strict=True):
        best = sorted(row[~np.isnan(row)], reverse=True)[:5]
        items = listed(proposed)
        assert row[items].tolist() == best
        assert len(set(items)) == len(items)
        assert (proposed[len(items) :] == NO_ITEM).all()


def test_an_item_created_after_the_window_is_never_scored(generator):
    assert np.isnan(table(generator)[:, FUTURE]).all()


def test_it_serves_new_users_exactly_if_it_says_so(generator):
    assert bool(listed(propose(generator, np.array([NEWCOMER]), 5))) == generator.serves_new_users


def test_only_the_models_that_need_no_sales_score_unsold_items(generator, name):
    assert np.isfinite(table(generator)[:, UNSOLD]).any() == (name in SCORE_UNSOLD)


def test_a_user_of_whom_nothing_is_known_gets_a_list_only_from_models_with_a_prior(generator):
    served = bool(listed(propose(generator, np.array([STRANGER]), 5)))
    assert served == (
        generator.name in ("popularity", "trending", "two-tower") or "context" in generator.needs
    )


def test_without_tables_it_names_what_it_lacks_or_works(fit, name):
    full = shared_market(False)
    bare = replace(
        full,
        users=Entities.bare(full.users.ids),
        items=Entities.bare(full.items.ids),
        roles=Roles(),
        clock=NoOrder(),
    )
    rich = with_bios(with_wishes_and_friends(with_context(shared_market(True))))
    assert GENERATORS[name].lacks(with_timed_steps(rich)) is None
    assert bool(GENERATORS[name].lacks(bare)) == bool(GENERATORS[name].needs)
    if not GENERATORS[name].needs:
        assert listed(propose(fit(name, bare), np.array([0]), 5))


def test_an_empty_history_gives_lists_only_from_what_needs_no_sales(fit, name, history):
    generator = fit(name, replace(history, events=history.events.take(slice(0))))
    from_tables = name in SCORE_UNSOLD and generator.serves_new_users and name != "text-knn"
    assert bool(listed(propose(generator, EVERYONE, 5))) == from_tables


def test_an_empty_block_gives_empty_results(generator):
    nobody = np.zeros(0, np.int32)
    assert propose(generator, nobody, 5).shape == (0, 5)
    assert answer(generator, nobody).at(nobody, nobody).shape == (0,)


def test_three_items_give_at_most_three_ids_for_fifty_slots(fit, name, repeats):
    purchases = [(0, 0, 90), (1, 0, 91), (1, 1, 92), (1, 2, 93), (2, 1, 94)]
    proposed = propose(fit(name, shop(purchases, 3, 3, repeats)), np.array([0]), 50)
    assert proposed.shape == (1, 50)
    assert sorted(listed(proposed)) == ([0] if repeats else [1] if name in NEXT_ONLY else [1, 2])


def test_owned_items_leave_no_filler_even_for_a_user_who_owns_all(fit, name):
    purchases = [(0, 0, 90), (0, 1, 90), *((1, item, 95) for item in range(5)), (2, 4, 96)]
    some, all_five = propose(fit(name, shop(purchases, 3, 5)), np.array([0, 1]), 5)
    assert sorted(listed(some)) == (
        [] if name == "repurchase" else [2] if name in NEXT_ONLY else [2, 3, 4]
    )
    assert listed(all_five) == []


def test_tied_items_come_in_the_order_of_their_ids(fit, name):
    purchases = [(user, item, 95) for user in range(4) for item in range(6)]
    generator = fit(name, shop(purchases, 4, 6, repeats=True))
    scores = table(generator, [0])[0]
    scored = np.flatnonzero(~np.isnan(scores)) if name in NEXT_ONLY else range(6)
    expected = sorted(scored, key=lambda item: (-scores[item], item))
    assert listed(propose(generator, np.array([0]), 6)) == expected


@pytest.mark.slow
def test_scores_do_not_depend_on_the_block(generator):
    together = table(generator)
    with ThreadPoolExecutor(2) as pool:
        alone = np.vstack(list(pool.map(lambda user: table(generator, [user]), EVERYONE)))
    assert_array_equal(alone, together)
    backwards = propose(generator, EVERYONE[::-1], 5)
    assert_array_equal(backwards[::-1], propose(generator, EVERYONE, 5))


def test_a_second_fit_gives_the_same_scores(fit, name, history, generator):
    assert_array_equal(table(fit(name, history, store=Store())), table(generator))


def test_users_with_no_events_change_nobody_elses_scores(fit, name, history, generator):
    ids = history.users.ids.append(text_index(["000", "0040a", "9"])).sort_values()
    rows = ids.get_indexer(history.users.ids).astype(np.int32)
    events = replace(history.events, user=rows[history.events.user])
    wider = replace(history, users=history.users.reindex(ids), events=events)
    assert_array_equal(table(fit(name, wider), rows), table(generator))


def test_fitting_and_scoring_leave_the_history_as_it_was(generator, history):
    table(generator)
    fresh = market(history.repeats)
    assert history.fingerprint == fresh.fingerprint
    assert_array_equal(history.bought.toarray(), fresh.bought.toarray())


def test_it_survives_pickling_without_its_training_library(generator):
    pickled = pickle.dumps(generator)
    assert_array_equal(table(pickle.loads(pickled)), table(generator))
    assert not any(library in pickled for library in (b"torch", b"gensim"))


@pytest.mark.parametrize("name", capped_generators())
def test_it_proposes_no_more_items_than_its_cap(fit, name, history):
    cap = 15 if name == "classifier" else 7
    proposed = propose(fit(name, history, max_items=cap), EVERYONE, 30)
    assert 0 < len(set(listed(proposed))) <= cap


def test_the_classifier_stays_out_if_its_cap_leaves_out_most_choices(fit):
    assert listed(propose(fit("classifier", shared_market(False), max_items=7), EVERYONE, 5)) == []


@pytest.mark.parametrize("name", [name for name, g in GENERATORS.items() if "context" in g.needs])
def test_one_that_reads_the_context_answers_what_is_asked(generator):
    assert (propose(generator, EVERYONE, 2) % 3 == EVERYONE[:, None] % 3).all()


@pytest.mark.parametrize("name", ["als", "bpr", "word2vec", "svd", "item2vec"])
def test_a_vector_model_scores_the_items_beyond_its_cap_as_if_it_had_none(fit, name, history):
    assert_array_equal(table(fit(name, history, max_items=7)), table(fit(name, history)))


@pytest.mark.slow
def test_without_an_order_the_times_of_events_change_no_score(fit, name, history):
    unordered = replace(history, clock=NoOrder())
    if "steps" in GENERATORS[name].needs:
        assert GENERATORS[name].lacks(unordered)  # so no run fits it
        return
    stretched = with_events(unordered, time=history.events.time**2)
    assert_array_equal(table(fit(name, stretched)), table(fit(name, unordered)))


@pytest.mark.slow
def test_a_private_opening_describes_its_own_session_and_no_other(fit, name, history):
    def opened_with(*items):
        known = history.events
        return with_events(
            replace(history, clock=Steps(), prefix_events=len(items)),
            user=np.append(known.user, [NEWCOMER] * len(items)),
            item=np.append(known.item, items),
            time=np.append(known.time, 100.0 + np.arange(len(items))),
        )

    one, other = (table(fit(name, opened_with(*items))) for items in [(0, 3), (1, 4, UNSOLD[0])])
    assert_array_equal(one[:NEWCOMER], other[:NEWCOMER])
    ignores_events = name in ("popularity", "naive-bayes", "context", "side-rows", "friends")
    ignores_events |= "queries" in GENERATORS[name].needs
    assert np.array_equal(one[NEWCOMER], other[NEWCOMER], equal_nan=True) == ignores_events


@pytest.mark.slow
def test_the_registry_imports_no_training_library():
    code = "import sys, shortlist.models.registry\n"
    code += "print(*{'torch', 'gensim'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("name", "module"), [("keybert", "keybert"), ("two-tower", "torch"), ("transformer", "torch")]
)
def test_a_missing_extra_is_refused_with_the_install_command(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r'pip install "\.\[neural\]"'):
        GENERATORS[name].require(GENERATORS[name].Settings())
