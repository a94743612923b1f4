"""The command line of a benchmark."""

import sys
from collections.abc import Callable

import typer

from shortlist.competition.arrays import Floats
from shortlist.competition.errors import InputError
from shortlist.store.intervals import interval


def run_script(*commands: Callable[..., None]) -> None:
    """Several functions become sub-commands. Bad input ends in a message and status 2."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    for command in commands:
        app.command()(command)
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def difference(before: Floats, after: Floats) -> str:
    """The paired change in a mean with its 95% interval, or a dash if no user's score moved."""
    if (before == after).all():
        return "-"
    low, high = interval(after - before)
    return f"{(after - before).mean():+.4f} ({low:+.4f}, {high:+.4f})"
