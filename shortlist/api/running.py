"""`run` and `backtest`."""

from collections.abc import Sequence
from pathlib import Path

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.recipes import Components, SettingsSource, recipe_from
from shortlist.api.results import Run
from shortlist.cli.recipe_arguments import cluster_for
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.backtest import DEFAULT_FOLDS, run_backtest
from shortlist.pipeline.efforts import Effort
from shortlist.pipeline.track import run_tracks


@showing_steps()
def run(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    out: File = "out",
    effort: Effort = "default",
    model: str | None = None,
    settings: SettingsSource = None,
    generators: Components = (),
    features: Components = (),
    rankers: Components = (),
    seed: int = 0,
    validate_only: bool = False,
    note: str = "",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Score tracks and write their submissions, as the `track` command does.

    `generators` and `features` are functions or classes, and join the built-in ones. `rankers`
    are names, scikit-learn-style models or classes, and take the place of the default ones.
    """
    require_competition(competition, "run")
    recipe = recipe_from(
        competition,
        effort=effort,
        settings=settings,
        generators=generators,
        features=features,
        rankers=rankers,
        seed=seed,
        model=model,
    )
    names = [tracks] if isinstance(tracks, str) else tracks
    with cluster_for(workers, scheduler) as cluster:
        stored = run_tracks(
            competition,
            names,
            recipe,
            Path(out),
            validate_only=validate_only,
            note=note,
            workers=cluster,
        )
    return Run.of(stored, competition, recipe)


@showing_steps()
def backtest(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    folds: int = DEFAULT_FOLDS,
    out: File = "out",
    effort: Effort = "default",
    model: str | None = None,
    settings: SettingsSource = None,
    generators: Components = (),
    features: Components = (),
    rankers: Components = (),
    seed: int = 0,
    note: str = "",
    workers: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Score the recipe on the validation fold and on those before it. The rest is as for `run`."""
    require_competition(competition, "backtest")
    recipe = recipe_from(
        competition,
        effort=effort,
        settings=settings,
        generators=generators,
        features=features,
        rankers=rankers,
        seed=seed,
        model=model,
    )
    names = [tracks] if isinstance(tracks, str) else tracks
    with cluster_for(workers, scheduler) as cluster:
        stored = run_backtest(
            competition, names, recipe, Path(out), folds=folds, note=note, workers=cluster
        )
    return Run.of(stored, competition, recipe)
