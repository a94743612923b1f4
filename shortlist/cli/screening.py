"""The `screen` command."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Encoding,
    Json,
    OneTrack,
    Out,
)
from shortlist.cli.recipe_options import with_recipe_options
from shortlist.cli.terminal import print_json, print_table, with_none

if TYPE_CHECKING:
    from shortlist.api.recipes import RecipeKeywords


@with_recipe_options
def screen(
    data: Data,
    track: OneTrack = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    *,
    options: "RecipeKeywords",
    as_json: Json = False,
) -> None:
    """Rank the features of a --recipe by what each adds to the ranker, without retraining it."""
    from shortlist.api import caveat_lines, load, screen

    with redirect_stdout(sys.stderr):  # The user's code may print.
        table = screen(
            load(data, competition, encoding, out=out), track or "all", out=out, **options
        )
    found = with_none(table).reset_index().to_dict("records")
    if as_json:
        print_json(found)
    else:
        header = ["feature", "gain", "95% interval", "verdict"]
        title = "Share of the ranker's loss that each feature removes, before validation"
        print_table(header, [_cells(**one) for one in found], title)
        print(*(f"{one['note']}\n" for one in found if one["note"]), sep="", end="")
    for line in caveat_lines(table.attrs["caveats"]):
        print(line, file=sys.stderr if as_json else sys.stdout)


def _cells(
    name: str, gain: float, low: float | None, high: float | None, verdict: str, note: str
) -> list[str]:
    if low is None:
        return [name, "", "", verdict]
    return [name, f"{gain:+z.2%}", f"{low:+z.2%} to {high:+z.2%}", verdict]
