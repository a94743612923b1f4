"""Adjustments that make any holdout's cut more like the test."""

from dataclasses import replace

import numpy as np

from shortlist.competition.arrays import occurring
from shortlist.competition.clocks import Steps, Window
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.profile import TestProfile
from shortlist.competition.reading.ids import among
from shortlist.competition.table import NEGATIVES, concat, in_order

# A fold that has this many new users of its own needs no more.
ENOUGH_NEW_USERS = 50
# No more users than this, or than this share of a fold's, lose their history to stand in for them.
MOST_COLD_STARTED, LARGEST_SHARE = 3000, 0.25
# The items' table is taken to list future items if it has this many unsold ones for each item that
# sells only in the hidden events.
COMING_ITEMS = 0.25


def with_its_own_window(cut: Cut) -> Cut:
    """For a cut that left the calendar as it was: the window starts where the known events end."""
    history, hidden = cut.history, cut.hidden
    if not (history.has_calendar and len(hidden)):
        return cut
    start = float(np.floor(history.events.time.max(initial=hidden.time.min())))
    return replace(cut, history=replace(history, clock=Window(start, start + history.window.days)))


def with_cold_start(cut: Cut, test: TestProfile, number: int) -> Cut:
    """Simulate the test's share of new users, by removing the history of some known ones."""
    history, hidden, share = cut.history, cut.hidden, min(test.new_users, LARGEST_SHARE)
    users = np.unique(hidden.user)
    seen = history.seen[cut.history.known_users(users)]
    if (~seen).sum() >= min(ENOUGH_NEW_USERS, share * len(users) / 2):
        return cut
    draws = uniform(-2 - number, id_hashes(cut.user_ids[users[seen]]))
    count = min(round(share * len(users)), MOST_COLD_STARTED)
    chosen = occurring(users[seen][np.argsort(draws)[:count]], len(cut.user_ids))
    of_chosen = chosen[history.events.user]
    if isinstance(history.clock, Steps):
        # What a new user does next is what a known one did first.
        events, steps_ago = history.events, history.sequences.by_event()
        own = of_chosen & history.of_kinds(events, test.roles.labels)
        first = np.full(len(cut.user_ids), -1)
        np.maximum.at(first, events.user[own], steps_ago[own])
        earliest = events.take(own & (steps_ago == first[events.user]))
        hidden = in_order(concat([hidden.take(first[hidden.user] < 0), earliest]))
    if negatives := history.negatives:
        history = history.with_table(NEGATIVES, negatives.take(~chosen[negatives.user]))
    history = replace(history, events=history.events.take(~of_chosen))
    made = int(chosen.sum())
    return replace(cut, history=history, hidden=hidden, cold_started=made).without_hidden_ids()


def without_leaky_tables(cut: Cut, parent: History, test: TestProfile) -> Cut:
    """Unlist the items and users whose mere presence in a table would leak the hidden events.

    A table that was made from the log lists no item that has yet to sell. In a fold it would, and
    every such item would be a hidden one.
    """
    history = cut.history
    items, users = history.items, history.users
    sold_later = occurring(parent.events.item, len(parent.items))
    unsold = items.listed & ~occurring(history.events.item, len(items))
    only_hidden = unsold & among(items.ids, parent.items.ids[sold_later])
    coming = parent.items.listed & ~sold_later
    given = test.candidates is not None or test.allowed is not None
    # Where text finds the items, the test's may all be new, and a small test has few of them.
    fewest = 1 if history.has_queries and items.text else COMING_ITEMS * only_hidden.sum()
    if not given and coming.sum() < fewest and only_hidden.any():
        items = replace(items, listed=items.listed & ~only_hidden)
    if not test.lists_new_users and (users.listed & ~history.seen).any():
        users = replace(users, listed=users.listed & history.seen)
    if items is history.items and users is history.users:
        return cut
    return replace(cut, history=replace(history, items=items, users=users)).without_hidden_ids()
