"""The `[tracks.main]` section: whom to predict for, and the rules of their lists."""

import numpy as np

from shortlist.competition.metrics.metric import MAX_K
from shortlist.competition.metrics.registry import METRICS
from shortlist.drafting.document import Answers, Choice, Guess, Keys
from shortlist.drafting.fields import MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.reading import Reading
from shortlist.drafting.sample import Targets
from shortlist.drafting.survey import SurveyedTable

USUAL_USER_COLUMN = "user_id"
USUAL_K = Guess(10, "No sample shows the length of a list. This is a usual one.", True)
SHORTEST_FULL_LIST = 3  # a shorter one in a sample only shows the form
FEWEST_CANDIDATES = 20  # for each user, unless the file's name says what it is
MAX_COLUMNS = 3  # of candidates: the user, the item and a rank or a score


def track_keys(targets: Targets, reading: Reading) -> Keys:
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
        keys["k"] = shown if SHORTEST_FULL_LIST <= length <= MAX_K else USUAL_K
    reason = f"No file names it. Choose from {', '.join(METRICS)}."
    of_lists = "ndcg" if "grade" in reading.events else "map"
    return keys | {"metric": Guess("logloss" if targets.of_pairs else of_lists, reason, True)}


def allowed_items(
    tables: list[SurveyedTable], targets: Targets, reading: Reading, answers: Answers
) -> Keys:
    """A table of candidates, or a sample's uneven lists, may hold the only items allowed."""
    lists = [table for table in tables if _may_be_candidates(table, targets, reading.item)]
    if len(lists) == 1 and lists[0].named(Hint.CANDIDATES):
        return {"candidates": Guess(lists[0].file, "It lists the only items allowed.", True)}
    choices: list[Choice] = [*((table.file, "only these") for table in lists), (None, "any item")]
    if targets.sample and targets.is_uneven and not {"taken", "grade"} & reading.events.keys():
        choices.append((targets.sample.file, "only those that the sample has for each id"))
    guess = answers.ask("tracks.main.candidates", "Which items may be listed?", choices, False)
    return {"candidates": guess} if len(choices) > 1 else {}


def _may_be_candidates(table: SurveyedTable, targets: Targets, item: Field) -> bool:
    """Whether it lists some of the items, or many items for each of the sample's ids."""
    ids, is_named = targets.ids_in(table), table.named(Hint.CANDIDATES)
    if len(table.fields) == 1:
        only = table.fields[0]
        return item.share_in(only) < 1 and (is_named or only.share_in(item) > MOST)
    if ids is None or len(table.fields) > MAX_COLUMNS or table.named(Hint.FEATURES):
        return False
    items = max((one.entries for one in table.others(ids)), key=item.overlap)
    fewest = len(items) / len(ids) if ids.is_key else np.bincount(ids.column.codes).min()
    return items.share_in(item) > MOST and (is_named or fewest >= FEWEST_CANDIDATES)
