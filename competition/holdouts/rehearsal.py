"""What makes any holdout's fold more like the test, once it has been cut."""

from dataclasses import replace

import numpy as np

from shortlist.competition.arrays import occurring
from shortlist.competition.clocks import Steps, Window
from shortlist.competition.history import History
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.fold import Fold
from shortlist.competition.indexing import TestShape, in_order, joined
from shortlist.competition.reading.ids import among

# A fold that has this many new users of its own needs no more.
ENOUGH_NEWCOMERS = 50
# No more users than this, or than this share of a fold's, lose their history to stand in for them.
MOST_NEWCOMERS, LARGEST_SHARE = 3000, 0.25
# A table is taken to list the coming items if it has this many for each that a fold hides whole.
COMING_ITEMS = 0.25


def with_its_own_window(fold: Fold) -> Fold:
    """For a cut that left the calendar as it was: the window starts where the known events end."""
    history, hidden = fold.history, fold.hidden
    if not (history.has_calendar and len(hidden)):
        return fold
    start = float(np.floor(history.events.time.max(initial=hidden.time.min())))
    return replace(fold, history=replace(history, clock=Window(start, start + history.window.days)))


def with_newcomers(fold: Fold, test: TestShape, number: int) -> Fold:
    """With about as many of its users new as in the test: some lose their history."""
    history, hidden, share = fold.history, fold.hidden, min(test.newcomers, LARGEST_SHARE)
    users = np.unique(hidden.user)
    seen = history.seen[fold.user_rows(users)]
    if (~seen).sum() >= min(ENOUGH_NEWCOMERS, share * len(users) / 2):
        return fold
    draws = uniform(-2 - number, id_hashes(fold.user_ids[users[seen]]))
    count = min(round(share * len(users)), MOST_NEWCOMERS)
    chosen = occurring(users[seen][np.argsort(draws)[:count]], len(fold.user_ids))
    theirs = chosen[history.events.user]
    if isinstance(history.clock, Steps):
        # What a new user does next is what a known one did first.
        events, steps_ago = history.events, history.sequences.by_event()
        own = theirs & history.of_kinds(events, test.kinds)
        first = np.full(len(fold.user_ids), -1)
        np.maximum.at(first, events.user[own], steps_ago[own])
        earliest = events.take(own & (steps_ago == first[events.user]))
        hidden = in_order(joined([hidden.take(first[hidden.user] < 0), earliest]))
    ignored = history.ignored and history.ignored.take(~chosen[history.ignored.user])
    history = replace(history, events=history.events.take(~theirs), ignored=ignored)
    made = int(chosen.sum())
    return replace(fold, history=history, hidden=hidden, made_newcomers=made).without_strangers()


def without_giveaways(fold: Fold, source: History, test: TestShape) -> Fold:
    """With tables that know no more of the fold's future than they do of the test's.

    A table that was made from the log lists no item that has yet to sell. In a fold it would, and
    every such item would be a hidden one.
    """
    history = fold.history
    items, users = history.items, history.users
    sold_later = occurring(source.events.item, len(source.items))
    unsold = items.listed & ~occurring(history.events.item, len(items))
    hidden_whole = unsold & among(items.ids, source.items.ids[sold_later])
    coming = source.items.listed & ~sold_later
    given = test.candidates is not None or test.allowed is not None
    if not given and coming.sum() < COMING_ITEMS * hidden_whole.sum():
        items = replace(items, listed=items.listed & ~hidden_whole)
    if not test.lists_newcomers and (users.listed & ~history.seen).any():
        users = replace(users, listed=users.listed & history.seen)
    if items is history.items and users is history.users:
        return fold
    return replace(fold, history=replace(history, items=items, users=users)).without_strangers()
