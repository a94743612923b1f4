"""Which file is what: the sample, the log and its other parts, and the candidates."""

from dataclasses import dataclass, replace

from shortlist.init.candidates import offered_items
from shortlist.init.events import EventsGuess, guess_events
from shortlist.init.fields import FEW, MOST
from shortlist.init.hints import Hint
from shortlist.init.log import LogTable, find_log, names_baskets
from shortlist.init.related import EventFiles, sort_event_files
from shortlist.init.survey import SurveyedTable
from shortlist.init.targets import Targets, find_targets


@dataclass(frozen=True)
class FileRoles:
    targets: Targets | None
    log: LogTable
    files: EventFiles
    events: EventsGuess
    candidates: SurveyedTable | None
    others: list[SurveyedTable]  # these may describe the users or the items
    left_out: dict[str, str]  # by file, why


def assign_roles(tables: list[SurveyedTable]) -> FileRoles | None:
    """None if there is no log."""
    targets = find_targets(tables)
    roles = _roles_given(targets, _without(tables, targets.files if targets else []))
    if (
        roles is None
        or targets is None
        or (doubt := _why_not_targets(targets, roles, tables)) is None
    ):
        return roles
    if (roles := assign_roles(_without(tables, targets.files))) is None:
        return None
    return replace(roles, left_out=roles.left_out | dict.fromkeys(targets.files, doubt))


def _roles_given(targets: Targets | None, tables: list[SurveyedTable]) -> FileRoles | None:
    log, candidates = _log_and_candidates(tables, targets)
    if log is None:
        return None
    tables = [table for table in tables if table is not candidates]
    files = sort_event_files(log, tables, targets)
    events = guess_events(log, files)
    if files.openings and events.position is None:
        # Without an order there are no sessions to cut, only more users with known events.
        files = replace(files, parts=[*files.parts, files.openings], openings=None)
        events = guess_events(log, files)
    others = _without(tables, [*log.table.files, *files.names, *files.left_out])
    return FileRoles(targets, log, files, events, candidates, others, files.left_out)


def _log_and_candidates(
    tables: list[SurveyedTable], targets: Targets | None
) -> tuple[LogTable | None, SurveyedTable | None]:
    """Candidates pair users with items too, so they count as such only beside another log."""
    for table in tables:
        if targets and (items := offered_items(table, targets)):
            log = find_log(_without(tables, [table.file]), targets)
            if log and items.share_in(log.item.field.entries) > MOST:
                return log, table
    return find_log(tables, targets), None


def _why_not_targets(targets: Targets, roles: FileRoles, tables: list[SurveyedTable]) -> str | None:
    """Why the file that was taken to list the users doesn't, now that the log is known."""
    asked, user, item = targets.asked.users, roles.events.user, roles.events.item
    if names_baskets(targets, roles.log.table):
        return None
    for table in tables:
        has_pairs = table.has_header and {user.name, item.name} <= set(table.names)
        row_ids = [one for one in table.fields if one.name == asked.name != user.name]
        if has_pairs and any(one.is_key and one.overlap(asked) == 1 for one in row_ids):
            return (
                f"it asks for a number for each row of {table.file}, and a track makes a list "
                "for each user. To predict ratings, see `shortlist rate`."
            )
    sources = [*roles.files.tables, *roles.others]
    known = [user, *(table[user.name] for table in sources if user.name in table.names)]
    is_named = targets.sample or Hint.TARGETS.fits(targets.asked.table.stem)
    if max(map(asked.share_in, known)) > (0 if is_named else 1 - FEW):
        return None
    return f"its ids, such as {asked.values[0]!r}, are not those of the log's users."


def _without(tables: list[SurveyedTable], files: list[str]) -> list[SurveyedTable]:
    return [table for table in tables if table.file not in files]
