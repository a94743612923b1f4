"""From a folder's tables to a TOML competition file that loads once its questions are answered."""

import io
import logging
import tomllib
from dataclasses import replace
from pathlib import Path, PurePosixPath

from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.registry import parse_spec
from shortlist.competition.metrics.metric import PAIRS
from shortlist.competition.metrics.registry import METRICS
from shortlist.competition.reading.assemble import assemble
from shortlist.competition.reading.files import DataFile
from shortlist.competition.reading.folder import Folder
from shortlist.drafting.document import Answers, Document, Guess, Section, Unproven, listing
from shortlist.drafting.fields import FEW, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.log import find_log
from shortlist.drafting.reading import Reading, read_log
from shortlist.drafting.rows import read_rows, read_wide
from shortlist.drafting.sample import Targets, find_targets
from shortlist.drafting.side_tables import side_sections
from shortlist.drafting.survey import Survey, SurveyedTable
from shortlist.drafting.track import USUAL_USER_COLUMN, allowed_items, track_keys

logger = logging.getLogger("shortlist")

ALSO_READ = "also_read"  # no key of a competition file: its one answer is to delete it
OF_THE_LOG = "events.file", "events.user", "events.item"
SPACED = "item ids such as %r hold spaces, which a submission can't. Replace those in every file."
UNPLACED = "it has no plain column of the users' or items' ids, or of one of their categories."


def draft_competition(
    folder: Folder, found: Survey, users_file: Path, answers: Answers
) -> Document:
    """If no file says whom to predict for, the draft comes with a list to save as `users_file`."""
    samples = [file for file in found.unreadable if Hint.SAMPLE.fits(_telling_name(file, found))]
    if samples and not any(table.named(Hint.SAMPLE) for table in found.tables):
        raise Unproven(f"{samples[0]} seems to be the sample, but can't be read as a table.")
    targets, reading = _read(found.tables, answers)
    users_csv = None
    for spaced in reading.item.values[reading.item.values.str.contains(" ", regex=False)][:1]:
        logger.warning(SPACED, spaced)
    if targets is None:
        targets, folder, users_csv = _everyone(reading, folder, users_file)
    needless = reading.left_out | {t.file: "it repeats the sample's ids." for t in targets.copies}
    used = [table.file for table in (*targets.tables, *reading.tables)]
    others = [table for table in found.tables if table.file not in (*used, *needless)]

    track = track_keys(targets, reading) | allowed_items(others, targets, reading, answers)
    track |= reading.track
    is_log = {"days", "share"} & reading.holdout.keys()
    are_new = is_log and reading.user and not targets.share_in(reading.user.name, reading.tables)
    if are_new:
        track["audience"] = Guess("unseen", "None of these users is in the log.")
    top = Section("", {"name": Guess(folder.root.resolve().stem or "competition")})
    core = [top, Section("[events]", reading.events).with_named_columns()]
    cut = Section("[windows]" if "days" in reading.holdout else "[holdout]", reading.holdout)
    task = [cut, Section("[tracks.main]", track)]
    others = [table for table in others if table.file not in task[1].listed("candidates")]
    sides = side_sections(others, reading, answers)
    if are_new and _are_queries(reading, [*sides.values()], answers):
        reason = "The users to predict for are new and have text, so a fold hides whole users."
        rows = {"take": Guess("rows", reason), "test": Guess(targets.table.file, "It lists them.")}
        del track["audience"]
        task = [Section("[holdout]", rows), Section("[tracks.main]", track)]
    declined = [file for file, one in sides.items() if not answers.applied(one).listed("file")]
    needless |= dict.fromkeys(declined, "as `init` was told.")
    wanted = {file: section for file, section in sides.items() if file not in declined}
    draft = _what_loads(core, wanted, task, folder, answers)

    used = [file for section in draft.sections for file in section.listed("file")]
    unused = {t.file: UNPLACED for t in others if t.file not in (*used, *needless)}
    unused |= draft.left_out | found.unreadable
    top, *sections = draft.sections
    if unused:
        question = f"Can {listing(unused)} be left out? The draft's end says why they are unused."
        choices = [(None, "yes, or you have declared them yourself")]
        top = replace(top, keys=top.keys | {ALSO_READ: answers.ask(ALSO_READ, question, choices)})
    keys = [one.path(key) for one in (top, *sections, *sides.values()) for key in one.keys]
    for key in answers.given.keys() - {*keys, ALSO_READ}:
        raise InputError(f"{key}: the draft has no such key. {suggest(key, keys)}")
    return Document([top, *sections], dict(sorted((needless | unused).items())), users_csv)


