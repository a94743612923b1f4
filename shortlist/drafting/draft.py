"""From a folder to a competition file that loads."""

import io
from dataclasses import replace
from pathlib import Path, PurePosixPath

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import Folder
from shortlist.drafting.attributes import guess_attributes
from shortlist.drafting.candidates import offered_items
from shortlist.drafting.document import Draft, Guess, Section
from shortlist.drafting.events import guess_events
from shortlist.drafting.fields import MOST
from shortlist.drafting.holdout import guess_holdouts
from shortlist.drafting.log import LogTable, find_log
from shortlist.drafting.related import sort_event_files
from shortlist.drafting.survey import Table, survey
from shortlist.drafting.targets import Targets, everyone, find_targets
from shortlist.drafting.track import guess_track
from shortlist.drafting.trial import Proposal, what_loads

UNUSED = "it is not of the log's users or items, or says nothing of use, or another file says more."


def draft_competition(folder: Folder, users_file: Path) -> Draft:
    """If no file says whom to predict for, the draft comes with a list to save as `users_file`."""
    tables, unreadable = survey(folder)
    targets = find_targets(tables)
    tables = _without(tables, targets.files if targets else [])
    log, candidates = _log_and_candidates(tables, targets)
    if log is None:
        raise _no_log(folder, unreadable)
    tables = _without(tables, [candidates.file] if candidates else [])
    files = sort_event_files(log, tables, targets)
    events = guess_events(log, files)
    if files.openings and events.position is None:
        # Without an order there are no sessions to cut, only more users with known events.
        files = replace(files, parts=[*files.parts, files.openings], openings=None)
        events = guess_events(log, files)
    tables = _without(tables, [*files.names, *files.left_out])

    users_csv = None
    if targets is None:
        users = files.users(events.user)
        users_csv = (
            users.to_frame(name=events.user.name).to_csv(index=False, lineterminator="\n").encode()
        )
        name = _name_from(folder, users_file)
        targets = everyone(name, users, events.user.name)
        folder = _with_file(folder, name, users_csv)
    attributes = guess_attributes(tables, {"users": events.user, "items": events.item.entries})
    holdouts = guess_holdouts(log, events, files.openings, targets)

    proposal = Proposal(
        [Section("", {"name": Guess(folder.root.resolve().stem or "competition")}), events.section],
        attributes,
        [
            (holdout, guess_track(targets, log, events, holdout, given))
            for given in dict.fromkeys([candidates, None])
            for holdout in holdouts
        ],
    )
    sections, refused = what_loads(proposal, folder)
    unused = {table.file: UNUSED for table in _without(tables, list(attributes))}
    left_out = unreadable | files.left_out | unused | refused
    return Draft(sections, dict(sorted(left_out.items())), users_csv)


def _log_and_candidates(
    tables: list[Table], targets: Targets | None
) -> tuple[LogTable | None, Table | None]:
    """Candidates pair users with items too, so they count as such only beside another log."""
    for table in tables:
        if targets and (items := offered_items(table, targets)):
            log = find_log(_without(tables, [table.file]), targets)
            if log and items.share_in(log.item.field.entries) > MOST:
                return log, table
    return find_log(tables, targets), None


def _without(tables: list[Table], files: list[str]) -> list[Table]:
    return [table for table in tables if table.file not in files]


def _no_log(folder: Folder, unreadable: dict[str, str]) -> InputError:
    problems = "".join(f" {problem}" for problem in unreadable.values())
    return InputError(
        f"{folder.root}: no file looks like a log, with a column of users and one of items."
        f"{problems}"
    )


def _name_from(folder: Folder, file: Path) -> str:
    """What a competition file for `folder` must call `file`."""
    root, file = folder.root.resolve(), file.resolve()
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _with_file(folder: Folder, name: str, contents: bytes) -> Folder:
    """As the folder will be once the file is saved."""
    path = PurePosixPath(folder.root.as_posix(), name)
    file = DataFile(path, len(contents), lambda: io.BytesIO(contents))
    return replace(folder, files=[*folder.files, file])
