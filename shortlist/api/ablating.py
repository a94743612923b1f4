"""`ablate`: what each source, feature family and ranker is worth."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import pandas as pd

from shortlist.api.data import Competition, File, require_competition
from shortlist.api.recipes import RecipeKeywords, RecipeOptions, takes_recipe_keywords
from shortlist.competition.errors import require_whole
from shortlist.competition.folds import MAX_FOLDS
from shortlist.execution.cache import Cache
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.track import choose_tracks
from shortlist.runs.ablation import drop_each_part


@showing_steps()
@within_memory(LESS_WORK)
@takes_recipe_keywords
def ablate(
    competition: Competition,
    track: str | None = None,
    *,
    only: str | Sequence[str] = (),
    folds: int = 2,
    out: File = "out",
    seeds: int = 1,
    **options: Unpack[RecipeKeywords],
) -> pd.DataFrame:
    """The loss without each part of the recipe, the largest first, with its 95% interval.

    It is measured on `folds` before the validation fold. `only` names some parts, or "sources",
    "features" or "rankers". `attrs` says what was scored, and has the whole recipe's `value`.
    """
    require_competition(competition, "ablate")
    require_whole("folds", folds, 1, MAX_FOLDS)
    recipe = RecipeOptions(**options).resolve(competition)
    (chosen,) = choose_tracks(competition, [competition.one_track(track).name])
    names, cache = [only] if isinstance(only, str) else only, Cache(Path(out, "cache"))
    found = asdict(
        drop_each_part(competition, chosen, recipe.with_seeds(seeds), cache, folds, names)
    )
    table = pd.DataFrame(found.pop("losses")).set_index(["kind", "name"])
    table.attrs = found
    return table
