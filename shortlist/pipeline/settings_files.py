"""Settings as text: reading `--settings` and `--set`, and writing the file that `tune` finds."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shortlist.competition.atomic import atomic
from shortlist.competition.errors import InputError
from shortlist.competition.options import read_toml


class SettingsOptions(NamedTuple):
    """A command's --settings, and each KEY=VALUE of its --set."""

    file: Path | None = None
    overrides: Sequence[str] = ()

    @property
    def origin(self) -> str:
        """Where an error message says that a bad setting came from."""
        return " or ".join(str(one) for one in (self.file, self.overrides and "--set") if one)

    def layers(self) -> list[dict[str, Any]]:
        """The file's settings, then each override, such as `als.factors=32` or `sources+=svd`."""
        layers = [read_toml(self.file)] if self.file else []
        for override in self.overrides:
            key, equals, text = override.partition("=")
            if not equals:
                raise InputError(f"--set {override}: write KEY=VALUE, such as als.factors=32.")
            layers.append({key.strip(): _value(text.strip())})
        return layers


def write_settings(values: Mapping[str, Any], file: Path) -> None:
    """Write dotted keys and their values as a TOML file."""
    # JSON's numbers, strings, booleans and lists are TOML's too.
    quoted = {f'"{key}"' if key.endswith("+") else key: value for key, value in values.items()}
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in quoted.items()]
    with atomic(file) as stream:
        stream.write("".join(lines).encode())


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that names and paths need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip("[]")
