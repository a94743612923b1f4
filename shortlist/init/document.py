"""A draft as TOML, in which a comment above each key says why it was guessed."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

WIDTH = 100
RULES_MARK = "CHECK THE RULES:"
PREAMBLE = (
    "Drafted by `shortlist init`. The comment above each key says why it was guessed. "
    "Where the files can't tell, it asks you to check the competition's rules."
)

Value: TypeAlias = str | bool | int | float | Sequence["Value"] | Mapping[str, "Value"]


@dataclass(frozen=True)
class Guess:
    value: Value
    reason: str = ""
    from_rules: bool = False  # only the competition's rules can confirm it


@dataclass(frozen=True)
class Section:
    heading: str  # such as "[events]"; empty for the keys at the top
    keys: dict[str, Guess]

    def with_named_columns(self) -> "Section":
        """In a file with no header, each column that has a role is named after it."""
        columns = self.keys.get("columns")
        if columns is None or not isinstance(numbered := columns.value, list):
            return self
        roles = {
            str(guess.value): key for key, guess in self.keys.items() if guess.value in numbered
        }
        named = {key: replace(self.keys[key], value=key) for key in roles.values()}
        names = [roles.get(str(name), str(name)) for name in numbered]
        return Section(self.heading, self.keys | named | {"columns": replace(columns, value=names)})


@dataclass(frozen=True)
class Document:
    sections: list[Section]
    left_out: dict[str, str] = field(default_factory=dict)  # for a file or a section, why
    users_csv: bytes | None = None  # a list of target users, where the data has none

    @property
    def to_check(self) -> list[str]:
        """The guesses that only the rules can confirm."""
        return [
            f"{section.heading} {name} = {spell(guess.value)}"
            for section in self.sections
            for name, guess in section.keys.items()
            if guess.from_rules
        ]

    def as_toml(self) -> str:
        notes = [_comment(f"Left out {part}: {why}") for part, why in self.left_out.items()]
        paragraphs = [_comment(PREAMBLE), *map(_section, self.sections), *notes]
        return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def spell(value: Value) -> str:
    """A value as TOML writes it."""
    if isinstance(value, str):
        return '"' + printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(value, Sequence):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{spell_key(key)} = {spell(one)}" for key, one in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    return str(value).lower()


def spell_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else spell(key)


def printable(text: str) -> str:
    """With TOML's escapes for line breaks, terminal codes and whatever else can't be seen."""

    def escape(letter: str) -> str:
        if letter == "\t":
            return "\\t"
        return f"\\u{ord(letter):04X}" if letter <= "\uffff" else f"\\U{ord(letter):08X}"

    return "".join(letter if letter.isprintable() else escape(letter) for letter in text)


def listing(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _section(section: Section) -> list[str]:
    lines = [section.heading] if section.heading else []
    for name, guess in section.keys.items():
        lines += _comment(f"{RULES_MARK} {guess.reason}" if guess.from_rules else guess.reason)
        lines.append(f"{name} = {spell(guess.value)}")
    return lines


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )
