"""`table`: the training table as Parquet, for a model of the user's own."""

from pathlib import Path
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
from shortlist.cli.recipe_arguments import EffortOption
from shortlist.cli.run_arguments import DataTrack, choose_track
from shortlist.cli.terminal import print_json


def table(
    data: Data,
    track: DataTrack = None,
    to: Annotated[Path | None, Option(help="Where to write, if not OUT/table/TRACK.")] = None,
    folds: Annotated[int, Option(help="How many, from the validation fold back.")] = 3,
    keep_negatives: Annotated[
        float, Option(metavar="SHARE", help="Of the folds before the validation fold.")
    ] = 1.0,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    effort: EffortOption = "default",
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Write each fold's candidates, features and labels, and the rows to predict, as Parquet."""
    from shortlist.api import TrainingTable, load
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.settings import read_settings

    loaded = load(data, competition, encoding)
    chosen = choose_track(loaded, track)
    recipe = Recipe(read_settings(settings_file, overrides or [], loaded, effort), seed)
    made = TrainingTable(loaded, chosen, recipe, out, folds, keep_negatives)
    files = made.write(to or out / "table" / chosen.name)
    if as_json:
        print_json({"folds": made.folds, "features": made.features, "files": [*map(str, files)]})
    else:
        print(f"{len(made.features)} features. Fold 0 is the validation fold.", *files, sep="\n")
