"""From a folder to a competition file that loads."""

import io
import logging
from dataclasses import replace
from pathlib import Path, PurePosixPath

from shortlist.competition.errors import InputError
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import Folder
from shortlist.init.attributes import guess_attributes
from shortlist.init.document import Document, Guess, Section
from shortlist.init.holdout import guess_holdouts
from shortlist.init.roles import FileRoles, assign_roles
from shortlist.init.survey import survey
from shortlist.init.targets import USUAL_USER_COLUMN, Targets, everyone
from shortlist.init.track import guess_track
from shortlist.init.trial import Proposal, what_loads

logger = logging.getLogger("shortlist")

UNUSED = "it seems to add nothing about the log's users or items."


def draft_competition(folder: Folder, users_file: Path) -> Document:
    """If no file says whom to predict for, the draft comes with a list to save as `users_file`."""
    tables, unreadable = survey(folder)
    if (roles := assign_roles(tables)) is None:
        problem = (
            f"{folder.root}: no file looks like a log, with a column of users and one of items."
        )
        raise InputError(" ".join([problem, *unreadable.values()]))

    items = roles.events.item.entries.values
    if len(spaced := items[items.str.contains(" ", regex=False)]):
        logger.warning(
            "item ids such as %r hold spaces, which a submission can't. "
            "Replace those spaces in every file before you run a track.",
            spaced[0],
        )

    targets, users_csv = roles.targets, None
    if targets is None:
        name = _name_from(folder, users_file)
        user_column = roles.events.user.name if roles.log.table.has_header else USUAL_USER_COLUMN
        users = roles.files.users(roles.log)
        targets = everyone(name, users, user_column)
        users_csv = users.to_frame(name=user_column).to_csv(index=False).encode()
        folder = _with_file(folder, name, users_csv)

    proposal = _propose(folder, roles, targets)
    sections, refused = what_loads(proposal, folder)
    unused = {table.file: UNUSED for table in roles.others if table.file not in proposal.attributes}
    left_out = unreadable | roles.left_out | unused | refused
    return Document(sections, dict(sorted(left_out.items())), users_csv)


def _propose(folder: Folder, roles: FileRoles, targets: Targets) -> Proposal:
    log, events = roles.log, roles.events
    name = Section("", {"name": Guess(folder.root.resolve().stem or "competition")})
    attributes = guess_attributes(
        roles.others, {"users": events.user, "items": events.item.entries}
    )
    holdouts = guess_holdouts(log, events, roles.files.openings, targets)
    tasks = [
        (holdout, guess_track(targets, log, events, holdout, candidates))
        for candidates in ([roles.candidates, None] if roles.candidates else [None])
        for holdout in holdouts
    ]
    return Proposal([name, events.section], attributes, tasks)


def _name_from(folder: Folder, file: Path) -> str:
    """What a competition file for `folder` must call `file`."""
    root, file = folder.root.resolve(), file.resolve()
    return (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()


def _with_file(folder: Folder, name: str, contents: bytes) -> Folder:
    """As the folder will be once the file is saved."""
    path = PurePosixPath(folder.root.as_posix(), name)
    file = DataFile(path, len(contents), lambda: io.BytesIO(contents))
    return replace(folder, files=[*folder.files, file])
