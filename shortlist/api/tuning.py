"""`tune`."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.display import Shown
from shortlist.api.recipes import Components, SettingsSource, recipe_from
from shortlist.competition.errors import InputError
from shortlist.competition.extras import require_extra
from shortlist.competition.options import read_toml
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.efforts import Effort
from shortlist.pipeline.track import choose_tracks
from shortlist.runs.tuning.outcome import Outcome

TRIALS_SHOWN = 5


@dataclass(frozen=True, repr=False)
class Tuned(Shown, Outcome):
    """A search's result. If it `improved`, give its `settings` to `run`."""

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each, with its `score` and values. Trial 0 is the start."""
        rows = [{"score": s, **values} for s, values in zip(self.scores, self.tried, strict=True)]
        return pd.DataFrame(rows).rename_axis("trial")

    def _headline(self) -> str:
        scores = f"{self.metric} from {self.start_score:.4f} to {self.best_score:.4f}"
        return f"Tuned in {len(self.scores)} trials: {scores}. {self.verdict}"

    def _table(self) -> pd.DataFrame:
        return self.trials.nlargest(TRIALS_SHOWN, "score")


@showing_steps()
def tune(
    competition: Competition,
    model: str | None = None,
    *,
    space: Mapping[str, Any] | File | None = None,
    track: str | None = None,
    seconds: float = 300,
    trials: int | None = None,
    out: File = "out",
    effort: Effort = "default",
    settings: SettingsSource = None,
    generators: Components = (),
    features: Components = (),
    rankers: Components = (),
    seed: int = 0,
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
    start = recipe_from(
        competition,
        effort=effort,
        settings=settings,
        generators=generators,
        features=features,
        rankers=rankers,
        seed=seed,
    )
    chosen = choose_tracks(competition, [track or "all"])[0]
    plan, budget = Plan.of(start, model, space), Budget(seconds, trials)
    return Tuned(**vars(search(competition, chosen, plan, Path(out, "tuning"), budget)))
