"""Files with the log's columns: more events, other kinds, test session prefixes, or labels."""

from dataclasses import dataclass

import pandas as pd

from shortlist.competition.table_specs import FILE
from shortlist.drafting.document import Choice, Guess, Keys
from shortlist.drafting.fields import FEW
from shortlist.drafting.hints import HELD_OUT, Hint
from shortlist.drafting.log import Log
from shortlist.drafting.survey import SurveyedTable

AS_KINDS = f'all, as kinds of event. Add kind = "{FILE}", and the scored `kind` in the track'


@dataclass(frozen=True)
class EventFiles:
    keys: Keys  # of [events]
    tables: list[SurveyedTable]  # the log's, then the test's session prefixes
    test: Guess | None  # which file holds the session prefixes
    scored: list[str]  # if the files are kinds of event, those that may be the labels
    left_out: dict[str, str]  # by file, why


def sort_event_files(log: Log) -> EventFiles:
    (main, *others), user, left_out = log.alike, log.user.name, {}
    with_prefixes, test = sorted((t for t in others if _holds_prefixes(t, log)), key=len), None
    if with_prefixes:
        choices = [
            (t.file, f"It has {len(t):,} events of users new to the log.") for t in with_prefixes
        ]
        question = "Which file holds the test's known events? Another may hold its answers too."
        test = log.answers.ask("holdout.test", question, choices)
    prefixes = [table for table in with_prefixes if test and table.file == test.value]
    parts, labels, unsure = [main], list[SurveyedTable](), list[SurveyedTable]()
    for table in (table for table in others if table not in with_prefixes):
        if log.clock.name and any(table.share_in(part) == 1 for part in parts):
            left_out[table.file] = "all its rows are in the log already."
        elif is_answers(table) and _asked(table, log) < _asked(main, log) + FEW:
            left_out[table.file] = "it has the log's columns, and is named as the answers."
        elif table.named(*HELD_OUT):
            unsure.append(table)
        elif user not in table.names or all(_continues(table, part, log) for part in parts):
            parts.append(table)
        else:  # a file of labels has the one last event of each session
            is_last = prefixes and table[user].is_key and _follows(table, main, log)
            (labels if is_last else unsure).append(table)
    if not log.clock.name:  # so there are no sessions to cut, only more users with known events
        parts, prefixes, test = [*parts, *prefixes], [], None

    logs = _logs(parts + labels, unsure)
    file = log.answers.ask("events.file", "Which files are the log?", logs, only=False)
    names = file.value if isinstance(file.value, list) else [file.value]
    used = [table for table in log.alike if table.file in names] + prefixes
    unused = {t.file: "only the files above are read." for t in log.alike if t not in used}
    keys, scored = {"file": file}, []
    apart = [t for t in used if t in labels or (t in unsure and not t.named(*HELD_OUT))]
    if apart and len(names) > 1:
        same = {table.stem: main.stem for table in used if table not in (main, *apart)}
        keys["kind"] = Guess(FILE, "The files hold different kinds of event.")
        keys["kinds"] = Guess(same or None, "These are of one kind.")
        scored = [table.stem for table in labels or [main, *apart]]
    return EventFiles(keys, used, test, scored, unused | left_out)


def is_answers(table: SurveyedTable) -> bool:
    return table.named(Hint.ANSWERS) and "train" not in f"{table.folder} {table.stem}".lower()


def files_of(*tables: SurveyedTable) -> str | list[str]:
    return sorted(table.file for table in tables) if len(tables) > 1 else tables[0].file


def _logs(sure: list[SurveyedTable], unsure: list[SurveyedTable]) -> list[Choice]:
    held, rivals = ([t for t in unsure if t.named(*HELD_OUT) == way] for way in (True, False))
    rest = " The rest are answers, or of no use." * bool(unsure)
    choices = [(files_of(*sure), f"{sum(map(len, sure)):,} rows pair users with items.{rest}")]
    for part in dict.fromkeys(table.folder or table.file for table in held):
        chunks = [table for table in held if part in (table.folder, table.file)]
        choices.append((files_of(*sure, *chunks), f"{part} is history, and not the answers"))
    choices += [(files_of(one), "only this") for one in rivals]
    return [*choices, *[(files_of(*sure, *rivals), AS_KINDS)] * bool(rivals)]


def _asked(table: SurveyedTable, log: Log) -> float:
    """The share of the users to predict for that it has."""
    has_users = log.user.name in table.names
    return log.targets.rows.share_in(table[log.user.name]) if log.targets and has_users else 0


def _holds_prefixes(table: SurveyedTable, log: Log) -> bool:
    """Test sessions are new: those asked for are in this file, and not in the log."""
    if log.user.name not in table.names or is_answers(table):
        return False
    if log.targets is None:
        return table.named(Hint.TEST) and table[log.user.name].share_in(log.user) < FEW
    return _asked(table, log) > 1 - FEW and _asked(log.table, log) < FEW


def _continues(table: SurveyedTable, other: SurveyedTable, log: Log) -> bool:
    """Are the two parts of one log: of other users, of other days, or split under like names?"""
    if log.user.name not in other.names or not table[log.user.name].share_in(other[log.user.name]):
        return True
    named_alike = Hint.PART.other_words(table.stem) == Hint.PART.other_words(other.stem)
    one, two = log.clock.position(table), log.clock.position(other)
    if one is None or two is None:
        return named_alike
    if "time" in log.clock.keys and (one.min() >= two.max() or two.min() >= one.max()):
        return True
    return named_alike and (_follows(table, other, log) or _follows(other, table, log))


def _follows(later: SurveyedTable, earlier: SurveyedTable, log: Log) -> bool:
    """Do nearly all users' events in one file come after those in the other?"""
    both, user = (later, earlier), log.user.name
    one, two = (pd.Series(log.clock.position(t), t[user].column.cells, float) for t in both)
    gaps = one.groupby(level=0).min() - two.groupby(level=0).max()
    return bool((gaps.dropna() >= 0).mean() > 1 - FEW)
