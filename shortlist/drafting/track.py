"""The `[tracks.main]` section: whom to predict for, and the rules of their lists."""

import numpy as np

from shortlist.competition.metrics.metric import MAX_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.reading.list_cells import split_lists
from shortlist.drafting.document import Answers, Guess, Keys
from shortlist.drafting.fields import MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

USUAL_USER_COLUMN = "user_id"
USUAL_K = Guess(10, "No sample shows the length of a list. This is a usual one.", True)
SHORTEST_TELLING_LIST = 3  # a shorter one in a sample only shows the form
FEWEST_CANDIDATES = 20  # for each user, unless the file's name says what it is
MAX_COLUMNS = 3  # of candidates: the user, the item and a rank or a score


def track_keys(targets: Targets) -> Keys:
    table, sample, length = targets.table, targets.sample, targets.length
    keys = {"users": Guess(table.file, targets.reason), **table.layout}
    names = [targets.rows.name if table.has_header else USUAL_USER_COLUMN, "prediction"]
    if sample is None or not sample.has_header:
        key = "columns" if len(table.fields) == len(names) else "header"
        keys[key] = Guess(names, "The column names of a submission, which no file shows.", True)
    elif sample is not table:
        keys["header"] = Guess(sample.names, f"As in {sample.file}.")
        keys["layout"] = Guess(targets.layout, f"As in {sample.file}.")
    if not targets.of_pairs:
        shown = Guess(length, f"The sample's lists have {length} items.", from_rules=True)
        keys["k"] = shown if SHORTEST_TELLING_LIST <= length <= MAX_K else USUAL_K
    reason = f"No file names it. Choose from {', '.join(METRICS)}."
    return keys | {"metric": Guess("logloss" if targets.of_pairs else "map", reason, True)}


def offered_items(table: SurveyedTable, asked: Field) -> Field | None:
    """The items, if the table has about as many, and not few, for just the users asked about."""
    is_named = table.named(Hint.CANDIDATES)
    is_other = table.named(Hint.LOG, Hint.FEATURES, Hint.SAMPLE) and not is_named
    if is_other or not 1 < len(table.fields) <= MAX_COLUMNS:
        return None
    user = max(table.fields, key=asked.overlap)
    item = max(table.others(user), key=lambda one: one.entries.distinct)
    mark = item.list_separator
    counts = split_lists(item.column, mark)[1] if mark else np.bincount(user.column.codes)
    is_even = counts.min() >= max(FEWEST_CANDIDATES, MOST * counts.max())
    fits = asked.share_in(user) == 1 and (is_named or (is_even and user.share_in(asked) == 1))
    return item.entries if fits else None


def allowed_items(tables: list[SurveyedTable], item: Field, answers: Answers) -> Keys:
    """A file of one column that has some of the items may hold the only ones allowed."""
    some = [t for t in tables if len(t.fields) == 1 and item.share_in(t.fields[0]) < 1]
    lists = [t for t in some if t.fields[0].share_in(item) > MOST or t.named(Hint.CANDIDATES)]
    if len(lists) == 1 and lists[0].named(Hint.CANDIDATES):
        return {"candidates": Guess(lists[0].file, "It lists the only items allowed.", True)}
    choices = [*((table.file, "only these") for table in lists), (None, "any item")]
    guess = answers.ask("tracks.main.candidates", "Which items may be listed?", choices, False)
    return {"candidates": guess} if lists else {}
