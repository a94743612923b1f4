"""The one exception that users are meant to see, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

MAX_SEED = 2**31 - 1


class InputError(Exception):
    """Bad input or usage. The message says where, what is wrong and what to do."""


def require_whole(name: str, value: object, least: int, most: int) -> None:
    """For an argument from Python, whose type no command line has checked."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}, but must be a whole number from {least} to {most}.")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them if none is near."""
    known = list(known)
    if nearest := get_close_matches(name, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."