def _are_queries(reading: Reading, sides: list[Section], answers: Answers) -> bool:
    """Whether a log with no order just gives the labels of users who are known by their text."""
    is_guessed = "share" in reading.holdout and not answers["holdout.take"]
    has_text = any(one.heading == "[users]" and one.listed("text") for one in sides)
    return is_guessed and has_text and "taken" not in reading.events


def _telling_name(file: str, found: Survey) -> str:
    """With its folder's name, if it is alone there, as in `sample_pred/prediction.txt`."""
    path = PurePosixPath(file)
    is_alone = sum(PurePosixPath(other).parent == path.parent for other in found.files) == 1
    return f"{path.parent.name}/{path.name}" if is_alone else path.name


def _read(tables: list[SurveyedTable], answers: Answers) -> tuple[Targets | None, Reading]:
    """The first reading that accounts for the sample's ids."""
    metric = METRICS.get(str(answers["tracks.main.metric"]))
    unclaimed = [table for table in tables if table.file not in answers.files("events.file")]
    asked = find_targets(unclaimed, of_pairs=bool(metric and metric.output == PAIRS))
    rest = [table for table in tables if not (asked and table in asked.tables)]
    if asked and (reading := read_rows(rest, asked, answers) or read_wide(rest, asked, answers)):
        return asked, reading
    log = find_log(rest, asked, answers)
    is_any_list = asked and not (asked.sample or asked.table.named(Hint.TEST))
    if asked and is_any_list and not (log and asked.share_in(log.user.name, rest) > 1 - FEW):
        asked, log = None, find_log(rest, None, answers)  # it lists something other than users
    if log is None:
        if told := [f"{key}={text}" for key, text in answers.given.items() if key in OF_THE_LOG]:
            raise InputError(f"no log fits --answer {' and '.join(told)}. Check the spelling.")
        users = f"the ids in {asked.table.file}" if asked else "users"
        raise Unproven(f"no table has a plain column of {users} beside one of items.")
    for table in (t for t in rest if log.user.name in t.names):
        ids = asked.ids_in(table) if asked else None
        if asked and ids and ids.is_key and log.user.name != ids.name == asked.rows.name:
            advice = "To predict ratings, see `shortlist rate`."
            raise Unproven(f"{table.file} asks for a number for each pair. {advice}")
    return asked, read_log(log)


def _what_loads(
    core: list[Section],
    sides: dict[str, Section],
    task: list[Section],
    folder: Folder,
    answers: Answers,
) -> Document:
    """Keep the side tables (by file) that load."""

    def draft(*sections: Section) -> Document:
        return Document([answers.applied(section) for section in (*core, *sections, *task)])

    def problem(*sections: Section) -> str | None:
        """Tries the very text that would be saved, with the first choice of each question."""
        text, spec = draft(*sections).as_toml(with_stand_ins=True), None
        try:
            assemble(spec := parse_spec(tomllib.loads(text), "the draft"), folder)
        except InputError as error:
            if spec is None and answers.given:  # the fault is in an option, and not in the data
                raise
            return str(error).replace(f"{folder.root.as_posix()}/", "")
        return None

    logger.info("loading the draft")
    if problem(*sides.values()) is None:
        return draft(*sides.values())
    if found := problem():
        raise Unproven(f"the likeliest draft doesn't load. {found}")
    kept, refused = list[Section](), {}
    for file, section in sides.items():
        if found := problem(*kept, section):
            refused[file] = found
        else:
            kept.append(section)
    return replace(draft(*kept), left_out=refused)


def _everyone(reading: Reading, folder: Folder, file: Path) -> tuple[Targets, Folder, bytes]:
    """A list of the test's sessions or else of every user, and the folder once that is saved."""
    assert reading.user
    root, file, own = folder.root.resolve(), file.resolve(), reading.user.name
    name = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
    tables = reading.tables[-1:] if "test" in reading.holdout else reading.tables
    first, *more = (table[own].values for table in tables)
    users = Field.of(own if tables[0].has_header else USUAL_USER_COLUMN, first.append(more))
    contents = users.values.to_frame(name=users.name).to_csv(index=False).encode()
    path = PurePosixPath(folder.root.as_posix(), name)
    files = [*folder.files, DataFile(path, len(contents), lambda: io.BytesIO(contents))]
    reason = "No file says whom to predict for, so `init` wrote this list of every user."
    targets = Targets(SurveyedTable(name, [users]), users, reason)
    return targets, replace(folder, files=files), contents
