"""`init`: draft a competition file from the data."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from shortlist.cli.arguments import Data
from shortlist.cli.streams import one_line
from shortlist.competition.errors import InputError


def init(
    data: Data,
    to: Annotated[
        Path | None, Option(help="Write the draft to this new file, not into the folder.")
    ] = None,
) -> None:
    """Look at a folder or zip, and draft its competition file."""
    from shortlist.competition.load import COMPETITION_FILE, preset_specs
    from shortlist.competition.reading.folder import Folder
    from shortlist.init.draft import draft_competition

    folder = Folder.at(data)
    command = ["shortlist", "track", "all", "--data", str(data)]
    if to is None and (existing := folder.find(COMPETITION_FILE)):
        raise InputError(f"{existing}: exists already. For another draft, add --to FILE.")
    covering = [
        name for name, spec in preset_specs().items() if all(map(folder.find, spec.required_files))
    ]
    if to is None and covering:
        _say(f"The preset {covering[0]} covers these files, so they need no competition file. Run:")
        _say(f"  {shlex.join(command)}")
        return

    file = to or _usual_place(data, COMPETITION_FILE)
    if os.path.lexists(file):
        raise InputError(f"{file}: exists already. For another draft, add --to FILE.")
    users_file = file.with_name(f"{file.stem}-target-users.csv")
    draft = draft_competition(folder, users_file)
    if draft.users_csv:
        _create(users_file, draft.users_csv)
        _say(f"No file says whom to predict for, so {users_file} now lists every user.")
    _create(file, draft.as_toml().encode())

    _say(f"Wrote {file}. Its comments give the reason for each guess.")
    for part, reason in draft.left_out.items():
        _say(f"Left out {part}: {reason}")
    _say("Check these against the competition's rules:")
    for line in draft.to_check:
        _say(f"  {line}")
    if file != data / COMPETITION_FILE:
        command += ["--competition", str(file)]
    _say("Then run:")
    _say(f"  {shlex.join(command)}")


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


def _say(line: str) -> None:
    print(one_line(line))
