"""`track`: score tracks on the validation window, and write the files to upload."""

from typing import Annotated

from typer import Argument, Option

from shortlist.commands.arguments import (
    DEFAULT_OUT,
    CompetitionFile,
    Data,
    Json,
    Out,
    Overrides,
    Seed,
    SettingsFile,
)


def track(
    names: Annotated[list[str], Argument(metavar="NAME...", help="Tracks, or `all`.")],
    data: Data,
    competition: CompetitionFile = None,
    out: Out = DEFAULT_OUT,
    model: Annotated[str | None, Option(help="One method alone, in place of the ensemble.")] = None,
    validate_only: Annotated[bool, Option("--validate-only", help="Write no submission.")] = False,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    note: Annotated[str, Option(help="Shown beside the run by `runs`.")] = "",
    as_json: Json = False,
) -> None:
    """Score tracks on the validation users, and write their submissions."""
    from competition.load import load_competition
    from shortlist.recipe import Recipe
    from shortlist.settings import read_settings
    from shortlist.summary import print_summary
    from shortlist.track import Origin, run_tracks

    recipe = Recipe(read_settings(settings_file, overrides or []), seed, model)
    run = run_tracks(
        load_competition(data, competition),
        names,
        recipe,
        out,
        validate_only=validate_only,
        note=note,
        origin=Origin.of(data, competition),
    )
    print_summary(run, as_json)
