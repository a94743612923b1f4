"""`backtest`: the recipe on several folds, kept as a run."""

from typing import Annotated

from typer import Option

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
from shortlist.cli.recipe_arguments import (
    EffortOption,
    Model,
    Note,
    Scheduler,
    TrackNames,
    WorkerCount,
    cluster_for,
)


def backtest(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    folds: Annotated[int, Option(help="How many, from the validation fold back.")] = 3,
    effort: EffortOption = "default",
    model: Model = None,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score the recipe on the validation fold and on those before it."""
    from shortlist.cli.summary import print_backtest
    from shortlist.competition.load import load_competition
    from shortlist.pipeline.backtest import run_backtest
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.settings import read_settings

    cluster = cluster_for(workers, scheduler)
    loaded = load_competition(data, competition, encoding)
    recipe = Recipe(read_settings(settings_file, overrides or [], loaded, effort), seed, model)
    with cluster as chosen:
        run = run_backtest(loaded, names, recipe, out, folds=folds, note=note, workers=chosen)
    print_backtest(run, as_json)
