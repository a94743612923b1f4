"""Load a competition from a folder, a zip or DataFrames."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import pyarrow as pa

from shortlist.competition.competition import Competition, Origin
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.holdouts.registry import parse_spec
from shortlist.competition.options import read_toml
from shortlist.competition.python_file import PythonFile
from shortlist.competition.reading.assemble import assemble
from shortlist.competition.reading.folder import Folder, Frames
from shortlist.competition.reading.text_columns import text_columns
from shortlist.competition.spec import Spec
from shortlist.competition.user_code import is_python

COMPETITION_FILE = "competition.toml"
# A folder is taken for a preset's if it holds more than this share of that preset's files.
PRESET_SHARE = 0.5

log = logging.getLogger("shortlist")


def load_competition(
    data: Path, competition: str | None = None, encoding: str | None = None
) -> Competition:
    """`competition` is a file or a preset's name. Without it, `data` shows which is meant.

    A Python file is run, so its name must come from the user, and never from a stored run.
    """
    folder, python, frames = Folder.at(Path(data), encoding), None, dict[str, Any]()
    if competition and is_python(competition):
        python = PythonFile.run(Path(competition), folder)
        keys, frames = python.describe()
        for track, sample in python.samples.items():
            if sample not in folder:
                raise InputError(f"{competition}: tracks.{track}: {folder.root} has no {sample}.")
        spec = parse_spec({"name": python.path.stem, **keys}, competition)
    else:
        spec = _found_spec(folder) if competition is None else _named_spec(competition)
    if competition and Path(competition).is_file():
        competition = str(Path(competition).resolve())
    origin = Origin(str(folder.root.resolve()), competition, encoding, python)
    loaded = _read(spec, Frames(frames, folder), origin)
    pa.default_memory_pool().release_unused()  # Arrow would keep as much again as a long log takes.
    return loaded


def competition_from_frames(spec: Mapping[str, Any], frames: Mapping[str, Any]) -> Competition:
    """`spec` holds a competition file's keys, and `frames` a table for each file that it names."""
    return _read(parse_spec(spec, "the competition"), Frames(frames), Origin())


def _read(spec: Spec, sources: Frames, origin: Origin) -> Competition:
    read = assemble(spec, sources)
    return replace(read, origin=replace(origin, text_columns=text_columns(spec, sources)))


def preset_specs() -> dict[str, Spec]:
    return {name: parse_spec(read_toml(file), name) for name, file in _presets().items()}


def _presets() -> dict[str, Traversable]:
    found = sorted(
        (files("shortlist.competition") / "presets").iterdir(), key=lambda file: file.name
    )
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def _named_spec(name: str) -> Spec:
    presets = _presets()
    if not Path(name).is_file() and name not in presets:
        raise InputError(f"{name!r} is neither a file nor a preset. {suggest(name, presets)}")
    file = Path(name) if Path(name).is_file() else presets[name]
    return parse_spec(read_toml(file), name)


def _found_spec(folder: Folder) -> Spec:
    if file := folder.find(COMPETITION_FILE):
        if Path(file.path.parent) != folder.root:
            log.info("using %s", file)
        return parse_spec(read_toml(cast(Traversable, file)), str(file))
    specs = list(preset_specs().values())
    # A preset is taken even if it lacks a file, so that the error names that file.
    shares = [fmean(folder.find(name) is not None for name in s.required_files) for s in specs]
    if max(shares) <= PRESET_SHARE:
        if (unnamed := folder.root / "competition.py").is_file():
            raise InputError(
                f"{unnamed} is Python, which is run only if you name it. Read it, then add "
                f"--competition {shlex.quote(str(unnamed))}"
            )
        raise InputError(
            f"{folder.root}: has no {COMPETITION_FILE}, nor the files of a preset "
            f"({', '.join(spec.name for spec in specs)}). Draft one with "
            f"`shortlist init --data {folder.root}`, or name one with --competition."
        )
    return specs[shares.index(max(shares))]
