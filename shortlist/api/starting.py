"""A first competition: the demo's, or a competition file drafted from the data."""

import logging
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from shortlist.api.data import File
from shortlist.competition.atomic import atomic, publish
from shortlist.competition.errors import InputError
from shortlist.competition.load import COMPETITION_FILE, preset_specs
from shortlist.competition.reading.folder import DEMO_FOLDER, Folder
from shortlist.competition.simulated.hahow import write_competition_file, write_demo
from shortlist.drafting.document import Answers, Unproven
from shortlist.drafting.draft import draft_competition
from shortlist.drafting.examples import nearest_example
from shortlist.drafting.python_file import python_file
from shortlist.drafting.survey import Survey, survey

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Drafted:
    """The competition file that `init` wrote, or the preset that made one needless."""

    preset: str | None = None
    file: Path | None = None
    in_the_folder: bool = False  # so it is found without --competition
    users_file: Path | None = None  # written if no file says whom to predict for
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason for each
    to_check: list[str] = field(default_factory=list)
    questions: dict[str, list[str]] = field(default_factory=dict)  # by key; then their choices
    to_complete: list[str] = field(default_factory=list)  # of a Python file: why, and an example


def demo_data(out: Path) -> Path:
    """The folder of a small synthetic competition, which is written unless it is there."""
    data = out / DEMO_FOLDER
    if data.exists():
        logger.info("using the competition already in %s", data)
    else:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".", ignore_cleanup_errors=True) as draft:
            write_demo(Path(draft, "data"))
            write_competition_file(Path(draft, "data"))
            publish(Path(draft, "data"), data)
        logger.info("wrote a synthetic competition to %s", data)
    return data


def init(
    data: File,
    to: File | None = None,
    *,
    metric: str | None = None,
    k: int | None = None,
    days: int | None = None,
    answers: Mapping[str, str | int] | None = None,
) -> Drafted:
    """Draft the competition file of a folder or zip. `answers` are by key, such as `holdout.take`.

    Where the tables prove no TOML file, or `to` ends in `.py`, it writes a Python file to complete.
    No file is overwritten, except an unedited draft with open questions.
    """
    data = Path(data)
    folder = Folder.at(data)
    file = Path(to) if to else _usual_place(data, COMPETITION_FILE)
    rules = {
        "tracks.main.metric": metric and metric.lower(),
        "tracks.main.k": k,
        "windows.days": days,
    }
    given = {key: str(value) for key, value in rules.items() if value is not None}
    given |= {key: str(value) for key, value in (answers or {}).items()}
    if not _is_unanswered(file):
        existing = file if os.path.lexists(file) else to is None and folder.find(COMPETITION_FILE)
        if existing:
            raise InputError(f"{existing}: exists already. For another draft, add --to FILE.")
    if to is None:
        for name, spec in preset_specs().items():
            if all(map(folder.find, spec.required_files)):
                return Drafted(preset=name)

    users_file = file.with_name(f"{file.stem}-target-users.csv")
    if file.exists():  # the earlier draft's list of users is no part of the data
        folder = replace(
            folder, files=[one for one in folder.files if one.path.name != users_file.name]
        )
    found, told = survey(folder), Answers(given)
    if file.suffix.lower() == ".py":
        return _to_complete(file, found, [], told)
    try:
        draft = draft_competition(folder, found, users_file, told)
    except Unproven as reason:
        # No `import` can name a file with a hyphen, so it can't run in place of some module.
        file = file.with_name(f"competition-{file.stem if to else data.resolve().stem}.py")
        return _to_complete(file, found, [f"No TOML file was drafted: {reason}"], told)
    text = draft.as_toml().encode()
    with atomic(file) as stream:
        stream.write(text + _seal(text) if draft.questions else text)
        stream.flush()
        if draft.users_csv:
            _save_new(users_file, draft.users_csv)
    return Drafted(
        file=file,
        in_the_folder=file == data / COMPETITION_FILE,
        users_file=users_file if draft.users_csv else None,
        left_out=dict(draft.left_out),
        to_check=draft.to_check,
        questions=draft.questions,
    )


def _to_complete(file: Path, found: Survey, reasons: list[str], answers: Answers) -> Drafted:
    notes = [*reasons, nearest_example(found)]
    _save_new(file, python_file(found, notes, answers).encode())
    return Drafted(file=file, to_complete=notes)


def _seal(text: bytes) -> bytes:
    """A last line whose checksum shows that nobody has edited the text above it."""
    return b"\n# Until it is edited, `init` may replace this draft (%08x).\n" % zlib.crc32(text)


def _is_unanswered(file: Path) -> bool:
    text, size = file.read_bytes() if file.is_file() else b"", len(_seal(b""))
    return text[-size:] == _seal(text[:-size])


def _usual_place(data: Path, name: str) -> Path:
    """In the folder or beside the zip or, where those are read-only as on Kaggle, here."""
    own_name = f"{data.resolve().stem}.toml"
    place = data / name if data.is_dir() else data.with_name(own_name)
    return place if os.access(place.parent, os.W_OK) else Path(own_name)


def _save_new(file: Path, contents: bytes) -> None:
    if os.path.lexists(file) and not (file.is_file() and file.read_bytes() == contents):
        raise InputError(f"{file}: exists already. Remove it, or add --to FILE.")
    with atomic(file) as stream:
        stream.write(contents)
