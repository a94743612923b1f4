"""A draft as TOML. A comment above each key gives its reason, or the choices of a question."""

import re
import textwrap
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from shortlist.competition.errors import InputError
from shortlist.competition.spec import OPEN

WIDTH = 100
GIVEN = "As `init` was told."
PREAMBLE = "Drafted by `shortlist init`. The comment above each key gives its reason."

Value: TypeAlias = str | bool | int | float | Sequence["Value"] | Mapping[str, "Value"]
Choice: TypeAlias = tuple[Value | None, str]  # with what it means


@dataclass(frozen=True)
class Guess:
    value: Value | None  # None leaves the key out
    reason: str = ""
    from_rules: bool = False  # only the competition's rules can confirm it
    choices: Sequence[Choice] = ()  # of an open question. The first stands in for its answer


Keys: TypeAlias = dict[str, Guess]


class Unproven(Exception):
    """The tables prove no TOML file, for the reason given."""


@dataclass(frozen=True)
class Section:
    heading: str  # such as "[events]"; empty for the keys at the top
    keys: Keys

    def path(self, key: str) -> str:
        """Such as `events.user`."""
        return f"{self.heading.strip('[]')}.{key}".lstrip(".")

    def listed(self, key: str) -> list[str]:
        """The files or columns that a key names."""
        return _as_list(self.keys[key].value if key in self.keys else None)

    def with_named_columns(self) -> "Section":
        """In a file with no header, each column that has a role is named after it."""
        columns = self.keys.get("columns")
        if columns is None or not isinstance(numbered := columns.value, list):
            return self
        roles = {str(one.value): key for key, one in self.keys.items() if one.value in numbered}
        named = {key: replace(self.keys[key], value=key) for key in roles.values()}
        names = [roles.get(str(name), str(name)) for name in numbered]
        return Section(self.heading, self.keys | named | {"columns": replace(columns, value=names)})


@dataclass(frozen=True)
class Document:
    sections: list[Section]
    left_out: dict[str, str] = field(default_factory=dict)  # by file, why
    users_csv: bytes | None = None  # a list of target users, where the data has none

    def guesses(self) -> list[tuple[Section, str, Guess]]:
        return [(section, *pair) for section in self.sections for pair in section.keys.items()]

    @property
    def to_check(self) -> list[str]:
        """The defaults that only the rules can confirm."""
        flagged = (one for one in self.guesses() if one[2].from_rules)
        return [f"{section.heading} {key} = {spell(one.value)}" for section, key, one in flagged]

    @property
    def questions(self) -> dict[str, list[str]]:
        """By key, the question and then its choices."""
        return {s.path(key): _question(one) for s, key, one in self.guesses() if one.choices}

    def as_toml(self, *, with_stand_ins: bool = False) -> str:
        notes = [comment(f"Left out {part}: {why}") for part, why in self.left_out.items()]
        sections = [_section(section, with_stand_ins) for section in self.sections]
        return "\n\n".join(map("\n".join, [comment(PREAMBLE), *sections, *notes])) + "\n"


@dataclass(frozen=True)
class Answers:
    """What the user said, by a key such as `holdout.take`: TOML, bare text, or `none`."""

    given: Mapping[str, str]

    def __getitem__(self, key: str) -> Value | None:
        text = self.given.get(key, "none")
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"value = {text}")["value"]
        return None if text == "none" else text

    def files(self, key: str) -> list[str]:
        return _as_list(self[key])

    def allow(self, key: str, name: str) -> bool:
        """Whether `name` is the answer to `key`, or there is no answer."""
        return key not in self.given or name in (self[key], self.given[key])

    def ask(self, key: str, text: str, choices: Sequence[Choice], only: bool = True) -> Guess:
        """The choice that was given, or the one that fits, or else an open question."""
        if key not in self.given:
            is_fact = len(choices) == 1 and choices[0][0] is not None
            return Guess(*choices[0]) if is_fact else Guess(choices[0][0], text, False, choices)
        meant = [value for value, _ in choices if value in (self[key], self.given[key])]
        if only and not meant:
            listed = ", ".join(spell(value) for value, _ in choices)
            raise InputError(f"--answer {key}={self.given[key]}: the choices are {listed}.")
        return Guess(meant[0] if meant else self[key], GIVEN)

    def applied(self, section: Section) -> Section:
        """With its keys that were given unasked, such as the metric."""
        names = [n for key in self.given if section.path(n := key.rpartition(".")[2]) == key]
        told = {name: Guess(self[section.path(name)], GIVEN) for name in names}
        asked = {name: one for name, one in section.keys.items() if one.reason == GIVEN}
        return replace(section, keys=section.keys | told | asked)


def spell(value: Value | None) -> str:
    """A value as TOML writes it, and None as `none`."""
    if isinstance(value, str):
        return '"' + printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(value, Sequence):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, Mapping):
        keys = [key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else spell(key) for key in value]
        pairs = ", ".join(map("{} = {}".format, keys, map(spell, value.values())))
        return f"{{ {pairs} }}" if pairs else "{}"
    return str(value).lower()


def printable(text: str) -> str:
    """With TOML's escapes for line breaks, terminal codes and whatever else can't be seen."""
    text = text.replace("\t", "\\t")
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08X}" for letter in text)


def listing(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _as_list(value: Value | None) -> list[str]:
    return [*map(str, value if isinstance(value, list) else filter(None, [value]))]


def _question(guess: Guess) -> list[str]:
    values = [spell(value) + " (delete the line)" * (value is None) for value, _ in guess.choices]
    meanings = [meaning and f": {meaning}" for _, meaning in guess.choices]
    return [guess.reason, *map("  {}{}".format, values, meanings)]


def _section(section: Section, with_stand_ins: bool) -> list[str]:
    lines = [section.heading] if section.heading else []
    for name, guess in section.keys.items():
        value = guess.value
        if guess.choices and not with_stand_ins:
            value, (text, *choices) = OPEN, _question(guess)
            lines += comment(f"OPEN QUESTION: {text}")
            lines += [line for choice in choices for line in comment(choice, "#     ")]
        elif value is not None or guess.from_rules:
            lines += comment("CHECK THE RULES: " * guess.from_rules + guess.reason)
        if value is not None:
            lines.append(f"{name} = {spell(value)}")
    return lines


def comment(text: str, indent: str = "# ") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, "# ", indent, break_on_hyphens=False)
    return wrapper.wrap(printable(text))
