"""`run`, `backtest` and `tune`: each turns its options into a Recipe, and runs the pipeline."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.display import Displayable
from shortlist.api.recipes import RecipeKeywords, RecipeOptions, takes_recipe_keywords
from shortlist.api.results import Run
from shortlist.api.seeds import Seeds
from shortlist.competition.atomic import copy_file
from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra
from shortlist.competition.options import read_toml
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.progress import showing_steps
from shortlist.execution.workers import Mapper
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.track import DEFAULT_FOLDS, choose_tracks, run_backtest, run_tracks
from shortlist.runs.tuning.outcome import Outcome
from shortlist.store import folder
from shortlist.store.record import caveat_lines

TRIALS_SHOWN = 5


@showing_steps()
@within_memory(LESS_WORK)
@takes_recipe_keywords
def run(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    out: File = "out",
    model: str | None = None,
    seeds: int | None = None,
    validate_only: bool = False,
    submit_only: bool = False,
    to: File | None = None,
    note: str = "",
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[RecipeKeywords],
) -> Run | Seeds:
    """Score tracks and write their submissions, as the `track` command does.

    `generators` and `features` are functions or classes, and join the built-in ones. `rankers`
    are names, scikit-learn-style models or classes, and take the place of the default ones.
    `recipe` is a Python file that sets any of those three, and of which the run keeps a copy.
    With `seeds`, it makes that many runs, whose seeds count up from `seed`.
    `submit_only` skips the validation pass, and `to` is a file to copy the submission to.
    """
    require_competition(competition, "run")
    recipe = RecipeOptions(model=model, **options).resolve(competition)
    names = [tracks] if isinstance(tracks, str) else tracks
    if validate_only and (submit_only or to):
        raise InputError("--validate-only writes no submission, so omit --submit-only and --to.")
    if to is not None:
        _require_destination(Path(to), competition, names, seeds)
    passes: dict[str, Any] = {"validate_only": validate_only, "submit_only": submit_only}
    make = partial(run_tracks, competition, names, out=Path(out), note=note, **passes)
    made = _for_each_seed(make, competition, recipe, seeds, _cluster_for(workers, scheduler))
    if to is not None and isinstance(made, Run):
        copy_file(made.submission(), Path(to))
    return made


def _require_destination(
    to: Path, competition: Competition, names: Sequence[str], seeds: int | None
) -> None:
    """Checked first, so that a slip costs no training."""
    if seeds is not None:
        raise InputError("--to takes one submission, and --seeds makes several. Keep one of them.")
    if len(tracks := dict.fromkeys(competition.tracks if "all" in names else names)) > 1:
        raise InputError(f"--to takes one submission, so name one track: {', '.join(tracks)}.")
    if to.is_dir():
        raise InputError(f"--to {to}: is a folder. Name a file, such as {to / 'submission.csv'}.")
    is_parquet = any(competition.track(name).sample.parquet for name in tracks)
    if is_parquet and not competition.origin.writer and to.suffix.lower() != ".parquet":
        raise InputError(f"--to {to}: the sample is Parquet, so end the name in .parquet.")
    folder = next(parent for parent in to.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--to {to}: {folder} is no folder that can be written to.")


@showing_steps()
@within_memory(LESS_WORK)
@takes_recipe_keywords
def backtest(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    folds: int = DEFAULT_FOLDS,
    out: File = "out",
    model: str | None = None,
    seeds: int | None = None,
    note: str = "",
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[RecipeKeywords],
) -> Run | Seeds:
    """Score the recipe on the validation fold and on those before it. The rest is as for `run`."""
    require_competition(competition, "backtest")
    recipe = RecipeOptions(model=model, **options).resolve(competition)
    names = [tracks] if isinstance(tracks, str) else tracks
    make = partial(run_backtest, competition, names, out=Path(out), folds=folds, note=note)
    return _for_each_seed(make, competition, recipe, seeds, _cluster_for(workers, scheduler))


def _for_each_seed(
    make: Callable[..., folder.Run],
    competition: Competition,
    recipe: Recipe,
    seeds: int | None,
    cluster: AbstractContextManager[Mapper | None],
) -> Run | Seeds:
    recipes = [recipe] if seeds is None else recipe.with_seeds(seeds)
    with cluster as workers:
        runs = [Run.of(make(one, workers=workers), competition, one) for one in recipes]
    return runs[0] if seeds is None else Seeds(runs)


def _cluster_for(
    workers: int | None, scheduler: str | None
) -> AbstractContextManager[Mapper | None]:
    if workers is None and scheduler is None:
        return nullcontext()
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts a cluster, and --scheduler joins one. Keep one of them.")
    require_extra("cluster", "distributed", by="running on Dask")
    from shortlist.execution.cluster import join_cluster, start_cluster

    return join_cluster(scheduler or "") if workers is None else start_cluster(workers)


@dataclass(frozen=True, repr=False)
class Tuned(Displayable, Outcome):
    """A search's result. If it `improved`, give its `settings` to `run`."""

    track: str
    alone: str | None  # the generator that was scored by itself, in place of the ensemble
    caveats: list[str]

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each, with its `score` and values. Trial 0 is the start."""
        rows = [{"score": s, **values} for s, values in zip(self.scores, self.tried, strict=True)]
        return pd.DataFrame(rows).rename_axis("trial")

    def _headline(self) -> str:
        scores = f"{self.metric} from {self.start_score:.4f} to {self.best_score:.4f}"
        return f"Tuned in {len(self.scores)} trials: {scores}. {self.verdict}"

    def _warnings(self) -> list[str]:
        return caveat_lines(self.caveats)

    def _table(self) -> pd.DataFrame:
        best = self.trials.nsmallest if self.metric.lower_is_better else self.trials.nlargest
        return best(TRIALS_SHOWN, "score")


@showing_steps()
@within_memory(LESS_WORK)
@takes_recipe_keywords
def tune(
    competition: Competition,
    model: str | None = None,
    *,
    space: Mapping[str, Any] | File | None = None,
    track: str | None = None,
    seconds: float = 300,
    trials: int | None = None,
    out: File = "out",
    **options: Unpack[RecipeKeywords],
) -> Tuned:
    """Search a model's settings, or those in `space`, on the folds before the validation fold.

    `space` gives each dotted setting a range `(low, high)` or a list of choices.
    """
    require_competition(competition, "tune")
    require_extra("tune", "optuna", by="tune")
    from shortlist.runs.tuning.plan import Plan
    from shortlist.runs.tuning.search import Budget, search

    if isinstance(space, str | PathLike):
        space = read_toml(Path(space))
    if not (isinstance(model, str | None) and isinstance(space, Mapping | None)):
        raise InputError('`tune` takes a model\'s name, or a `space={"als.factors": (4, 64)}`.')
    start = RecipeOptions(**options).resolve(competition)
    chosen = choose_tracks(competition, [track or "all"])[0]
    plan, budget = Plan.of(start, model, space), Budget(seconds, trials)
    found = search(competition, chosen, plan, Path(out, "tuning"), budget)
    caveats = competition.folds(chosen).tuning_caveats
    return Tuned(**vars(found), track=chosen.name, alone=plan.alone, caveats=caveats)
