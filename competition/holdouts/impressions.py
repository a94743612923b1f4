"""Make a fold's shown lists like the test's: as long, and with as many new items and values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints, occurring
from shortlist.competition.history import History
from shortlist.competition.holdouts.cut import Cut
from shortlist.competition.holdouts.draws import id_hashes, uniform
from shortlist.competition.holdouts.request_splits import request_of
from shortlist.competition.table import NEGATIVES, TEST_IMPRESSIONS, Events, concat, in_order
from shortlist.competition.text import text_index

# Lists are filled up or thinned if they or the test's are under this share as long as the others,
SHORT = 0.8
# and this share of the training lists have the same number of true items, of negatives, or of
# negatives for each true item. If not, the test's longer lists may well have more true items too.
SAME_COUNT = 0.9
# Such lists are filled up only if under this share as long, as weights can match a smaller gap.
FAR_SHORTER = 0.5
# The most rows that are added to a fold.
MAX_ADDED = 3_000_000
# Items or values lose their history if the test's share of new ones exceeds a fold's by this much.
LEAST_GAP = 0.1


def with_longer_lists(cut: Cut, lengths: Ints, like_the_test: Callable[[Events], Events]) -> Cut:
    """Short lists are filled up with other lists' rows, to the test's `lengths`.

    If negatives were sampled, those are the history's negatives. If not, they are rows of the
    fold's lists with the same user and context, and keep their labels.
    `like_the_test` blanks the columns that the test's impressions lack.
    """
    history, shown = cut.history, _asked(cut)
    requests, first, own = np.unique(request_of(shown), return_index=True, return_counts=True)
    if not history.negatives or not len(own) or own.mean() >= SHORT * lengths.mean():
        return cut
    if not (sampled := _is_sampled(cut)) and own.mean() >= FAR_SHORTER * lengths.mean():
        return cut
    rng = np.random.default_rng(cut.number)
    missing = (rng.choice(np.sort(lengths), len(own)) - own).clip(0, MAX_ADDED // len(own))
    # Twice as many are drawn, as some will be in their list already.
    owners = shown.take(np.repeat(first, 2 * missing))
    if sampled:
        spare, positives = history.negatives, 0
        drawn: Ints = rng.integers(len(spare), size=len(owners))
    else:
        spare, positives = concat([cut.hidden, *filter(None, [cut.negatives])]), len(cut.hidden)
        drawn = _with_same_context(spare, request_of(owners), history, rng)
    added = _for_requests(spare.take(drawn), owners, cut)
    pairs = pd.DataFrame(
        {
            "request": np.append(request_of(shown), request_of(added)),
            "item": np.append(shown.item, added.item),
        }
    )
    fresh = pairs[~pairs.duplicated()].loc[len(shown) :]
    wanted = fresh.groupby("request").cumcount() < missing[np.searchsorted(requests, fresh.request)]
    kept = fresh.index[wanted].to_numpy() - len(shown)
    added, is_true = added.take(kept), drawn[kept] < positives

    note = f"the test's lists have {lengths.mean():.0f} items and training's {own.mean():.0f}, "
    reached = own.mean() + len(added) / len(own)
    if not sampled and reached < FAR_SHORTER * lengths.mean():
        note += "and too few lists share a user and context to fill each other up"
        return replace(cut, notes=(*cut.notes, f"{note}, so the score is for shorter lists"))
    note += f"so a fold's are filled up with other lists' {'negatives' if sampled else 'rows'}"
    assert history.test_impressions is not None
    impressions = in_order(concat([history.test_impressions, like_the_test(added)]))
    return replace(
        cut,
        history=history.with_table(TEST_IMPRESSIONS, impressions),
        hidden=concat([cut.hidden, added.take(is_true)]),
        negatives=concat([*filter(None, [cut.negatives]), added.take(~is_true)]),
        notes=(*cut.notes, note),
        resized=True,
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
        resized=True,
    )


def with_cold_items(cut: Cut, share: float, like_the_test: Callable[[Events], Events]) -> Cut:
    """With the test's `share` of impressions being of new items: some lose their history.

    Where the test is later, their impressions stay without labels, as earlier test rows do.
    """
    history, known = cut.history, _known(cut)
    cold, own = _to_forget(cut, share, history.items.ids, lambda rows: rows.item)
    if not cold.any():
        return cut
    note = (
        f"{share:.0%} of the test's candidates are new items, and {own:.0%} of a fold's, so more "
        "of those lose their history"
    )
    cut = _with_known(cut, [rows.take(~cold[rows.item]) for rows in known], note)
    if not history.has_calendar:
        return cut
    earlier = like_the_test(concat([rows.take(cold[rows.item]) for rows in known]))
    earlier = replace(earlier, request=np.full_like(request_of(earlier), -1))
    shown = in_order(concat([*filter(None, [history.test_impressions]), earlier]))
    return replace(cut, history=cut.history.with_table(TEST_IMPRESSIONS, shown))


def with_cold_values(cut: Cut, name: str, share: float) -> Cut:
    """The same for a category or code of the candidates: some values are blank in the history."""
    if is_category := name in cut.history.event_values:
        values = cut.history.event_values[name]
    else:
        values = pd.Index(_asked(cut).numbers[name]).dropna().unique()

    def codes_of(rows: Events) -> Ints:
        return rows.categories[name] if is_category else values.get_indexer(rows.numbers[name])

    cold, own = _to_forget(cut, share, text_index(values), codes_of)
    if not cold.any():
        return cut

    def blanked(rows: Events) -> Events:
        gone = np.append(cold, False)[codes_of(rows)]
        return replace(
            rows,
            numbers={
                n: np.where(gone, np.nan, c) if n == name else c for n, c in rows.numbers.items()
            },
            categories={
                n: np.where(gone, -1, c) if n == name else c for n, c in rows.categories.items()
            },
        )

    note = (
        f"{share:.0%} of the test's candidates have a new {name}, and {own:.0%} of a fold's, so "
        "more of its values lose their history"
    )
    return _with_known(cut, [*map(blanked, _known(cut))], note)


def _to_forget(
    cut: Cut, share: float, ids: pd.Index, codes_of: Callable[[Events], Ints]
) -> tuple[Bools, float]:
    """(ids,) those to make new, to reach that `share`, and the share that is new already."""
    shown, met = codes_of(_asked(cut)), np.concatenate([*map(codes_of, _known(cut))])
    known = occurring(met[met >= 0], len(ids))
    counts = np.bincount(shown[shown >= 0], minlength=len(ids)) / max(len(shown), 1)
    if share - (own := counts[~known].sum()) < LEAST_GAP:
        return np.zeros(len(ids), bool), own
    codes = np.flatnonzero(known & (counts > 0))
    codes = codes[np.argsort(uniform(cut.number, id_hashes(ids[codes])))]
    return occurring(codes[np.cumsum(counts[codes]) - counts[codes] < share - own], len(ids)), own


def _known(cut: Cut) -> list[Events]:
    """The history's positives and its negatives."""
    return [cut.history.events, cut.history.negatives or cut.history.events.take(slice(0))]


