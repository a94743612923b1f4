"""The command line: the list of commands, and how errors end a program."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

from typer import Exit, Option, Typer
from typer.main import get_command

from shortlist.cli.choosing import alike, blend, compare
from shortlist.cli.exploring import keywords, rate, similar, stats
from shortlist.cli.predictions import check, score, submit, upload
from shortlist.cli.running import ablate, backtest, table, track, tune
from shortlist.cli.runs import explain, remake, report, runs
from shortlist.cli.screening import screen
from shortlist.cli.starting import demo, fetch, init
from shortlist.cli.terminal import plain_streams, show_progress
from shortlist.competition.errors import InputError
from shortlist.execution.memory import within_memory
from shortlist.execution.recipe_file import blaming_the_recipe

QUOTED_LETTERS = 30  # on each side of a stray byte
OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = Typer(
    help="From a Kaggle recommendation competition's folder to upload-ready CSVs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        installed = (package.version for package in distributions(name="shortlist"))
        print("shortlist", next(installed, "from a checkout"))
        raise Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None: ...


for command in (
    *(demo, fetch, init, track, score, check, submit),
    *(runs, remake, backtest, compare, alike, blend, explain, report),
    *(screen, ablate, tune, table, upload),
    *(stats, similar, rate, keywords),
):
    app.command()(command)
program = get_command(app)  # calling `app` would build this anew each time


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # The process is ours, and its libraries' many objects are no garbage.
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    with plain_streams(), show_progress():
        try:
            with blaming_the_recipe(), within_memory():
                program(arguments, prog_name="shortlist")
        except (InputError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
        except UnicodeEncodeError as error:
            # A path may hold any bytes, so an argument can't be refused until it is used as text.
            text = error.object[max(error.start - QUOTED_LETTERS, 0) : error.end + QUOTED_LETTERS]
            print(f"error: {text!r} holds a byte that isn't UTF-8. Type it again.", file=sys.stderr)
            sys.exit(2)
