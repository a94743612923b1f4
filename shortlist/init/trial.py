"""Load a draft before anyone sees it, and leave out the parts that the reader refuses."""

import logging
import tomllib
from dataclasses import dataclass

from shortlist.competition.errors import InputError
from shortlist.competition.reading.assemble import assemble
from shortlist.competition.reading.folder import Folder
from shortlist.competition.spec import Spec
from shortlist.init.document import Document, Section

logger = logging.getLogger("shortlist")

FIRST_TASK = "the first guess at the holdout and the track"


@dataclass(frozen=True)
class Proposal:
    core: list[Section]  # the name and the events
    attributes: dict[str, Section]  # by file; the draft can do without any of them
    tasks: list[tuple[Section, Section]]  # a holdout with its track, the likeliest first


def what_loads(proposal: Proposal, folder: Folder) -> tuple[list[Section], dict[str, str]]:
    """The sections to keep, and for whatever is left out, the reader's reason."""
    logger.info("loading the draft")
    core, attributes = proposal.core, proposal.attributes
    everything = [*core, *attributes.values(), *proposal.tasks[0]]
    if _problem(everything, folder) is None:
        return everything, {}

    refused: dict[str, str] = {}
    for task in proposal.tasks:
        if (problem := _problem([*core, *task], folder)) is None:
            break
        refused.setdefault(FIRST_TASK, problem)
    else:
        raise _unusable(core[-1], refused[FIRST_TASK], folder)
    kept: list[Section] = []
    for file, section in attributes.items():
        if problem := _problem([*core, *kept, section, *task], folder):
            refused[file] = problem
        else:
            kept.append(section)
    return [*core, *kept, *task], refused


def _problem(sections: list[Section], folder: Folder) -> str | None:
    """Tries the very text that would be saved."""
    try:
        assemble(Spec.parse(tomllib.loads(Document(sections).as_toml()), "the draft"), folder)
    except InputError as error:
        return str(error).replace(f"{folder.root.as_posix()}/", "")
    return None


def _unusable(events: Section, problem: str, folder: Folder) -> InputError:
    file, user, item = (events.keys[key].value for key in ("file", "user", "item"))
    return InputError(
        f"{folder.root}: the log seems to be {file}, with users in {user!r} and items in {item!r}, "
        f"but no draft was written, as it wouldn't load. {problem}"
    )