def _with_known(cut: Cut, known: list[Events], note: str) -> Cut:
    history = replace(cut.history, events=known[0]).with_table(NEGATIVES, known[1])
    return replace(cut, history=history, uncut=cut.rest, notes=(*cut.notes, note))


def _asked(cut: Cut) -> Events:
    """The impressions of the fold's own requests."""
    shown = cut.history.test_impressions
    assert shown is not None
    return shown.take(request_of(shown) >= 0)


def _is_sampled(cut: Cut) -> bool:
    size = len(cut.history.request_ids)
    positives, others = (
        np.bincount(requests[requests >= 0], minlength=size)
        for requests in map(request_of, _known(cut))
    )
    positives, others = (counts[positives + others > 0] for counts in (positives, others))
    found = positives > 0
    return any(
        np.unique(counts, return_counts=True)[1].max(initial=0) >= SAME_COUNT * len(found)
        for counts in (positives[found], others[found], others[found] / positives[found])
    )


def _with_same_context(
    rows: Events, requests: Ints, history: History, rng: np.random.Generator
) -> Ints:
    """(requests,) for each, one of the `rows` whose label would be the same in its list.

    Users of whom nothing is known are all alike.
    """
    roles, described = history.roles, history.seen | history.users.listed
    context: list[Floats | Ints] = [rows.numbers[name] for name in roles.request_numbers]
    context += [rows.categories[name] for name in (*roles.request_categories, *roles.request_text)]
    context += [np.where(described[rows.user], rows.user, -1)]
    table = pd.DataFrame(dict(enumerate(context)))
    group = table.groupby([*table], dropna=False).ngroup().to_numpy()
    # Within a group the positives would come first, and the labels would decide what is drawn.
    order = np.lexsort((rows.item, request_of(rows), group))
    wanted = np.zeros(len(history.request_ids), int)
    wanted[request_of(rows)] = group
    sizes, wanted = np.bincount(group), wanted[requests]
    ends = np.cumsum(sizes)[wanted]
    return order[rng.integers(ends - sizes[wanted], ends)]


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
