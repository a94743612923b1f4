"""The roles of the columns that describe an event, a request, a user or an item."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from shortlist.drafting.clock import read_times
from shortlist.drafting.document import Answers, Choice, Guess, Keys, listing
from shortlist.drafting.fields import CODE, FEW, FEW_VALUES, MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.log import Log
from shortlist.drafting.survey import UNNAMED

ROLES = "categories", "numbers", "text"
ROWS_PER_LABEL = 2  # on average, in a column of categories
ROWS_PER_TITLE = 4  # at most
LONGEST_LABEL = 60  # characters, on average
MAX_CATEGORY_VALUES = 200  # in a log
HIGHEST_RATING = 10
LIKE_COUNTS = 0.9  # a correlation
ADDRESS = r"(https?|ftp)://.*|\S+\.(jpe?g|png)"
KINDS = r"(?i).*(click|view|cart|buy|purchase|order|transaction|like|fav|pv|play|skip|impress).*"

# A column of ids beside some numbers, those ids in the log, and perhaps the log's ratings.
Tally = tuple[Field, ...]


def event_keys(log: Log, free: list[Field]) -> Keys:
    """`free` are the log's columns that have no role yet."""
    flags = [one for one in free if one.is_flag]
    flags = [one for one in flags if not (log.user.determines(one) or log.item.determines(one))]
    keys = {"taken": taken_key(flags, log.answers, or_none=True)} if flags else {}
    for one in (one for one in free if one not in flags):
        keys = _event_role(one, log) | keys
    free = [one for one in free if one.name not in [guess.value for guess in keys.values()]]
    # The number of a row or of an invoice says nothing of the event.
    labels = [one for one in free if one.is_whole or one.numbers is None]
    serials = [f for f in labels if f.distinct >= log.user.distinct and f.determines(log.user)]
    free = [one for one in free if one not in serials and not read_times(one)]
    roles = {one: "categories" for one in free if one.distinct <= MAX_CATEGORY_VALUES}
    roles |= {one: "numbers" for one in free if one.is_amount}
    tallies = [(ids, ids) for ids in (log.user, log.item) if not ids.list_separator]
    return keys | role_keys("events", roles, tallies, log.answers)


def entity_keys(
    side: str,
    fields: list[Field],
    tallies: Sequence[Tally],
    answers: Answers,
    matched_with: Sequence[Field] | None = None,
) -> Keys:
    """Of `[users]` or `[items]`. Beside labelled rows, `matched_with` has the folder's columns."""
    keys, title = {}, None
    for one in (one for one in reversed(fields) if one.named(Hint.CREATED)):
        if (times := read_times(one)) and "time_unit" not in times.keys:
            keys = {"created": Guess(one.name, "Its name suggests so."), **times.keys}
    roles = _roles(fields)
    varied = [f for f in roles if f.numbers is None and f.filled < ROWS_PER_TITLE * f.distinct]
    titles = [f for f in varied if f.named(Hint.TITLE)] + [f for f in varied if roles[f] == "text"]
    if side == "items" and titles:
        title = titles[0]
        keys["title"] = Guess(title.name, "It is text that differs from item to item.")
    given: dict[Field, str] = {title: "text"} if title else {}
    # Beside a log, a date such as a user's last visit may come from after a fold's cut.
    if matched_with is not None:
        given = context_roles(fields, keys, matched_with) | given
    return keys | column_keys(side, fields, tallies, answers, given)


def context_roles(fields: list[Field], keys: Keys, every: Sequence[Field]) -> dict[Field, str]:
    """The roles of the columns that only a request has a use for, in a table with these `keys`.

    They are further dates, and ids that seldom recur but match another of `every` column's.
    """
    values = {key: guess.value for key, guess in keys.items()}
    roles = {}
    for one in (f for f in fields if f.name not in (values.get("time"), values.get("created"))):
        if not one.is_code and (times := read_times(one)):
            is_readable = all(values.get(key) == guess.value for key, guess in times.keys.items())
            if times.is_calendar and is_readable:
                roles[one] = "numbers"
        elif not role_of(one) and any(_share_ids(one, other) for other in every):
            roles[one] = "categories"
    return roles


def _share_ids(one: Field, other: Field) -> bool:
    if one.name == other.name or not (one.may_be_ids and other.distinct > MAX_CATEGORY_VALUES):
        return False
    # A number for each row is among any other small whole numbers.
    if other.is_amount or (one.is_whole and one.is_key):
        return False
    return max(one.share_in(other), other.share_in(one)) > MOST


def column_keys(
    section: str,
    fields: list[Field],
    tallies: Sequence[Tally],
    answers: Answers,
    given: dict[Field, str] | None = None,
) -> Keys:
    """The categories, numbers and text of a table that isn't the log. Some roles are `given`."""
    roles, keys = _roles(fields) | (given or {}), {}
    labels = [field for field, role in roles.items() if role == "categories"]
    # A table has one separator, which must neither leave a column's lists whole nor cut its labels.
    for mark, _ in Counter(filter(None, (one.list_separator for one in labels))).most_common(1):
        keys["list_separator"] = Guess(mark, "It separates the values in a cell of categories.")
        for one in (one for one in labels if one.list_separator != mark):
            if one.list_separator or one.values.str.contains(mark, regex=False).mean() > MOST:
                roles[one] = "text"
    return keys | role_keys(section, roles, tallies, answers)


