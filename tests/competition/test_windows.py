from dataclasses import replace

import numpy as np
import pytest
from shortlist.competition.windows import fold_before, last_folds

from shortlist.competition.history import Window
from tests.models.histories import entities, history_of

# The window to predict is [100, 110).
PURCHASES = [(0, 0, 85), (1, 0, 89.99), (0, 0, 90), (1, 1, 95), (1, 1, 96), (2, 2, 99.9)]


def history(purchases=PURCHASES, **more):
    return history_of(purchases, entities(4), entities(3), **more)


def starts(days, n=9, stride=None):
    folds = last_folds(history([(0, 0, day) for day in days]), n, stride)
    return [fold.history.window.start for fold in folds]


def test_an_event_on_the_cut_is_future_and_not_history():
    fold = fold_before(history(), 10)
    assert fold.history.window == Window(90, 100)
    assert fold.history.events.time.tolist() == [85, 89.99]
    assert fold.future.time.tolist() == [90, 95, 96, 99.9]


def test_a_rewound_history_forgets_what_the_later_one_worked_out():
    later = history()
    assert (later.sold.tolist(), later.bought.nnz) == ([True, True, True], 4)
    earlier = fold_before(later, 10).history
    assert (earlier.sold.tolist(), earlier.bought.nnz) == ([True, False, False], 2)


@pytest.mark.parametrize(("repeats", "again", "seen"), [(False, 0, [1]), (True, 1, [0, 1])])
def test_buying_an_owned_item_is_a_label_only_where_items_repeat(repeats, again, seen):
    fold = fold_before(history(repeats=repeats), 10)
    assert fold.labels.toarray().tolist() == [[again, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert fold.buyers("seen").tolist() == seen
    assert fold.buyers("unseen").tolist() == [2]
    assert fold.buyers().tolist() == [*seen, 2]


def test_inner_windows_run_back_from_the_cut_end_to_end_or_by_a_stride():
    assert starts(range(100), n=3) == [90, 80, 70]
    assert starts(range(100), n=3, stride=4) == [90, 86, 82]


def test_an_inner_window_needs_half_a_window_of_history():
    assert starts(range(75, 100)) == [90, 80]
    assert starts(range(76, 100)) == [90]
    assert starts(range(86, 100)) == starts([]) == []


def test_windows_without_purchases_are_left_out():
    assert starts([60, 75, 95]) == [90, 70]
    assert starts(range(80), n=2) == [70, 60]


def test_an_item_is_available_once_sold_or_listed_and_created_before_the_windows_end():
    items = entities(5, created=np.array([200, 109.9, 110, np.nan, np.nan]))
    items = replace(items, listed=np.array([False, True, True, True, False]))
    available = history_of([(0, 0, 50)], entities(1), items).available
    assert available.tolist() == [True, True, False, True, False]


def test_recency_halves_with_each_half_life():
    assert history([(0, 0, 60), (0, 0, 80)]).recency(2).tolist() == [0.25, 0.5]


def test_a_span_shorter_than_a_day_holds_the_last_days_purchases():
    assert len(history([(0, 0, day) for day in range(100)]).latest(0.01)) == 1
