"""A first competition: the demo's, or a competition file drafted from the data."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from shortlist.competition.errors import InputError
from shortlist.competition.load import COMPETITION_FILE, preset_specs
from shortlist.competition.reading.folder import DEMO_FOLDER, Folder
from shortlist.competition.simulated.hahow import write_competition_file, write_demo
from shortlist.init.draft import draft_competition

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


def demo_data(out: Path) -> Path:
    """The folder of a small synthetic competition, which is written unless it is there."""
    data = out / DEMO_FOLDER
    if data.exists():
        logger.info("using the competition already in %s", data)
    else:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".") as draft:
            write_demo(Path(draft, "data"))
            write_competition_file(Path(draft, "data"))
            Path(draft, "data").rename(data)
        logger.info("wrote a synthetic competition to %s", data)
    return data


def init(data: Path, to: Path | None = None) -> Drafted:
    """Draft the competition file of a folder or zip. No file is overwritten."""
    folder = Folder.at(data)
    if to is None:
        if existing := folder.find(COMPETITION_FILE):
            raise InputError(f"{existing}: exists already. For another draft, add --to FILE.")
        for name, spec in preset_specs().items():
            if all(map(folder.find, spec.required_files)):
                return Drafted(preset=name)

    file = to or _usual_place(data, COMPETITION_FILE)
    if os.path.lexists(file):
        raise InputError(f"{file}: exists already. For another draft, add --to FILE.")
    users_file = file.with_name(f"{file.stem}-target-users.csv")
    draft = draft_competition(folder, users_file)
    if draft.users_csv:
        _create(users_file, draft.users_csv)
    _create(file, draft.as_toml().encode())
    return Drafted(
        file=file,
        in_the_folder=file == data / COMPETITION_FILE,
        users_file=users_file if draft.users_csv else None,
        left_out=dict(draft.left_out),
        to_check=list(draft.to_check),
    )


def _usual_place(data: Path, name: str) -> Path:
    """In the folder or beside the zip or, where those are read-only as on Kaggle, here."""
    own_name = f"{data.resolve().stem}.toml"
    place = data / name if data.is_dir() else data.with_name(own_name)
    return place if os.access(place.parent, os.W_OK) else Path(own_name)


def _create(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(contents)
    except FileExistsError:
        raise InputError(f"{path}: exists already. Remove it, or add --to FILE.") from None
