"""Settings as text: reading `--settings` and `--set`, and writing the file that `tune` finds."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shortlist.competition.atomic import atomic
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.options import dotted, read_toml
from shortlist.pipeline.settings import PART_LISTS, Settings
from shortlist.pipeline.settings_layers import named_parts, parse_settings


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


def changes_from_defaults(
    settings: Settings, competition: Competition | None = None
) -> dict[str, Any]:
    """The settings that differ from the competition's defaults, by dotted key."""
    defaults = dotted(parse_settings({}, competition=competition).as_dict())
    values = dotted(settings.as_dict()).items()
    changes = {key: value for key, value in values if value not in (defaults.get(key), None, {})}
    for key in filter(changes.__contains__, PART_LISTS):
        if not {*changes[key]} <= {*settings.trial.keep}:  # A full list would protect them all.
            now, usual = changes.pop(key), defaults[key]
            edits = {
                "+": [n for n in now if n not in usual],
                "-": [n for n in usual if n not in now],
            }
            changes |= {key + sign: names for sign, names in edits.items() if names}
    implied = [*named_parts(changes), *defaults["trial.keep"]]
    kept = [name for name in changes.pop("trial.keep", []) if name not in implied]
    return changes | ({"trial.keep": kept} if kept else {})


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
