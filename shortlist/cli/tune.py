"""`tune`: search settings on inner folds, and write the best to a settings file."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shortlist.cli.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Encoding,
    Json,
    Out,
    Overrides,
    Seed,
    SettingsFile,
)
from shortlist.cli.recipe_arguments import EffortOption
from shortlist.cli.terminal import print_json, print_table
from shortlist.competition.extras import require_extra


def tune(
    data: Data,
    model: Annotated[str | None, Argument(help="A generator's name, `ranker` or `demand`.")] = None,
    space: Annotated[
        Path | None, Option(help="A TOML file of ranges or choices, for any settings.")
    ] = None,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    track: Annotated[str | None, Option(help="By default, the first.")] = None,
    seconds: Annotated[float, Option(min=0, help="The time budget.")] = 300,
    trials: Annotated[int | None, Option(min=1, help="Stop after this many more.")] = None,
    effort: EffortOption = "default",
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Search settings on inner folds. Run it again to go on searching."""
    require_extra("tune", "optuna", by="tune")
    from shortlist.competition.load import load_competition
    from shortlist.competition.options import read_toml
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.settings import read_settings
    from shortlist.pipeline.track import choose_tracks
    from shortlist.runs.tuning.plan import Plan
    from shortlist.runs.tuning.search import Budget, search

    loaded = load_competition(data, competition, encoding)
    start = Recipe(read_settings(settings_file, overrides or [], loaded, effort), seed)
    chosen = choose_tracks(loaded, [track or "all"])[0]
    plan = Plan.of(start, model, read_toml(space) if space else None)
    found = search(loaded, chosen, plan, out / "tuning", Budget(seconds, trials))
    scores, metric = {"start": found.start_score, "best": found.best_score}, chosen.metric
    if as_json:
        print_json(
            {
                "metric": metric.name,
                metric.name: scores,
                "trials": len(found.scores),
                "best": found.best,
                "improved": found.improved,
                "luck": found.luck,
                "file": str(found.file),
            }
        )
        return
    scored = f"{plan.alone} alone" if plan.alone else "the ensemble"
    title = (
        f"{metric} of {scored} on inner folds of {chosen.name}, after {len(found.scores)} trials"
    )
    print_table(["settings", str(metric)], scores.items(), title)
    print(found.verdict)
    if found.improved:
        print("It was chosen on these folds, so confirm it by giving `track` these options:")
        print(shlex.join(["--settings", str(found.file)]))