def _roles(fields: list[Field]) -> dict[Field, str]:
    undated = (one for one in fields if one.is_code or not read_times(one))
    return {one: role for one in undated if (role := role_of(one))}


def role_of(field: Field) -> str | None:
    """None for a column of no use, such as the ids of some other catalogue."""
    recurs = field.filled >= ROWS_PER_LABEL * field.distinct
    if field.share_matching(ADDRESS) > MOST or (field.is_code and not recurs):
        return None
    if field.is_amount and not field.list_separator:
        return "numbers"
    if field.list_separator or (recurs and np.mean(field.values.str.len()) <= LONGEST_LABEL):
        return "categories"
    return None if field.share_matching(CODE) > MOST else "text"


def role_keys(
    side: str, roles: dict[Field, str], tallies: Sequence[Tally], answers: Answers
) -> Keys:
    labels, names, text = ([one.name for one in roles if roles[one] == role] for role in ROLES)
    numbers = Guess(names or None, "They hold numbers.")
    if any(roles[one] == "numbers" and one.numbers is None for one in roles):
        numbers = Guess(names, "They hold numbers or dates.")
    amounts = [one for one in roles if one.name in names and one.numbers is not None]
    leaks = [one.name for one in amounts if any(_is_tally(one, *tally) for tally in tallies)]
    if leaks:
        question = f"Were {listing(leaks)} known beforehand? They match the whole log's figures."
        safe = [name for name in names if name not in leaks]
        choices = [(safe, "no, so they would leak into the validation score"), (names, "yes")]
        numbers = answers.ask(f"{side}.numbers", question, choices, only=False)
    keys = {"categories": Guess(labels or None, "Their values recur."), "numbers": numbers}
    return keys | {"text": Guess(text or None, "They hold words.")}


def taken_key(flags: list[Field], answers: Answers, or_none: bool = False) -> Guess:
    """Which 0/1 column is the label.

    Of `liked` and `not_liked`, the files prove only that no row has both. A name that denies sets
    a column aside, and the draft says that this is all the evidence.
    """
    wanted = [one for one in flags if not one.named(Hint.REFUSAL)]
    if len(wanted) == 1 and (wanted[0].named(Hint.LABEL) or not or_none):
        reason = "It says which of the items shown were taken."
        rivals = listing(one.name for one in flags if one not in wanted)
        reason += rivals and f" Only its name sets it above {rivals}."
        return Guess(wanted[0].name, reason, from_rules=or_none or bool(rivals))
    choices: list[Choice] = [(one.name, "the other rows were shown, and ignored") for one in flags]
    choices += [(None, "every row is an event")] * (or_none or len(flags) == 1)
    return answers.ask("events.taken", "Which column says that an item was taken?", choices)


def _event_role(field: Field, log: Log) -> Keys:
    """A quantity drops the rows of 0 or less, which a mere count of something mustn't."""
    name, numbers, is_full = field.name, field.numbers, field.filled == len(field)
    if numbers is not None and not field.named(Hint.PRICE):
        dropped, low, high = np.count_nonzero(numbers <= 0), np.nanmin(numbers), np.nanmax(numbers)
        is_count = field.named(Hint.QUANTITY) or (field.named(Hint.COUNT) and not dropped)
        if is_full and is_count:
            choices: list[Choice] = [(name, f"Its {dropped:,} rows of 0 or less are left out.")]
            if dropped > FEW * len(field):
                choices.append((None, "every row is an event"))
            question = f"Is {name!r} how many of the item were taken?"
            return {"quantity": log.answers.ask("events.quantity", question, choices, only=False)}
        unnamed = name.startswith(UNNAMED) or name.lower() in ("data", "value")
        on_scale = 2 < field.distinct <= FEW_VALUES and low >= 0 and high <= HIGHEST_RATING
        if field.named(Hint.RATING) or (unnamed and on_scale):
            return {"rating": Guess(name, f"It runs from {low:g} to {high:g}, like ratings.")}
    is_named = Hint.KIND.is_all(name) and not log.item.determines(field)
    is_few = is_full and field.distinct <= FEW_VALUES
    if is_few and (is_named or field.share_matching(KINDS) >= MOST):
        return {"kind": Guess(name, f"It holds {listing(field.values)}, like kinds of event.")}
    return {}


def _is_tally(field: Field, ids: Field, logged: Field, rating: Field | None = None) -> bool:
    """Is the column a count or mean rating computed from the log, or a rank by one?"""
    if logged.distinct <= FEW_VALUES or not ids.determines(field):
        return False
    totals = [pd.Series(np.bincount(logged.column.codes))]
    if rating is not None and len(rating) == len(logged):
        totals.append(pd.Series(rating.numbers).groupby(logged.column.codes).mean())
    own = pd.Series(field.numbers).groupby(ids.column.codes).first().set_axis(ids.column.values)
    both = pd.concat(
        [own, *(t.set_axis(logged.column.values) for t in totals)], axis=1, join="inner"
    )
    return any(
        abs(both.corr(way).iloc[0, 1:]).max() > LIKE_COUNTS for way in ("pearson", "spearman")
    )
