"""The `[tracks.NAME]` section: the users to predict for, and the rules of their lists."""

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats
from shortlist.competition.metrics.metric import MAX_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.reading.list_cells import split_lists
from shortlist.competition.splits import REPEAT_SHARE
from shortlist.init.document import Guess, Section
from shortlist.init.events import EventsGuess
from shortlist.init.log import LogTable, names_baskets
from shortlist.init.survey import SurveyedTable
from shortlist.init.targets import USUAL_USER_COLUMN, Targets, UserLists

HEADING = "[tracks.main]"
USUAL_K = 10
SHORTEST_TELLING_LIST = 3  # a shorter one in a sample only shows the form


def guess_track(
    targets: Targets,
    log: LogTable,
    events: EventsGuess,
    holdout: Section,
    candidates: SurveyedTable | None,
) -> Section:
    asked = targets.asked
    keys = {"users": Guess(asked.table.file, targets.reason), **asked.table.layout}
    keys |= _header(asked, targets.sample)
    keys["k"] = _list_length(targets.sample)
    keys["metric"] = Guess("map", f"No file names it. Choose from {', '.join(METRICS)}.", True)

    take = holdout.keys["take"].value if "take" in holdout.keys else None
    if events.position is not None:
        keys["repeats"] = _repeats(events, events.position)
    if asked.kinds and events.kind:
        reason = "The sample has a row for each of these. Give each its `weight`."
        keys["targets"] = Guess({kind: {} for kind in asked.kinds}, reason, from_rules=True)
    if (join := log.table.join) and take == "last" and names_baskets(targets, log.table):
        keys["rows"] = Guess("baskets", f"The sample's ids are those of {join.table.file}.")
    elif take in (None, "random") and asked.users.share_in(events.user) == 0:
        keys["audience"] = Guess("unseen", "None of these users is in the log.")
    if candidates:
        reason = "It has many items for each user. Remove it if any item may be listed."
        keys["candidates"] = Guess(candidates.file, reason, from_rules=True)
    return Section(HEADING, keys)


def _header(asked: UserLists, sample: UserLists | None) -> dict[str, Guess]:
    """Nothing, if the file of users is a sample that shows the header by itself."""
    if sample and sample.lists and sample.table.has_header:
        names = [sample.rows.name, sample.lists.name]
        if sample is asked and sample.table.names == names:
            return {}
        return {"header": Guess(names, f"As in {sample.table.file}.")}
    names = [asked.rows.name if asked.table.has_header else USUAL_USER_COLUMN, "prediction"]
    if asked.lists:
        return {"columns": Guess(names, "The sample has no header to name these.", from_rules=True)}
    return {"header": Guess(names, "The two column names of a submission.", from_rules=True)}


def _list_length(sample: UserLists | None) -> Guess:
    if sample and SHORTEST_TELLING_LIST <= (length := sample.lengths[-1]) <= MAX_K:
        return Guess(length, f"The sample's lists have {length} items.", from_rules=True)
    return Guess(USUAL_K, "No sample shows the length of a list. This is a usual one.", True)


def _repeats(events: EventsGuess, position: Floats) -> Guess:
    """A second line for an item in one basket is no repeat."""
    rows = np.arange(len(events.user))
    if separator := events.item.list_separator:
        rows = np.repeat(rows, split_lists(events.item.column, separator)[1])
    by_pair = [events.user.column.codes[rows], events.item.entries.column.codes]
    first_had = pd.Series(position[rows]).groupby(by_pair).transform("min")
    share = float((position[rows] > first_had).mean())
    reason = f"{share:.1%} of the events are of an item that the user had before."
    return Guess(share >= REPEAT_SHARE, reason)
