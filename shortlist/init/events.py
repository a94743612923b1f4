"""The `[events]` section: the roles of the log's columns other than the user and the item."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shortlist.competition.arrays import Floats
from shortlist.init.document import Guess, Section, listing
from shortlist.init.fields import MOST, Field
from shortlist.init.hints import Hint
from shortlist.init.log import FEW_VALUES, LogTable, counts_steps
from shortlist.init.related import EventFiles
from shortlist.init.survey import UNNAMED
from shortlist.init.times import Times, read_times

MAX_CATEGORY_VALUES = 200
HIGHEST_RATING = 10
KIND_WORDS = r"(?i).*(click|view|cart|buy|purchase|order|transaction|like|fav|pv).*"


@dataclass(frozen=True)
class EventsGuess:
    section: Section
    user: Field
    item: Field
    times: Times | None
    order: Field | None
    kind: Field | None

    @property
    def position(self) -> Floats | None:
        """(rows,) what puts a user's events in order, if anything does."""
        if self.times:
            return self.times.days
        return self.order.numbers if self.order else None


def guess_events(log: LogTable, files: EventFiles) -> EventsGuess:
    table, user, item = log.table, log.user.field, log.item.field
    keys = {"file": _files(files)}
    for part in [*files.tables, table]:  # only some of them may show the encoding that all share
        keys |= part.layout
    if table.join:
        join = {"file": table.join.table.file, "on": table.join.on}
        layout = {key: guess.value for key, guess in table.join.table.layout.items()}
        keys["joins"] = Guess([{**join, **layout}], "It says whose each line of the log is.")
    keys |= {"user": Guess(user.name, log.user.reason), "item": Guess(item.name, log.item.reason)}
    if item.list_separator:
        keys["list_separator"] = Guess(item.list_separator, "A row holds a list of items.")
    if anonymous := _anonymous_rows(log, files):
        reason = f"{anonymous:,} rows have no {user.name}. They are in no one's history."
        keys["skip_anonymous"] = Guess(True, reason)

    free = [one for one in table.others(user, item) if one.distinct > 1]

    def assign(key: str, reason_for: Callable[[Field], str | None]) -> Field | None:
        """Give `key` to the first free column for which `reason_for` gives one."""
        for one in free:
            if reason := reason_for(one):
                keys[key] = Guess(one.name, reason)
                free.remove(one)
                return one
        return None

    dated = [times for one in free if (times := read_times(one))]
    free = [one for one in free if not any(one is times.field for times in dated)]
    if times := _event_times(dated, user, item):
        keys |= {"time": Guess(times.field.name, times.reason), **times.keys}
    assign("quantity", _as_quantity)
    assign("rating", _as_rating)
    kind = assign("kind", _as_kind)
    order = assign("order", lambda one: _as_position(one, user, dated=times is not None))
    if not (times or order):
        order = assign("order", lambda one: _as_rising_number(one, user))

    features = [one for one in free if not _is_reference(one, user)]
    numbers = [one for one in features if one.numbers is not None and not one.is_code]
    labels = [one for one in features if one not in numbers and one.distinct <= MAX_CATEGORY_VALUES]
    if numbers:
        keys["numbers"] = Guess(_names(numbers), "The other columns of numbers.")
    if labels:
        keys["categories"] = Guess(_names(labels), "The other columns with few distinct values.")
    return EventsGuess(
        Section("[events]", keys).with_named_columns(), user, item, times, order, kind
    )


def _names(fields: list[Field]) -> list[str]:
    return [one.name for one in fields]


def _anonymous_rows(log: LogTable, files: EventFiles) -> int:
    name = log.user.field.name
    users = [table[name] for table in files.tables if name in table.names]
    return log.anonymous + sum(len(one) - one.filled for one in users)


def _files(files: EventFiles) -> Guess:
    first, *others = files.parts
    if not others:
        return Guess(first.file, f"Its {len(first):,} rows pair users with items.")
    reason = f"These pair users with items, in the same columns: {listing(first.names)}."
    return Guess(sorted(part.file for part in files.parts), reason)


def _event_times(dated: list[Times], user: Field, item: Field) -> Times | None:
    """An event's time is never missing, and isn't an item's own date, such as its release."""
    complete = [times for times in dated if not np.isnan(times.days).any()]
    own = [times for times in complete if not item.determines(times.field)]
    return max(
        own or complete,
        key=lambda times: (not user.determines(times.field), Hint.TIME.fits(times.field.name)),
        default=None,
    )


def _as_quantity(field: Field) -> str | None:
    if field.numbers is None or field.filled < len(field) or Hint.PRICE.fits(field.name):
        return None
    dropped = f"The {np.count_nonzero(field.numbers <= 0):,} rows of 0 or less are left out."
    if Hint.LABEL.fits(field.name) and set(field.numbers) <= {-1, 0, 1}:
        return f"It seems to say whether the user took the item. {dropped}"
    return f"Its name suggests a count. {dropped}" if Hint.QUANTITY.fits(field.name) else None


def _as_rating(field: Field) -> str | None:
    if field.numbers is None:
        return None
    low, high = np.nanmin(field.numbers), np.nanmax(field.numbers)
    scale = f"numbers from {low:g} to {high:g}"
    if Hint.RATING.fits(field.name):
        return f"Its name suggests ratings, and it holds {scale}."
    unnamed = field.name.startswith(UNNAMED) or field.name.lower() in ("data", "value")
    on_scale = 2 < field.distinct <= FEW_VALUES and low >= 0 and high <= HIGHEST_RATING
    return f"It holds a few {scale}, as ratings do." if unnamed and on_scale else None


def _as_kind(field: Field) -> str | None:
    if field.distinct > FEW_VALUES or field.filled < len(field):
        return None
    named = Hint.KIND.fits(field.name) and not (
        Hint.ITEM.fits(field.name) or Hint.USER.fits(field.name)
    )
    if field.share_matching(KIND_WORDS) >= MOST or (named and field.is_whole):
        return f"It holds {listing(field.values)}, which look like kinds of event."
    return None


def _as_position(field: Field, user: Field, *, dated: bool) -> str | None:
    """Beside a time, such a column is taken only if its name agrees."""
    if field.filled < len(field) or (dated and not Hint.ORDER.fits(field.name)):
        return None
    # Counts that start again in each basket, such as a line's number, have no gaps either.
    steps = field.pairs_with(user)
    restarts = Hint.BASKET.fits(field.name.lower().replace("order", "")) and steps < len(field)
    if counts_steps(field, user) and not restarts:
        return "It counts each user's steps without a gap."
    return None


def _as_rising_number(field: Field, user: Field) -> str | None:
    if field.numbers is None or field.filled < len(field) or Hint.CYCLE.fits(field.name):
        return None
    if Hint.BASKET.fits(field.name) and field.determines(user):
        return "It numbers baskets. Remove it if a later basket may have a lower number."
    if Hint.TIME.fits(field.name) or Hint.ORDER.fits(field.name):
        return "It holds no dates, but its name suggests that later events have higher numbers."
    return None


def _is_reference(field: Field, user: Field) -> bool:
    """The number of a row or of an invoice says nothing of the event."""
    is_label = field.is_whole or field.numbers is None
    return is_label and field.distinct > user.distinct and field.determines(user)
