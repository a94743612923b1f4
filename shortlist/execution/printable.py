"""Users' text, made safe to print and to store."""

from shortlist.competition.errors import InputError


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def valid_text(text: str) -> str:
    """With `?` for each byte of an argument that wasn't UTF-8, which no file could hold."""
    return text.encode(errors="replace").decode()


def require_utf8(argument: str) -> str:
    """For an argument that must be kept exactly, in a file that can hold only text."""
    if valid_text(argument) != argument:
        raise InputError(f"{argument!r} holds a byte that isn't UTF-8. Type it again.")
    return argument
