"""The command line: the list of commands, and how errors end a program."""

import sys
from collections.abc import Sequence

from typer import Typer

from shortlist.commands.backtest import backtest
from shortlist.commands.blend import blend
from shortlist.commands.check import check
from shortlist.commands.compare import compare
from shortlist.commands.demo import demo
from shortlist.commands.explain import explain
from shortlist.commands.fetch import fetch
from shortlist.commands.init import init
from shortlist.commands.keywords import keywords
from shortlist.commands.rate import rate
from shortlist.commands.report import report
from shortlist.commands.runs import runs
from shortlist.commands.score import score
from shortlist.commands.similar import similar
from shortlist.commands.stats import stats
from shortlist.commands.submit import submit
from shortlist.commands.table import table
from shortlist.commands.track import track
from shortlist.commands.tune import tune
from shortlist.commands.upload import upload
from shortlist.competition.errors import InputError
from shortlist.streams import plain_streams
from shortlist.terminal import show_progress

QUOTED_LETTERS = 30  # on each side of a stray byte

app = Typer(
    help="From a Kaggle recommendation competition's folder to upload-ready CSVs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(demo, fetch, init, track, score, check, submit),
    *(runs, backtest, compare, blend, explain, report, tune, table, upload),
    *(stats, similar, rate, keywords),
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    with plain_streams(), show_progress():
        try:
            app(arguments, prog_name="shortlist")
        except (InputError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            sys.exit(2)
        except UnicodeEncodeError as error:
            # A path may hold any bytes, so an argument can't be refused until it is used as text.
            text = error.object[max(error.start - QUOTED_LETTERS, 0) : error.end + QUOTED_LETTERS]
            print(f"error: {text!r} holds a byte that isn't UTF-8. Type it again.", file=sys.stderr)
            sys.exit(2)
