"""The command line of a benchmark."""

import sys
from collections.abc import Callable

import typer

from competition.errors import InputError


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
