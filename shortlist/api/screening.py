"""`screen`: what each of many features would add, without training the rankers again."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import pandas as pd

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.recipes import RecipeKeywords, RecipeOptions, takes_recipe_keywords
from shortlist.competition.errors import InputError
from shortlist.execution.cache import Cache
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.job import Job
from shortlist.pipeline.screen import screen_features
from shortlist.pipeline.track import choose_tracks


@showing_steps()
@within_memory(LESS_WORK)
@takes_recipe_keywords
def screen(
    competition: Competition,
    tracks: str | Sequence[str] = "all",
    *,
    out: File = "out",
    **options: Unpack[RecipeKeywords],
) -> pd.DataFrame:
    """A row for each of your `features`, the best first, judged on the folds before validation.

    `gain` is the share of the ranker's loss that the feature removes, and `low` and `high` are its
    95% interval. `verdict` is "helps", "unclear" or "noise" or, with a `note`, "suspect", "leak"
    or "refused".
    It takes seconds after a `run` with the same `out` and settings, but without these features.
    """
    require_competition(competition, "screen")
    recipe = RecipeOptions(**options).resolve(competition)
    if not recipe.own.features:
        raise InputError(
            "there is no feature to screen. Give a recipe file that sets `features = [...]`, "
            "or `features=` in Python."
        )
    chosen = choose_tracks(competition, [tracks] if isinstance(tracks, str) else tracks)
    found = screen_features(Job(competition, recipe, Cache(Path(out, "cache"))), chosen)
    table = pd.DataFrame(map(asdict, found)).astype({"low": float, "high": float})
    caveats = (caveat for track in chosen for caveat in competition.folds(track).tuning_caveats)
    table.attrs["caveats"] = [*dict.fromkeys(caveats)]
    # The verdict is first, as pandas leaves the middle columns out when it prints a long note.
    return table.set_index("name")[["verdict", "gain", "low", "high", "note"]]
