"""From a folder to a competition file that loads once its questions are answered."""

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
from shortlist.drafting.attributes import guess_attributes, matches
from shortlist.drafting.document import Answers, Document, Guess, Keys, Section, listing, spell
from shortlist.drafting.doubts import doubts
from shortlist.drafting.fields import FEW, MOST, Field
from shortlist.drafting.hints import Hint
from shortlist.drafting.log import find_log
from shortlist.drafting.reading import Reading, read_log
from shortlist.drafting.related import is_answers
from shortlist.drafting.rows import read_rows, read_wide
from shortlist.drafting.sample import Targets, find_targets
from shortlist.drafting.survey import SurveyedTable, require_readable_log, survey
from shortlist.drafting.track import USUAL_USER_COLUMN, allowed_items, offered_items, track_keys

logger = logging.getLogger("shortlist")

ALSO_READ = "also_read"  # no key of a competition file: its one answer is to delete it
OF_THE_LOG = "events.file", "events.user", "events.item"
SPACED = "item ids such as %r hold spaces, which a submission can't. Replace those in every file."


def draft_competition(folder: Folder, users_file: Path, answers: Answers) -> Document:
    """If no file says whom to predict for, the draft comes with a list to save as `users_file`."""
    tables, unreadable = survey(folder)
    left_out, users_csv = dict(unreadable), None
    targets, reading = _checked(tables, answers, left_out)
    if reading is None:
        problem = "no file looks like a log, with a column of users and one of items."
        if told := [f"{key}={text}" for key, text in answers.given.items() if key in OF_THE_LOG]:
            problem = f"no log fits --answer {' and '.join(told)}. Check the spelling."
        raise InputError(" ".join([f"{folder.root}:", problem, *left_out.values()]))
    if "events.file" not in answers.given:
        require_readable_log(folder, reading.tables[0], unreadable)
    for spaced in reading.item.values[reading.item.values.str.contains(" ", regex=False)][:1]:
        logger.warning(SPACED, spaced)
    if targets is None:
        targets, folder, users_csv = _everyone(reading, folder, users_file)
    left_out |= reading.left_out | {t.file: "it repeats the sample's ids." for t in targets.copies}
    lookups = [table.lookup[0] for table in reading.tables if table.lookup]
    used = [table.file for table in (*targets.tables, *reading.tables, *lookups)]
    others = [table for table in tables if table.file not in (*used, *left_out)]

    track = track_keys(targets) | allowed_items(others, reading.item, answers) | reading.track
    is_log = {"days", "share"} & reading.holdouts[0].keys()
    owners = [f for t in reading.tables for f in t.fields if f.name == (reading.user or f).name]
    if is_log and not any(map(targets.rows.share_in, owners)):
        track["audience"] = Guess("unseen", "None of these users is in the log.")
    top = Section("", {"name": Guess(folder.root.resolve().stem or "competition")})
    core = [top, Section("[events]", reading.events).with_named_columns()]
    cuts = [Section("[windows]" if "days" in one else "[holdout]", one) for one in reading.holdouts]
    tasks = [[cut, Section("[tracks.main]", track)] for cut in cuts]
    draft = _what_loads(core, guess_attributes(others, reading, answers), tasks, folder, answers)
    draft = replace(draft, left_out=left_out | draft.left_out, users_csv=users_csv)
    draft = _with_unused(draft, others, reading, answers)
    keys = [section.path(key) for section, key, _ in draft.guesses()]
    for key in answers.given.keys() - keys:
        raise InputError(f"{key}: the draft has no such key. {suggest(key, keys)}")
    return draft


def _checked(
    tables: list[SurveyedTable], answers: Answers, left_out: dict[str, str]
) -> tuple[Targets | None, Reading | None]:
    """Each doubt's first choice stands in for its answer, so that the other keys fit that."""
    targets, reading = _read(tables, answers, left_out)
    raised: Keys = {}
    while reading:
        usable = [table for table in tables if table.file not in left_out]
        fresh = (one for one in doubts(reading, targets, usable) if one[0] not in answers.given)
        if (doubt := next(fresh, None)) is None:
            return targets, reading.with_keys(raised)
        key, raised[key] = doubt
        answers = Answers({**answers.given, key: spell(raised[key].value)})
        if (again := _read(tables, answers, left_out))[1]:
            targets, reading = again
    return targets, None


