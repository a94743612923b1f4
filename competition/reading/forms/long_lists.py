"""Lists in long form: a row for each user and id, perhaps with its score or rank."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Floats, Ints, changes
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.reading.list_files import ListFile, named_columns
from shortlist.competition.reading.tables import NO_VALUE, SourceTable, plain_name

SCORES = ["score", "probability", "proba", "prob", "relevance", "rating", "label", "weight"]
GRADES = ["grade", "relevance", "label"]  # in a truth. Its other scores only say what is true
PREDICTION = "prediction"  # a submission's list of ids, but to Spark a score
RANKS = ["rank", "position", "place"]
# A column that marks lists as cut already, so that their scores don't cut them again.
CUT = "already_cut"


def ordering_column(table: SourceTable) -> str | None:
    """The column of scores, or else of ranks, in a table that also has users and ids."""
    if len(named_columns(table)) < 3:
        return None
    if table.position(PREDICTION) is not None and _holds_fractions(table, PREDICTION):
        return PREDICTION
    names = SCORES + RANKS if table.position(CUT) is None else RANKS + SCORES
    names += GRADES
    return next((name for name in names if table.position(name) is not None), None)


def beside_ids(table: SourceTable, ordering: str | None) -> list[str]:
    """The columns that order the ids, as a run's predictions have both a rank and a score."""
    if ordering is None:
        return []
    names = dict.fromkeys([ordering, "score", "rank", "grade", CUT])
    return [name for name in names if table.position(name) is not None]


def wide_form(file: ListFile, table: SourceTable, ordering: str | None) -> ListFile:
    """With one row for each user, if `file` is in long form. Ties keep the file's order."""
    if (file.lengths > 1).any() or not (ordering or len(file.users.values) < len(file.users)):
        return file
    if not ordering:
        return grouped(file)
    numbers = numbers_at(table, ordering, file.entries.rows)
    refuse_repeated_pairs(file)
    if ordering in RANKS:
        return grouped(file, numbers)
    return grouped(replace(file, scores=numbers), -numbers)


def grouped(file: ListFile, keys: Floats | None = None) -> ListFile:
    """With one row for each user, whose entries go by their (entries,) `keys`, the least first."""
    owners = np.repeat(file.users.codes, file.lengths)
    order = np.argsort(owners, kind="stable") if keys is None else np.lexsort((keys, owners))
    return ListFile(
        file.users.take(np.unique(file.users.codes, return_index=True)[1]),
        file.entries.take(order),
        np.bincount(owners, minlength=len(file.users.values)),
        None if file.scores is None else file.scores[order],
        None if keys is None else ~(changes(owners[order]) | changes(keys[order])),
    )


def relevant(truth: ListFile) -> ListFile:
    """Keep the ids with a score above 0: in a file of labels, the score is the relevance."""
    if truth.scores is None:
        return truth
    return replace(truth, scores=None, tied=None).keep(truth.scores > 0)


def graded(truth: ListFile, table: SourceTable) -> IdLists:
    """The true lists of a file of labels, with their grades if its `table` has a column of them."""
    ordering = ordering_column(table)
    name = next((name for name in GRADES if table.position(name) is not None), None)
    if ordering is None or name in (None, plain_name(truth.entries.name)):
        return relevant(truth).lists()
    assert name is not None
    grades = truth.scores if name == ordering else None
    grades = numbers_at(table, name, truth.entries.rows) if grades is None else grades
    # Labels of -1 and 1 are two classes, but with 0 too the lowest two grades would become one.
    if len(np.unique(grades[grades <= 0])) > 1:
        raise InputError(
            f"{table.name}, row {truth.entries.rows[grades.argmin()]}: {name} is {grades.min():g}, "
            f"but grades start at 0. Add {-grades.min():g} to every {name}."
        )
    return relevant(replace(truth, scores=grades)).lists().with_grades(grades[grades > 0])


def _holds_fractions(table: SourceTable, name: str) -> bool:
    return bool(table.head([name])[name].matches(r"-?\d*\.\d*[1-9]\d*([eE]-\d+)?").any())


def numbers_at(table: SourceTable, name: str, rows: Ints) -> Floats:
    sheet = table.read([name], [name])
    places = pd.Index(sheet.rows).get_indexer(rows)
    numbers = np.append(sheet.numbers(name), np.nan)[places]
    if (missing := np.isnan(numbers)).any():
        raise InputError(f"{table.name}, row {rows[missing.argmax()]}: {name} {NO_VALUE}")
    return numbers


def refuse_repeated_pairs(file: ListFile) -> None:
    owners = np.repeat(file.users.codes, file.lengths)
    pairs = owners.astype(np.int64) * len(file.entries.values) + file.entries.codes
    problem = "is there twice for one user. Keep one row."
    file.entries.refuse_cells(pd.Index(pairs).duplicated(), problem)
