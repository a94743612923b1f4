"""A competition file in Python: `competition(data)` gives the keys, and `write` the submission."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import signature
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd

from shortlist.competition.errors import InputError
from shortlist.competition.reading.folder import Folder
from shortlist.competition.reading.frames import is_frame
from shortlist.competition.user_code import blaming, execute

MODULE = "shortlist_competition"  # by which its frames are known in a traceback
FUNCTIONS = {"competition": ["data"], "write": ["predictions", "path"]}
FILE_KEYS = "file", "test", "users", "candidates", "validation", "sample"


@dataclass(frozen=True)
class PythonFile:
    """Its folder isn't on the import path, as that may be the data's, whose code must never run."""

    path: Path  # as it was named
    source: bytes
    writes: bool  # whether it defines `write`
    data: Path  # the folder that `competition` is given
    samples: dict[str, str] = field(default_factory=dict)  # by track, what `write` imitates
    values: Mapping[str, Any] = field(default_factory=dict, repr=False)  # the names that it has set
    unpacked: TemporaryDirectory[str] | None = None  # a zip's files, for as long as this is held

    @classmethod
    def run(cls, path: Path, folder: Folder) -> Self:
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        source, module = path.read_bytes(), ModuleType(MODULE)
        module.__file__ = str(path.resolve())
        sys.modules[MODULE] = module  # A dataclass looks for its module there.
        try:
            execute(source, path, module, _is_own)
        finally:
            sys.modules.pop(MODULE, None)
        values = vars(module)
        for name, parameters in FUNCTIONS.items():
            function = values.get(name)
            fits = _takes(function, *parameters) or _takes(function, *parameters, data="data")
            if not fits and (name == "competition" or name in values):
                raise InputError(f"{path}: needs `def {name}({', '.join(parameters)})`.")
        unpacked = None if folder.root.is_dir() else TemporaryDirectory(prefix="shortlist-")
        data = folder.unpack(Path(unpacked.name)) if unpacked else folder.root.absolute()
        return cls(path, source, "write" in values, data, {}, values, unpacked)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Dask's workers need none of its code, which may not bear pickling."""
        return type(self), (self.path, self.source, self.writes, self.data, self.samples)

    def write(self, predictions: pd.DataFrame, path: Path) -> None:
        if "write" not in self.values:
            raise InputError(f"{self.path}: a pickle doesn't hold its `write`. Load it again.")
        wants_data = "data" in [*signature(self.values["write"]).parameters][2:]
        self._call("write", predictions, path, **({"data": self.data} if wants_data else {}))
        if not path.is_file():
            raise InputError(
                f"{self.path}: `write` must make a file at the `path` that it is given."
            )

    def _call(self, name: str, *arguments: object, **keywords: object) -> Any:
        with blaming(_is_own):
            return self.values[name](*arguments, **keywords)

    def describe(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The keys as a TOML file would hold them, and each DataFrame by the key that names it."""
        keys = self._call("competition", self.data)
        if not isinstance(keys, Mapping):
            raise InputError(
                f"{self.path}: `competition` returned {type(keys).__name__}, but must return a "
                'dict of the competition file\'s keys, such as {"events": {...}, "tracks": {...}}.'
            )
        frames: dict[str, Any] = {}
        # The events come first, as a frame that is given twice goes by its first key.
        ordered = sorted(keys, key=lambda key: key != "events")
        plain = {key: self._plain(keys[key], str(key), frames) for key in ordered}
        if self.writes and isinstance(tracks := plain.get("tracks"), dict):
            for name, track in tracks.items():
                sample = (
                    track.pop("sample", track.get("users")) if isinstance(track, dict) else None
                )
                if isinstance(sample, str) and sample not in frames:
                    self.samples[name] = sample
        return plain, frames

    def _plain(self, value: Any, key: str, frames: dict[str, Any]) -> Any:
        names_a_file = "." in key and key.rpartition(".")[2].partition("[")[0] in FILE_KEYS
        if names_a_file and isinstance(value, pd.Series):
            value = value.to_frame()
        if is_frame(value):
            if not names_a_file:
                raise InputError(f"{self.path}: {key}: is a DataFrame, but this key names no file.")
            name = next((name for name, frame in frames.items() if frame is value), key)
            frames[name] = value
            return name
        if isinstance(value, Mapping):
            return {name: self._plain(one, f"{key}.{name}", frames) for name, one in value.items()}
        if isinstance(value, list | tuple | pd.Index | pd.Series | np.ndarray):
            return [self._plain(one, f"{key}[{at}]", frames) for at, one in enumerate(value)]
        if names_a_file and isinstance(value, str | PathLike):
            return self._name_in_data(value)
        return value.item() if isinstance(value, np.generic) else value

    def _name_in_data(self, file: str | PathLike[str]) -> str:
        """`data / "train.csv"` as `train.csv`, so that the data can move and keep its cache."""
        path = Path(file)
        return path.relative_to(self.data).as_posix() if self.data in path.parents else str(file)


def _takes(function: Any, *arguments: str, **keywords: str) -> bool:
    try:
        signature(function).bind(*arguments, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def _is_own(names: Mapping[str, Any]) -> bool:
    return names.get("__name__") == MODULE
