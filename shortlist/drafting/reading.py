"""A `Reading` is one interpretation of a folder. The commonest is a log with a part held out."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.competition.reading.list_cells import split_lists
from shortlist.competition.table_specs import ROW
from shortlist.competition.task import REPEAT_SHARE
from shortlist.drafting.clock import read_times, rows_have_order
from shortlist.drafting.columns import event_keys
from shortlist.drafting.document import Guess, Keys
from shortlist.drafting.fields import FEW, Field
from shortlist.drafting.log import Log
from shortlist.drafting.log_files import LogFiles, sort_log_files
from shortlist.drafting.survey import SurveyedTable

SHARE = Guess(0.2, "The share of the pairs that was hidden. This is the usual one.", True)
USUAL_WINDOWS = 7, 28, 1  # days, the likeliest first
FEWEST_WINDOWS = 4  # in the log: for validation, for the ranker, and some history before those
# A window can score a recipe if this many, or this share, of the users come back in it.
ENOUGH_USERS, ENOUGH_SHARE = 1_000, 0.05


@dataclass(frozen=True)
class Reading:
    events: Keys
    holdout: Keys  # of [holdout] or [windows]
    tables: list[SurveyedTable]  # those that it uses
    user: Field | None
    item: Field  # with an entry for each event
    track: Keys = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # by file, why
    profiles: Keys = field(default_factory=dict)  # of [users], where the same files hold that
    log: Log | None = None  # if it reads the folder as one

    @property
    def ratings(self) -> list[Field]:
        """The log's column of ratings, if it has one."""
        rating = self.events.get("rating")
        return [one for one in self.tables[0].fields if rating and one.name == rating.value]

    @cached_property
    def days(self) -> Floats | None:
        """(events,) their times, if the log is dated."""
        name = self.events["time"].value if "time" in self.events else None
        columns = [one for table in self.tables for one in table.fields if one.name == name]
        days = [times.days for times in map(read_times, columns) if times]
        return np.concatenate(days) if days else None


def read_log(log: Log) -> Reading:
    files, user, item = sort_log_files(log), log.user, log.item
    holdout, keys = _holdout(log, files), {"file": files.file}
    for part in files.tables:  # only some of them may show the encoding that all share
        keys |= part.layout
    keys |= log.keys | {"list_separator": Guess(item.list_separator, "A row lists several items.")}
    owners = [part[user.name] for part in files.tables]
    if anonymous := sum(len(one) - one.filled for one in owners):
        reason = f"{anonymous:,} rows have no {user.name}. They are in no one's history."
        keys["skip_anonymous"] = Guess(True, reason)
    keys |= log.clock.keys
    if not log.clock.name and holdout["take"].value == "last":
        reason = "The rows are in time order. If the newest come first, add backwards = true."
        keys["order"] = Guess(ROW, reason, from_rules=True)
    spent = [guess.value for guess in log.clock.keys.values()]
    if "masked" in holdout:  # what the test blanks beside that item would give it away
        test = files.tables[-1]
        spent += [f.name for f in test.fields if len(f) - f.filled >= test[user.name].distinct]
    keys |= event_keys(log, [one for one in log.table.varied(user, item) if one.name not in spent])

    track = _scored_kind(log, str(keys["kind"].value), files) if "kind" in keys else {}
    position = log.clock.position(log.table)
    if position is not None and "taken" not in keys and "share" not in holdout:
        track["repeats"] = _repeats(log, position)
    return Reading(keys, holdout, files.tables, user, item.entries, track, files.left_out, log=log)


