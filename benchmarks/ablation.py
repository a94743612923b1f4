"""What each source and feature family is worth, on inner windows.

python benchmarks/ablation.py HAHOW:seen-course HAHOW:unseen-course ONLINE-RETAIL:next-purchases

A cell is the ranker's change in MAP against the defaults, with a 95% paired interval over users.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from script import difference, run_script
from shortlist.pipeline.inner import inner_folds, inner_precisions
from shortlist.pipeline.training import Trainer

from shortlist.cache import Cache
from shortlist.competition.load import load_competition
from shortlist.features.families import FAMILIES
from shortlist.pipeline.passes import pass_history
from shortlist.pipeline.recipe import Recipe
from shortlist.settings import DEFAULT_SOURCES, parse_settings
from shortlist.terminal import print_table, quietly

OTHER_SOURCES = ["item-knn", "als", "naive-bayes", "word2vec"]


def variants() -> dict[str, dict[str, Any]]:
    changes: dict[str, dict[str, Any]] = {"without the learned forecast": {"demand.windows": 0}}
    for key, defaults in {"sources": DEFAULT_SOURCES, "features": FAMILIES}.items():
        for name in defaults:
            changes[f"without {name}"] = {key: [other for other in defaults if other != name]}
    return changes | {
        f"with {name}": {"sources": [*DEFAULT_SOURCES, name]} for name in OTHER_SOURCES
    }


def column(data: Path, name: str, changes: list[dict[str, Any]], cache: Cache) -> list[str]:
    competition = load_competition(data)
    track = competition.track(name)

    def trainer(change: dict[str, Any]) -> Trainer:
        settings = parse_settings({"blend.weights.ranker": 1, **change})
        return Trainer(competition, Recipe(settings), cache)

    folds = inner_folds(pass_history(trainer({}), track, "validation"), track)
    default = inner_precisions(trainer({}), folds, track)
    changed = (inner_precisions(trainer(change), folds, track) for change in changes)
    return [f"{default.mean():.4f}", *(difference(default, other) for other in changed)]


def main(
    cases: Annotated[list[str], typer.Argument(metavar="DATA:TRACK...")],
    only: Annotated[str, typer.Option(help="Run the recipes whose names hold this.")] = "",
) -> None:
    """Leave each default out, and add each of the others, one at a time."""
    places = [case.rpartition(":")[::2] for case in cases]
    recipes = {name: change for name, change in variants().items() if only in name}
    with TemporaryDirectory() as scratch, quietly():
        cache = Cache(Path(scratch))
        columns = [column(Path(data), track, [*recipes.values()], cache) for data, track in places]
    header = ["recipe", *(f"{Path(data).name} {track}" for data, track in places)]
    print_table(header, zip(["defaults", *recipes], *columns, strict=True))


if __name__ == "__main__":
    run_script(main)
