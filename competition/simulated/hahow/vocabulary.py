"""The subjects of the synthetic course site, and the words that go with each."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Subject:
    """A subgroup. Its occupations and recreations are those typical of its whole group."""

    group: str
    name: str
    words: list[str]
    occupations: list[str]
    recreations: list[str]


@dataclass(frozen=True)
class Vocabulary:
    subjects: list[Subject]  # those of one group are neighbours
    phrases: dict[str, list[str]]
    retired_interests: list[str]


@cache
def vocabulary() -> Vocabulary:
    data = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    subjects = [
        Subject(name, subject, words.split(), group["occupations"], group["recreations"])
        for name, group in data["groups"].items()
        for subject, words in group["subjects"].items()
    ]
    return Vocabulary(subjects, data["phrases"], data["retired_interests"])
