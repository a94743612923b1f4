"""`tune`: search a model's settings on inner windows, and write the best to a settings file."""

from typing import Annotated

from typer import Argument, Option

from shortlist.commands.arguments import (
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
from shortlist.competition.extras import require_extra
from shortlist.terminal import print_json, print_table


def tune(
    model: Annotated[str, Argument(help="A generator's name, `ranker` or `demand`.")],
    data: Data,
    competition: CompetitionFile = None,
    encoding: Encoding = None,
    out: Out = DEFAULT_OUT,
    track: Annotated[str | None, Option(help="By default, the first.")] = None,
    seconds: Annotated[float, Option(min=0, help="The time budget.")] = 300,
    trials: Annotated[int | None, Option(min=1, help="Stop after this many more.")] = None,
    seed: Seed = 0,
    settings_file: SettingsFile = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Search a model's settings on inner windows. Run it again to go on searching."""
    require_extra("tune", "optuna", by="tune")
    from shortlist.competition.load import load_competition
    from shortlist.pipeline.recipe import Recipe
    from shortlist.pipeline.track import choose_tracks
    from shortlist.settings import read_settings, write_settings
    from shortlist.tuning.search import search

    loaded = load_competition(data, competition, encoding)
    start = Recipe(read_settings(settings_file, overrides or [], loaded.spec), seed)
    chosen = choose_tracks(loaded, [track or "all"])[0]
    tuned = search(loaded, chosen, model, start, out / "tuning", seconds, trials)
    file = tuned.journal.with_suffix(".toml")
    write_settings(tuned.settings, file, loaded.spec)
    scores = {"start": tuned.start_score, "best": tuned.best_score}
    if as_json:
        print_json(
            {
                chosen.metric.name: scores,
                "trials": tuned.trials,
                "best": tuned.best,
                "file": str(file),
            }
        )
        return
    title = (
        f"{chosen.metric} of {model} on inner folds of {chosen.name}, after {tuned.trials} trials"
    )
    print_table(["settings", str(chosen.metric)], scores.items(), title)
    alone = f" --model {model}" if model in start.generators else ""
    print("The best was chosen on these windows, so confirm it by giving `track` these options:")
    print(f"--settings {file}{alone}")
