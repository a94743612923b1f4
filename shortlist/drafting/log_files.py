"""Files with the log's columns: more events, the test's session prefixes, or perhaps the labels."""

from dataclasses import dataclass

from shortlist.competition.table_specs import FILE
from shortlist.drafting.document import Choice, Guess, listing
from shortlist.drafting.fields import FEW
from shortlist.drafting.hints import HELD_OUT, Hint
from shortlist.drafting.log import Log
from shortlist.drafting.survey import SurveyedTable

ALL_FILES = f'all are history. If each is a kind of event, add kind = "{FILE}"'


@dataclass(frozen=True)
class LogFiles:
    file: Guess  # of [events]
    tables: list[SurveyedTable]  # the log's, then the test's session prefixes
    test: Guess | None  # which file holds the session prefixes
    left_out: dict[str, str]  # by file, why


def sort_log_files(log: Log) -> LogFiles:
    main, *others = log.alike
    sessions, test = sorted((t for t in others if _holds_prefixes(t, log)), key=len), None
    parts, unsure, left_out = [main], list[SurveyedTable](), {}
    if not log.clock.name:  # so there are no sessions to cut, only more users with known events
        parts += sessions
    elif sessions:
        question = "Which file holds the test's known events? Another may hold its answers too."
        found = [(t.file, f"It has {len(t):,} events of users new to the log.") for t in sessions]
        test = log.answers.ask("holdout.test", question, found)
    for table in (table for table in others if table not in sessions):
        if log.clock.name and any(table.share_in(part) == 1 for part in parts):
            left_out[table.file] = "all its rows are in the log already."
        else:
            unsure.append(table)

    reason = f"{sum(map(len, parts)):,} rows pair users with items."
    choices: list[Choice] = [(_files(parts), reason)]
    for table in (table for table in unsure + log.rivals if not table.named(*HELD_OUT)):
        choices.append((table.file, f"{len(table):,} rows of {listing(table.names)}"))
    choices += [(_files(parts + unsure), ALL_FILES)] * bool(unsure)
    question = "Which files are the log of the events that are scored? None may hold the answers."
    file = log.answers.ask("events.file", question, choices, only=False)
    names = file.value if isinstance(file.value, list) else [file.value]
    used = [table for table in log.alike if table.file in names]
    used += [table for table in sessions if test and table.file == test.value]
    unused = {t.file: "it isn't among the files chosen." for t in log.alike if t not in used}
    return LogFiles(file, used, test, unused | left_out)


def _files(tables: list[SurveyedTable]) -> str | list[str]:
    return sorted(table.file for table in tables) if len(tables) > 1 else tables[0].file


def _holds_prefixes(table: SurveyedTable, log: Log) -> bool:
    """Test sessions are new: those asked for are in this file, and not in the log."""
    if log.targets is None:
        return table.named(Hint.TEST) and table[log.user.name].share_in(log.user) < FEW
    here, logged = (log.targets.share_in(log.user.name, [one]) for one in (table, log.table))
    return here > 1 - FEW and logged < FEW and not table.named(Hint.ANSWERS)
