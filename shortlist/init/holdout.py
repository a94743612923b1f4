"""What the competition hid. The files narrow it down, and only its rules can settle it."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.init.document import Guess, Section
from shortlist.init.events import EventsGuess
from shortlist.init.log import LogTable, names_baskets
from shortlist.init.survey import SurveyedTable
from shortlist.init.targets import Targets

USUAL_SHARE = 0.2
USUAL_WINDOWS = 7, 28, 1  # days, the likeliest first
FEWEST_WINDOWS = 4  # in the log: for validation, for the ranker, and some history before those
# A window can score a recipe if this many, or this share, of the users come back in it.
ENOUGH_USERS, ENOUGH_SHARE = 1_000, 0.05


def guess_holdouts(
    log: LogTable, events: EventsGuess, openings: SurveyedTable | None, targets: Targets
) -> list[Section]:
    """The likeliest first, then those to fall back on if the data can't be cut that way."""
    if events.position is None:
        return [_random()]
    if openings:
        return [_sessions(openings, several_kinds=bool(targets.asked.kinds))]
    if names_baskets(targets, log.table):
        return [_last("The sample's rows are orders that have no lines yet.")]
    if events.times is None:
        return [_last("The events have an order but no dates, so each user's next may be hidden.")]
    last = _last("The last days of the log are too thin to score, so each user's last event is.")
    for days in USUAL_WINDOWS:
        if users := _returning_users(events, events.times.days, days):
            reason = (
                "Set this to the length of the period that is scored. The log is dated, and "
                f"{users:,} users came back in its last {days} days. If each user's next event is "
                'scored instead, replace this section by [holdout] and take = "last".'
            )
            return [Section("[windows]", {"days": Guess(days, reason, from_rules=True)}), last]
    return [last]


def _returning_users(events: EventsGuess, times: Floats, days: int) -> int:
    """How many come back in the last window, or 0 if they or the windows are too few."""
    if np.ptp(times) + 1 < FEWEST_WINDOWS * days:
        return 0
    late, user = times >= np.floor(times.max()) + 1 - days, events.user.column.codes
    returning = len(np.intersect1d(pd.unique(user[late]), pd.unique(user[~late])))
    enough = min(ENOUGH_USERS, ENOUGH_SHARE * events.user.distinct)
    return returning if returning >= enough else 0


def _random() -> Section:
    take = Guess("random", "The events have no dates and no order, so no later ones can be hidden.")
    share = Guess(
        USUAL_SHARE, "The share of the pairs that was hidden. This is the usual one.", True
    )
    return Section("[holdout]", {"take": take, "share": share})


def _last(reason: str) -> Section:
    return Section("[holdout]", {"take": Guess("last", reason, from_rules=True)})


def _sessions(openings: SurveyedTable, several_kinds: bool) -> Section:
    hide = 'Is only the "next" event of a session scored, or all the "rest"?'
    keys = {
        "take": Guess("session", "The users to predict for are not in the log, but have events."),
        "test": Guess(openings.file, "It has the log's columns, and those users' first events."),
        "hide": Guess("rest" if several_kinds else "next", hide, from_rules=True),
    }
    return Section("[holdout]", keys)
