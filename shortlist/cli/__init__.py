"""The command line: the list of commands, and how errors end a program."""

import sys
from collections.abc import Sequence

from typer import Typer

from shortlist.cli.backtest import backtest
from shortlist.cli.blend import blend
from shortlist.cli.check import check
from shortlist.cli.compare import compare
from shortlist.cli.demo import demo
from shortlist.cli.explain import explain
from shortlist.cli.fetch import fetch
from shortlist.cli.init import init
from shortlist.cli.keywords import keywords
from shortlist.cli.rate import rate
from shortlist.cli.report import report
from shortlist.cli.runs import runs
from shortlist.cli.score import score
from shortlist.cli.similar import similar
from shortlist.cli.stats import stats
from shortlist.cli.streams import plain_streams
from shortlist.cli.submit import submit
from shortlist.cli.table import table
from shortlist.cli.terminal import show_progress
from shortlist.cli.track import track
from shortlist.cli.tune import tune
from shortlist.cli.upload import upload
from shortlist.competition.errors import InputError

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
