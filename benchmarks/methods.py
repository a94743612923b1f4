"""Every method alone on one track, and content blended with collaborative filtering.

python -m benchmarks.methods --data DIR [--track seen-course]

Each is a `track --validate-only` with an empty cache. Neural methods need their extra.
"""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.measure import measure_shortlist
from benchmarks.script import run_script
from shortlist.cli.terminal import print_table
from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.models.registry import GENERATORS
from shortlist.store.folder import find_run

CONTENT_ALONE = "--set word2vec.demand_weight=0"
CONTENT = {"content alone": f"--model word2vec {CONTENT_ALONE}"}
for factors in ("als", "bpr"):
    blend = f"--set sources={factors},word2vec --set blend.weights={{{factors}=2,word2vec=1}}"
    CONTENT[f"{factors} blended with content"] = f"{blend} {CONTENT_ALONE}"
    CONTENT[f"{factors} blended with word2vec"] = blend
    CONTENT[f"{factors} with content inside"] = f"--model {factors} --set {factors}.content=0.3"


def runnable(data: Path, track: str) -> list[str]:
    competition = load_competition(data)
    repeats = competition.folds(competition.track(track)).repeats
    history = competition.holdout().history_before("validation").with_repeats(repeats)
    names = []
    for name, generator in GENERATORS.items():
        with suppress(InputError):
            generator.require(generator.Settings())
            names += [] if generator.lacks(history) else [name]
    return names


def main(data: Annotated[Path, typer.Option()], track: str = "seen-course") -> None:
    """Score and time each method."""
    recipes = {name: f"--model {name}" for name in runnable(data, track)}
    if "word2vec" in recipes:
        recipes |= CONTENT
    rows = []
    for name, options in recipes.items():
        with TemporaryDirectory() as out:
            arguments = "track", track, "--validate-only", "--data", data, "--out", out
            cost = measure_shortlist(*arguments, *options.split())
            score = find_run(Path(out), "latest").track(track).score
        rows.append([name, score and score.value, *cost.cells()])
    print_table(["method", f"{track} score", "seconds", "peak GB"], rows)


if __name__ == "__main__":
    run_script(main)