def _read(
    tables: list[SurveyedTable], answers: Answers, left_out: dict[str, str]
) -> tuple[Targets | None, Reading | None]:
    """The first reading that fits. Adds to `left_out` a sample that is for another kind of task."""
    metric = METRICS.get(str(answers["tracks.main.metric"]))
    asked = find_targets(tables, of_pairs=bool(metric and metric.output == PAIRS))
    rest = [table for table in tables if not (asked and table in asked.tables)]
    if asked and (reading := read_rows(rest, asked, answers) or read_wide(rest, asked, answers)):
        return asked, reading
    for table in rest:  # candidates pair users with items too, so they are such only beside a log
        if asked and (items := offered_items(table, asked.rows)):
            log = find_log([other for other in rest if other is not table], asked, answers)
            if log and items.share_in(log.item.entries) > MOST:
                reason = "It has many items for each user. Remove it if any item may be listed."
                (reading := read_log(log)).track["candidates"] = Guess(table.file, reason, True)
                return asked, replace(reading, tables=[*reading.tables, table])
    log = find_log(rest, asked, answers)
    if log is None and asked and len(asked.table) > len(asked.rows) and not asked.of_pairs:
        asked, log = None, find_log(tables, None, answers)  # such as `sample.csv`, a small log
    if log is None or asked is None:
        return None, read_log(log) if log else None
    name, reading = log.user.name, read_log(log)
    pairs = [t for t in log.alike + rest if t.has_header and {name, log.item.name} <= {*t.names}]
    rated = [t for t in pairs if (ids := asked.ids_in(t)) and ids.is_key and ids.name != name]
    known = max(asked.rows.share_in(t[name]) for t in log.alike + rest if name in t.names)
    least = 0 if asked.sample or asked.table.named(Hint.TEST) else 1 - FEW
    if "rows" in reading.track or (known > least and not rated):
        return asked, reading
    reason = "it asks for a number for each pair. To predict ratings, see `shortlist rate`."
    left_out |= {table.file: reason for table in (*asked.tables, *rated) if rated}
    return _read([table for table in rest if table not in rated], answers, left_out)


def _what_loads(
    core: list[Section],
    attributes: dict[str, Section],
    tasks: list[list[Section]],
    folder: Folder,
    answers: Answers,
) -> Document:
    """Keep the `attributes` (by file) that load, and the first of the `tasks` that does."""

    def draft(*sections: Section) -> Document:
        return Document([answers.applied(section) for section in (*core, *sections)])

    def problem(*sections: Section) -> str | None:
        """Tries the very text that would be saved, with the first choice of each question."""
        text = draft(*sections).as_toml(with_stand_ins=True)
        try:
            assemble(parse_spec(tomllib.loads(text), "the draft"), folder)
        except InputError as error:
            return str(error).replace(f"{folder.root.as_posix()}/", "")
        return None

    logger.info("loading the draft")
    if problem(*attributes.values(), *tasks[0]) is None:
        return draft(*attributes.values(), *tasks[0])
    if all(problems := [problem(*task) for task in tasks]):
        raise InputError(f"{folder.root}: no draft was written, as it wouldn't load. {problems[0]}")
    task, kept = tasks[problems.index(None)], list[Section]()
    refused = {"the first guess at the holdout": problems[0]} if problems[0] else {}
    for file, section in attributes.items():
        if found := problem(*kept, section, *task):
            refused[file] = found
        else:
            kept.append(section)
    return replace(draft(*kept, *task), left_out=refused)


def _with_unused(
    draft: Document, others: list[SurveyedTable], reading: Reading, answers: Answers
) -> Document:
    """Says why each table is unused, and asks first if it has anything to do with the rest."""
    named = [one.value for _, key, one in draft.guesses() if key in ("file", "candidates")]
    used = [file for value in named for file in (value if isinstance(value, list) else [value])]
    why, related, (top, *sections) = {}, [], draft.sections
    read = reading.tables + [table for table in others if table.file in used]
    known = {one.name: one for table in read for one in table.fields}
    for table in (table for table in others if table.file not in used):
        keys = [one for one in table.fields if one.name in known and table.has_header]
        is_keyed = any(f.is_key and known[f.name].share_in(f) > MOST for f in keys)
        is_named = table.named(Hint.SAMPLE, Hint.TEST)
        why[table.file] = "it adds nothing about the log's users or items."
        if is_answers(table):
            why[table.file] = "it is named as the answers."
        elif (len(table.fields) > 1 and (is_keyed or matches(table, reading))) or is_named:
            why[table.file] = "it seems to belong to the data, but its role is unclear."
            related.append(table.file)
    if related:
        question = f"Can {listing(related)} be left out? The draft's end says why they are unused."
        choices = [(None, "yes, or you have declared them yourself")]
        top = replace(top, keys=top.keys | {ALSO_READ: answers.ask(ALSO_READ, question, choices)})
    return Document([top, *sections], dict(sorted((why | draft.left_out).items())), draft.users_csv)


def _everyone(reading: Reading, folder: Folder, file: Path) -> tuple[Targets, Folder, bytes]:
    """A list of the test's sessions or else of every user, and the folder once that is saved."""
    assert reading.user
    root, file, own = folder.root.resolve(), file.resolve(), reading.user.name
    name = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
    tables = reading.tables[-1:] if "test" in reading.holdouts[0] else reading.tables
    first, *more = (table[own].values for table in tables if own in table.names)
    users = Field.of(own if tables[0].has_header else USUAL_USER_COLUMN, first.append(more))
    contents = users.values.to_frame(name=users.name).to_csv(index=False).encode()
    path = PurePosixPath(folder.root.as_posix(), name)
    files = [*folder.files, DataFile(path, len(contents), lambda: io.BytesIO(contents))]
    reason = "No file says whom to predict for, so `init` wrote this list of every user."
    targets = Targets(SurveyedTable(name, [users]), users, reason)
    return targets, replace(folder, files=files), contents
