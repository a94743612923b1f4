"""What each source and feature family is worth, on the fold before validation.

python -m benchmarks.ablation HAHOW:seen-course HAHOW:unseen-course ONLINE-RETAIL:next-purchases

A cell is the blend's change in score against the defaults, with a 95% paired interval over users.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from benchmarks.script import difference, run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.arrays import Floats
from shortlist.competition.history import History
from shortlist.competition.load import load_competition
from shortlist.execution.cache import Cache
from shortlist.execution.progress import quietly
from shortlist.execution.workers import one_blas_thread
from shortlist.pipeline.evaluate import evaluate
from shortlist.pipeline.job import Job
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import Settings, parse_settings

INNER_FOLD, MOST_ROWS = 1, 10_000


def changes(defaults: Settings, history: History) -> dict[str, dict[str, Any]]:
    """Each part that this data can feed, left out in turn."""
    recipe = Recipe(defaults)
    used = {
        "sources": recipe.sources_for(history, "seen"),
        "features": recipe.families_for(history, "seen"),
        "rankers": defaults.rankers if len(defaults.rankers) > 1 else [],
    }
    forecast = {"the learned forecast": {"demand.windows": 0}} if history.has_calendar else {}
    return forecast | {
        name: {key: [other for other in names if other != name]}
        for key, names in used.items()
        for name in names
    }


def column(data: Path, name: str, only: str, cache: Cache) -> dict[str, str]:
    competition = load_competition(data)
    track = competition.track(name)

    def per_user(change: dict[str, Any]) -> Floats:
        recipe = Recipe(parse_settings(change, competition=competition))
        job = Job(competition, recipe, cache)
        return evaluate(job, [track], INNER_FOLD, most_rows=MOST_ROWS)[name].per_user["blend"]

    default, history = per_user({}), Pass.of(competition, track, INNER_FOLD).history
    return {"defaults": f"{default.mean():.4f}"} | {
        f"without {part}": difference(default, per_user(change))
        for part, change in changes(parse_settings({}, competition=competition), history).items()
        if only in part
    }


def main(
    cases: Annotated[list[str], typer.Argument(metavar="DATA:TRACK...")],
    only: Annotated[str, typer.Option(help="Leave out only the parts whose names hold this.")] = "",
) -> None:
    """Leave each part of the default recipe out, one at a time."""
    places = [case.rpartition(":")[::2] for case in cases]
    with TemporaryDirectory() as scratch, quietly(), one_blas_thread():
        columns = [column(Path(data), track, only, Cache(Path(scratch))) for data, track in places]
    header = ["recipe", *(f"{Path(data).name} {track}" for data, track in places)]
    recipes = dict.fromkeys(recipe for cells in columns for recipe in cells)
    print_table(header, ([recipe, *(cells.get(recipe) for cells in columns)] for recipe in recipes))


if __name__ == "__main__":
    run_script(main)
