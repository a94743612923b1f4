"""`track`: score tracks on the validation fold, and write the files to upload."""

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


def track(
    names: TrackNames,
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    effort: EffortOption = "default",
    model: Model = None,
    validate_only: Annotated[bool, Option("--validate-only", help="Write no submission.")] = False,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Note = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score tracks on the validation users, and write their submissions."""
    from shortlist.cli.summary import print_summary
    from shortlist.competition.load import load_competition
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.settings import read_settings
    from shortlist.pipeline.track import run_tracks

    cluster = cluster_for(workers, scheduler)
    loaded = load_competition(data, competition, encoding)
    recipe = Recipe(read_settings(settings_file, overrides or [], loaded, effort), seed, model)
    with cluster as chosen:
        run = run_tracks(
            loaded, names, recipe, out, validate_only=validate_only, note=note, workers=chosen
        )
    print_summary(run, as_json)
