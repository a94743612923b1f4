"""Users' text, made safe to print and to store."""

import re

from shortlist.competition.errors import InputError

# All control characters but tab and newline, and the marks that reorder a line's text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
FORMULA_MARKS = "=", "+", "-", "@"


def without_controls(page: str) -> str:
    """Remove control characters, which HTML escaping lets through to a browser or terminal."""
    return CONTROLS.sub(" ", page)


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def as_cell(text: str) -> str:
    """Text for a CSV cell: one line, with no prefix that a spreadsheet would run as a formula."""
    line = CONTROLS.sub(" ", text).replace("\t", " ").replace("\n", " ")
    return "'" * line.lstrip().startswith(FORMULA_MARKS) + line


def valid_text(text: str) -> str:
    """Replace each byte of an argument that wasn't UTF-8 with `?`, so that it can be stored."""
    return text.encode(errors="replace").decode()


def require_utf8(argument: str) -> str:
    """Refuse an argument that isn't UTF-8, where it must be stored exactly."""
    if valid_text(argument) != argument:
        raise InputError(f"{argument!r} holds a byte that isn't UTF-8. Type it again.")
    return argument
