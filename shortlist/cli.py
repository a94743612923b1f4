"""The command line: the list of commands, and how errors end a program."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from typer import Typer

from competition.errors import InputError
from shortlist import commands
from shortlist.terminal import show_progress

app = Typer(
    help="From a Kaggle recommendation competition's folder to upload-ready CSVs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for module in iter_modules(commands.__path__):
    if command := getattr(import_module(f"shortlist.commands.{module.name}"), module.name, None):
        app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with show_progress():
            app(arguments, prog_name="shortlist")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