def _holdout(log: Log, files: LogFiles) -> Keys:
    """The likeliest. Only the competition's rules can confirm it."""
    days, take = log.answers["windows.days"], log.answers["holdout.take"]
    times = log.clock.position(log.table) if "time" in log.clock.keys else None
    if days is not None:
        if times is None:
            raise InputError(f"--days needs dates, and {log.table.file} seems to have none.")
        return {"days": Guess(days)}
    if files.test:
        return _sessions(log, files.tables[-1], files.test)
    if take == "random" or not (take or log.clock.name or rows_have_order(log.user, log.item)):
        reason = "No column orders the events, and the order of the rows shows no pattern."
        return {"take": Guess("random", reason, from_rules=True), "share": SHARE}
    if not log.clock.name:
        question = "What was hidden? No column orders the events, but the rows aren't shuffled."
        choices = [("last", "each user's next item, and the rows are in time order")]
        choices += [("random", "a random share of the pairs. Add share = 0.2, or the rules' share")]
        return {"take": log.answers.ask("holdout.take", question, choices)}
    reason = "The events have an order, but no window of days in which enough users come back."
    last = {"take": Guess("last", reason, from_rules=True)}
    return last if times is None or take else _window(log, times) or last


def _window(log: Log, times: Floats) -> Keys | None:
    for days in (days for days in USUAL_WINDOWS if np.ptp(times) + 1 >= FEWEST_WINDOWS * days):
        late, codes = times >= np.floor(times.max()) + 1 - days, log.user.column.codes
        users = len(np.intersect1d(pd.unique(codes[late]), pd.unique(codes[~late])))
        if users >= min(ENOUGH_USERS, ENOUGH_SHARE * log.user.distinct):
            reason = (
                "Set this to the length of the period that is scored. The log is dated, and "
                f"{users:,} users came back in its last {days} days. If each user's next event is "
                'scored instead, replace this section by [holdout] and take = "last".'
            )
            return {"days": Guess(days, reason, from_rules=True)}
    return None


def _sessions(log: Log, prefixes: SurveyedTable, test: Guess) -> Keys:
    keys = {"take": Guess("session", "The users to predict for are new, but have events.")}
    keys["test"], user, item = test, prefixes[log.user.name], prefixes[log.item.name].column
    counts = np.bincount(item.codes)
    mask = str(item.values[counts.argmax()])
    if mask not in log.item.values and counts.max() >= (1 - FEW) * user.distinct:
        return keys | {"masked": Guess(mask, "Every test session has this item, and no other has.")}
    known, whole = (np.unique(np.bincount(one.column.codes)) for one in (user, log.user))
    steps = log.targets.length if log.targets else 1
    if len(known) == len(whole) == 1 and whole[0] - known[0] == steps > 1:
        reason = f"Every session has {whole[0]} events in the log, and {known[0]} in the test."
        return keys | {"hide": Guess(steps, reason, from_rules=True)}
    reason = 'Is only the "next" event of a session scored, or all the "rest"?'
    return keys | {"hide": Guess("next", reason, from_rules=True)}


def _scored_kind(log: Log, name: str, files: LogFiles) -> Keys:
    """The track's `kind`, for a log with several kinds of event in the column `name`."""
    kinds = sorted(log.table[name].values)
    if files.test and set(kinds) <= set(files.tables[-1][name].values):
        return {"kind": Guess(None, "Any kind of event is scored. If one is, set `kind`.", True)}
    question = "Which kind of event is scored? A list of several will do."
    choices = [*((kind, "") for kind in kinds), (None, "all of them")]
    return {"kind": log.answers.ask("tracks.main.kind", question, choices, only=False)}


def _repeats(log: Log, position: Floats) -> Guess:
    """A second line for an item in one basket is no repeat."""
    mark = log.item.list_separator
    rows = np.arange(len(log.user)).repeat(split_lists(log.item.column, mark)[1] if mark else 1)
    items = log.item.entries.column
    pair = log.user.column.codes[rows].astype(np.int64) * len(items.values) + items.codes
    first_had = pd.Series(position[rows]).groupby(pair, sort=False).transform("min")
    share = float((position[rows] > first_had).mean())
    return Guess(share >= REPEAT_SHARE, f"{share:.1%} of the events repeat a user's earlier item.")
