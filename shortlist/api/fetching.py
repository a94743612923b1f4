"""Put a Kaggle competition's files into a folder: all of them, or none."""

import filecmp
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from shortlist.api.data import File
from shortlist.competition.atomic import publish
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.load import COMPETITION_FILE, preset_specs
from shortlist.execution.progress import with_progress
from shortlist.execution.scratch import clear_dead_drafts, new_draft
from shortlist.submissions.kaggle.client import KaggleError
from shortlist.submissions.kaggle.download import download_archive

DRAFT = ".fetch-{}"
SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")


@dataclass(frozen=True)
class Fetched:
    kaggle: str  # the competition's slug
    preset: str | None
    runnable: bool  # whether a preset or a competition file covers them
    files: list[str]  # within the folder, including those that were there already


def fetch(name: str, data: File) -> Fetched:
    """Download a competition's files into the folder `data`. No file is overwritten.

    `name` is a slug, or a preset, which stands for the first of its slugs that the account can use.
    """
    data = Path(data)
    preset, slugs = _resolve(name)
    if data.exists() and not data.is_dir():
        raise InputError(f"{data} is a file. Name a folder for the competition's files.")
    clear_dead_drafts(data, DRAFT)
    with _folder(data), new_draft(data, DRAFT) as draft:
        slug, archive = _download_any(slugs, draft / "download")
        unpacked = draft.resolve() / "files"
        files = _unpack(slug, archive, unpacked)
        _move_in(files, unpacked, data)
    runnable = bool(preset) or (data / COMPETITION_FILE).is_file()
    return Fetched(slug, preset, runnable, [file.as_posix() for file in files])


def _resolve(name: str) -> tuple[str | None, list[str]]:
    """The preset that `name` means, if any, and the slugs to try."""
    presets = {
        preset: [track.kaggle for track in spec.tracks.values() if track.kaggle]
        for preset, spec in preset_specs().items()
    }
    if presets.get(name):
        return name, presets[name]
    if not SLUG.fullmatch(name):
        raise InputError(
            f"{name!r} is neither a slug, as in kaggle.com/competitions/SLUG, nor a preset. "
            f"{suggest(name, presets)}"
        )
    return next((preset for preset, slugs in presets.items() if name in slugs), None), [name]


def _download_any(slugs: Sequence[str], folder: Path) -> tuple[str, Path]:
    refusals = []
    for slug in slugs:
        try:
            return slug, download_archive(slug, folder)
        except KaggleError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            refusals.append(error)
    raise refusals[0]


def _unpack(slug: str, archive: Path, folder: Path) -> list[Path]:
    """The files, relative to `folder`. `extract` checks each one's sum, and keeps it inside."""
    try:
        with ZipFile(archive) as packed:
            members = [member for member in packed.infolist() if not member.is_dir()]
            _require_space(slug, sum(member.file_size for member in members), archive)
            paths = {
                Path(packed.extract(member, folder))
                for member in with_progress(members, len(members), "unpacking")
            }
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"the download of {slug} is damaged ({error}). Nothing was kept, so try again."
        ) from None
    if not paths:
        raise InputError(f"{slug} has no files on Kaggle.")
    return sorted(path.relative_to(folder) for path in paths)


def _require_space(slug: str, size: int, place: Path) -> None:
    if size > (free := shutil.disk_usage(place).free):
        raise InputError(
            f"the files of {slug} unpack to {size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are "
            "free. Nothing was kept. Name a folder on a larger disk."
        )


def _move_in(files: Sequence[Path], source: Path, data: Path) -> None:
    new = []
    for file in files:
        if not os.path.lexists(data / file):
            new.append(file)
        elif not filecmp.cmp(source / file, data / file, shallow=False):
            raise InputError(
                f"{data / file} is already there, and differs from Kaggle's. Nothing was changed. "
                "Move it away, or name another folder."
            )
    with ExitStack() as undo:
        for file in new:
            undo.enter_context(_folder((data / file).parent))
            publish(source / file, data / file)
            undo.callback((data / file).unlink)
        undo.pop_all()


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    """Make a folder, and remove what was made if the block fails."""
    made = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for folder in made:
            with suppress(OSError):
                folder.rmdir()
        raise
