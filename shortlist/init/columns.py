"""The roles of the columns in a table with one row for each user or item."""

from collections import Counter
from typing import Literal, TypeAlias

from shortlist.init.document import Guess
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import Hint
from shortlist.init.times import read_times

Role: TypeAlias = Literal["categories", "numbers", "text"]
REASONS: dict[Role, str] = {
    "categories": "Their values recur.",
    "numbers": "They hold numbers. Remove any that sum up the log, such as sales: those leak.",
    "text": "They hold words that differ from row to row.",
}

# A column is a category if a value has this many rows on average. Otherwise it is text.
ROWS_PER_LABEL = 2
ROWS_PER_TITLE = 4  # at most
LONGEST_LABEL = 60  # characters, on average
ADDRESS = r"(https?|ftp)://.*|\S+\.(jpe?g|png)"
CODE = r"[!-~]*\d[!-~]*"  # one word with a digit in it


def guess_columns(fields: list[Field], *, of_items: bool) -> dict[str, Guess]:
    """The keys of `[users]` or `[items]` for a table's columns other than its ids."""
    keys: dict[str, Guess] = {}
    roles: dict[Field, Role] = {}
    for field in (one for one in fields if one.distinct > 1):
        times = None if field.is_code else read_times(field)
        if times is None and (role := _role(field)):
            roles[field] = role
        elif times and "time_unit" not in times.keys and not keys and Hint.CREATED.fits(field.name):
            keys = {
                "created": Guess(field.name, "Its name and its dates suggest so."),
                **times.keys,
            }

    if of_items and (title := _title(roles)):
        keys["title"] = Guess(title.name, "It is text that differs from item to item.")
        roles[title] = "text"
    labels = [field for field, role in roles.items() if role == "categories"]
    if mark := _shared_separator(labels):
        keys["list_separator"] = Guess(mark, "It parts the values in a cell of categories.")
        roles |= {field: "text" for field in labels if _is_miscut(field, mark)}
    for role, reason in REASONS.items():
        if names := [field.name for field in roles if roles[field] == role]:
            keys[role] = Guess(names, reason)
    prices = [field for field in roles if roles[field] == "numbers" and Hint.PRICE.fits(field.name)]
    if of_items and prices:
        keys["price"] = Guess(prices[0].name, "Its name says so.")
    return keys


def _role(field: Field) -> Role | None:
    """None for a column of no use, such as the ids of some other catalogue."""
    if field.share_matching(ADDRESS) > MOST:
        return None
    if field.list_separator:
        return "categories"
    recurs = field.filled >= ROWS_PER_LABEL * field.distinct
    if field.is_code:
        return "categories" if recurs else None
    if field.numbers is not None:
        return "numbers"
    if recurs and field.values.str.len().to_numpy().mean() <= LONGEST_LABEL:
        return "categories"
    return None if field.share_matching(CODE) > MOST else "text"


def _title(roles: dict[Field, Role]) -> Field | None:
    def likelihood(field: Field) -> tuple[bool, bool]:
        return Hint.TITLE.fits(field.name), roles[field] == "text"

    varied = [f for f in roles if f.numbers is None and f.filled < ROWS_PER_TITLE * f.distinct]
    return max((field for field in varied if any(likelihood(field))), key=likelihood, default=None)


def _shared_separator(labels: list[Field]) -> str | None:
    """A table has one, so the commonest is taken."""
    marks = Counter(field.list_separator for field in labels if field.list_separator)
    return max(marks, key=marks.__getitem__, default=None)


def _is_miscut(field: Field, mark: str) -> bool:
    """Would the table's separator leave this column's lists whole, or cut its labels?"""
    if field.list_separator:
        return field.list_separator != mark
    return bool(field.values.str.contains(mark, regex=False).mean() > MOST)
