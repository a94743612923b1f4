from dataclasses import replace

import numpy as np
import pytest

from shortlist.competition.clocks import Window
from shortlist.competition.holdouts.time_windows import cut_window
from shortlist.competition.labels import labelled_fold
from shortlist.competition.task import Task
from tests.models.histories import entities, history_of

# The window to predict is [100, 110).
PURCHASES = [(0, 0, 85), (1, 0, 89.99), (0, 0, 90), (1, 1, 95), (1, 1, 96), (2, 2, 99.9)]


def history(purchases=PURCHASES, **more):
    return history_of(purchases, entities(4), entities(3), **more)


def last_window(history):
    return cut_window(history, Window(90, 100), inner=False)


def starts(days):
    """Of the inner windows, for as long as they can be cut."""
    known, found = history([(0, 0, day) for day in days]), []
    while fold := cut_window(known, known.window.earlier(10), inner=True):
        known = fold.history
        found.append(known.window.start)
    return found


def test_an_event_on_the_cut_is_hidden_and_not_history():
    fold = last_window(history())
    assert fold.history.window == Window(90, 100)
    assert fold.history.events.time.tolist() == [85, 89.99]
    assert fold.hidden.time.tolist() == [90, 95, 96, 99.9]


def test_a_rewound_history_forgets_what_the_later_one_worked_out():
    later = history()
    assert (later.sold.tolist(), later.bought.nnz) == ([True, True, True], 4)
    earlier = last_window(later).history
    assert (earlier.sold.tolist(), earlier.bought.nnz) == ([True, False, False], 2)


@pytest.mark.parametrize(
    ("repeats", "labels"),
    [(False, {1: [0, 1, 0], 2: [0, 0, 1]}), (True, {0: [1, 0, 0], 1: [0, 1, 0], 2: [0, 0, 1]})],
)
def test_buying_an_owned_item_is_a_label_only_where_items_repeat(repeats, labels):
    fold, task = last_window(history()), Task(2, repeats)
    found = labelled_fold(fold, task).for_training()
    assert dict(zip(found.requests.users, found.labels.toarray().tolist(), strict=True)) == labels


def test_inner_windows_run_back_from_the_cut_end_to_end():
    assert starts(range(60, 100)) == [90, 80, 70]


def test_an_inner_window_needs_half_a_window_of_history():
    assert starts(range(75, 100)) == [90, 80]
    assert starts(range(76, 100)) == [90]
    assert starts(range(86, 100)) == starts([]) == []


def test_a_window_without_purchases_does_not_end_the_chain():
    assert starts([60, 75, 95]) == [90, 80, 70]


def test_an_item_is_available_once_sold_or_listed_and_created_before_the_windows_end():
    items = entities(5, created=np.array([200, 109.9, 110, np.nan, np.nan]))
    items = replace(items, listed=np.array([False, True, True, True, False]))
    available = history_of([(0, 0, 50)], entities(1), items).available
    assert available.tolist() == [True, True, False, True, False]


def test_recency_halves_with_each_half_life():
    assert history([(0, 0, 60), (0, 0, 80)]).recency(2).tolist() == [0.25, 0.5]


def test_a_span_shorter_than_a_day_holds_the_last_days_purchases():
    assert len(history([(0, 0, day) for day in range(100)]).latest(0.01)) == 1
