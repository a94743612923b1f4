"""Make a fold's shown lists like the test's: as long, and with as many new items."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Ints, occurring
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.request_splits import request_of
from shortlist.competition.table import NEGATIVES, TEST_IMPRESSIONS, Events, concat, in_order

# Lists are filled up or thinned if they or the test's are under this share as long as the others,
SHORT = 0.8
# and this share of the training lists have the same number of true items, of negatives, or of
# negatives for each true item. If not, the test's longer lists may well have more true items too.
SAME_COUNT = 0.9
# The most negatives that are added to a fold.
MAX_ADDED = 3_000_000
# Items lose their history if the test's share of new ones exceeds the fold's by this much.
LEAST_GAP = 0.1


def with_longer_lists(cut: Cut, lengths: Ints, like_the_test: Callable[[Events], Events]) -> Cut:
    """Training lists with sampled negatives are filled up with those of the history's other lists.

    `lengths` are the test's. `like_the_test` blanks the columns that its impressions lack.
    """
    history, shown = cut.history, _asked(cut)
    assert shown.request is not None
    requests, first, own = np.unique(shown.request, return_index=True, return_counts=True)
    spare = history.negatives
    if not spare or not len(own) or own.mean() >= SHORT * lengths.mean() or not _is_sampled(cut):
        return cut
    rng = np.random.default_rng(cut.number)
    missing = (rng.choice(np.sort(lengths), len(own)) - own).clip(0, MAX_ADDED // len(own))
    # Twice as many are drawn, as some will be in their list already.
    owners = shown.take(np.repeat(first, 2 * missing))
    added = _for_requests(spare.take(rng.integers(len(spare), size=len(owners))), owners, cut)
    pairs = pd.DataFrame(
        {
            "request": np.append(shown.request, request_of(added)),
            "item": np.append(shown.item, added.item),
        }
    )
    fresh = pairs[~pairs.duplicated()].loc[len(shown) :]
    wanted = fresh.groupby("request").cumcount() < missing[np.searchsorted(requests, fresh.request)]
    added = added.take(fresh.index[wanted].to_numpy() - len(shown))

    assert history.test_impressions is not None
    impressions = in_order(concat([history.test_impressions, like_the_test(added)]))
    return replace(
        cut,
        history=history.with_table(TEST_IMPRESSIONS, impressions),
        negatives=concat([*filter(None, [cut.negatives]), added]),
        notes=(
            *cut.notes,
            f"the test's lists have {lengths.mean():.0f} items and training's {own.mean():.0f}, "
            "so a fold's are filled up with other lists' negatives",
        ),
    )


def with_shorter_lists(cut: Cut, lengths: Ints) -> Cut:
    """Where the test's negatives were sampled, a fold's are too. `lengths` are the test's."""
    history, negatives = cut.history, cut.negatives
    requests, own = np.unique(request_of(_asked(cut)), return_counts=True)
    if not negatives or lengths.mean() >= SHORT * own.mean() or not _is_sampled(cut):
        return cut
    rng = np.random.default_rng(cut.number)
    extra = own - rng.choice(np.sort(lengths), len(own))
    pairs = pd.DataFrame({"request": negatives.request, "item": negatives.item})
    nth = pairs.sample(frac=1, random_state=rng).groupby("request").cumcount().sort_index()
    gone = nth.to_numpy() < extra[np.searchsorted(requests, pairs.request)]

    def keys(rows: Events) -> Ints:
        return request_of(rows).astype(np.int64) * len(cut.item_ids) + rows.item

    shown = history.test_impressions
    assert shown is not None
    # An item may be in a list twice, and taken once.
    lost = np.setdiff1d(keys(negatives)[gone], keys(cut.hidden))
    return replace(
        cut,
        history=history.with_table(TEST_IMPRESSIONS, shown.take(~np.isin(keys(shown), lost))),
        negatives=negatives.take(~np.isin(keys(negatives), lost)),
        notes=(
            *cut.notes,
            f"the test's lists have {lengths.mean():.0f} items and training's {own.mean():.0f}, "
            "so a fold's lose some of their negatives",
        ),
    )


def with_cold_items(cut: Cut, share: float) -> Cut:
    """With the test's `share` of impressions being of new items: some lose their history."""
    history, shown = cut.history, _asked(cut)
    negatives = history.negatives or history.events.take(slice(0))
    known = occurring(np.append(history.events.item, negatives.item), len(history.items))
    counts = np.bincount(shown.item, minlength=len(known)) / max(len(shown), 1)
    if (lacking := share - counts[~known].sum()) < LEAST_GAP:
        return cut
    items = np.flatnonzero(known & (counts > 0))
    items = items[np.argsort(uniform(cut.number, id_hashes(history.items.ids[items])))]
    cold = occurring(items[np.cumsum(counts[items]) - counts[items] < lacking], len(known))
    without = replace(history, events=history.events.take(~cold[history.events.item]))
    note = (
        f"{share:.0%} of the test's candidates are new items, and {share - lacking:.0%} of a "
        "fold's, so more of those lose their history"
    )
    without = without.with_table(NEGATIVES, negatives.take(~cold[negatives.item]))
    return replace(cut, history=without, uncut=history, notes=(*cut.notes, note))


def _asked(cut: Cut) -> Events:
    """The impressions of the fold's own requests."""
    shown = cut.history.test_impressions
    assert shown is not None
    assert shown.request is not None
    return shown.take(shown.request >= 0)


def _is_sampled(cut: Cut) -> bool:
    events, negatives = cut.history.events, cut.history.negatives
    assert events.request is not None
    assert negatives is not None
    assert negatives.request is not None
    size = len(cut.history.request_ids)
    positives = np.bincount(events.request[events.request >= 0], minlength=size)
    others = np.bincount(negatives.request, minlength=size)
    positives, others = (counts[positives + others > 0] for counts in (positives, others))
    found = positives > 0
    return any(
        np.unique(counts, return_counts=True)[1].max(initial=0) >= SAME_COUNT * len(found)
        for counts in (positives[found], others[found], others[found] / positives[found])
    )


def _for_requests(rows: Events, owners: Events, cut: Cut) -> Events:
    """The `rows`, with the request, user, time and context of the `owners`."""
    roles = cut.history.roles
    categories = (*roles.request_categories, *roles.request_text)
    return replace(
        rows,
        user=owners.user,
        time=owners.time,
        order=owners.order,
        request=owners.request,
        numbers=rows.numbers | {name: owners.numbers[name] for name in roles.request_numbers},
        categories=rows.categories | {name: owners.categories[name] for name in categories},
    )
