"""What is behind a run's lists: `explain` and `why_not`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from shortlist.api.data import Competition, DataOptions, File, load
from shortlist.api.display import DetailedFrame, TextFrame
from shortlist.api.recipes import RecipeOptions, restored_recipe
from shortlist.api.results import Run, as_run, require_split
from shortlist.competition.errors import InputError
from shortlist.competition.reading.typed import cell_text
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.execution.memory import LESS_WORK, within_memory
from shortlist.execution.progress import showing_steps
from shortlist.pipeline.recipe import Recipe
from shortlist.runs.explanation import Explanation
from shortlist.runs.replay import MissingCode, replay_user
from shortlist.runs.tracing import Suggestion
from shortlist.store.folder import list_runs


@showing_steps()
@within_memory(LESS_WORK)
def explain(
    run: Run | File | None,
    user: Any,
    *,
    track: str | None = None,
    split: Split | None = None,
    n: int = 10,
    items: Sequence[Any] = (),
    recipe: File | None = None,
    competition: Competition | DataOptions | None = None,
    out: File | None = None,
) -> DetailedFrame[Explanation]:
    """A user's top `n` items, with the sources that proposed each and the features that moved it.

    `meaning` says what the first of those features is. For validation, `true` marks the hits.
    `details` adds the user's profile and history, and traces `items` as `why_not` does.
    A stored run's own code is run only if `recipe` names its file.
    """
    if n < 1:
        raise InputError(f"n is {n}, but must be at least 1.")
    require_split(split or "test")
    named = None if run is None else as_run(run, out)
    folder = Path(out or (named.own_out if named else "out"))
    chosen, data = _run_and_data(named, competition or DataOptions(), folder)
    resolved: Recipe | MissingCode
    try:
        resolved = (
            restored_recipe(chosen, data, recipe)
            if chosen
            else RecipeOptions(recipe=recipe).resolve(data)
        )
    except MissingCode as missing:
        resolved = missing
    found = replay_user(
        data, resolved, chosen, folder, cell_text(user), track, split, n, [*map(cell_text, items)]
    )
    table = _as_frame(data, found, found.suggestions).drop(columns=["stage", "place", "why"])
    return DetailedFrame.of(table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank")), found)


@showing_steps()
def why_not(
    run: Run | File,
    user: Any,
    items: Any = (),
    *,
    track: str | None = None,
    split: Split | None = None,
    recipe: File | None = None,
) -> pd.DataFrame:
    """How far each of `items` got on its way to a user's list, and why no further.

    They are ids or titles, one or several. By default they are the user's true validation items.
    """
    run, items = as_run(run), [*items] if is_list_like(items) else [items]
    split = split or (None if items else "validation")
    found = explain(run, user, track=track, split=split, n=1, items=items, recipe=recipe).details
    if not items and found.truth is None:
        raise InputError(
            f"the true items of {found.user!r} for {found.window} aren't known. "
            "Choose a validation user, or name the items."
        )
    return _as_frame(run.competition(), found, found.traced)


def _as_frame(data: Competition, found: Explanation, rows: list[Suggestion]) -> pd.DataFrame:
    chosen, reasons = data.track(found.track), [one.reasons or {} for one in rows]
    ids = data.naming.listed(chosen, text_index([one.item for one in rows]))
    columns = {
        data.naming.listed_column(chosen): ids,
        "title": [one.title for one in rows],
        "stage": [one.stage for one in rows],
        "place": pd.array([one.place for one in rows], "Int64"),
        "why": [one.why for one in rows],
        "probability": pd.array([one.probability for one in rows], float),
        "proposed_by": [", ".join(f"{s} #{at}" for s, at in one.sources.items()) for one in rows],
        "moved_by": [", ".join(f"{f} {size:+.2f}" for f, size in own.items()) for own in reasons],
        "meaning": [found.meanings.get(next(iter(own), "")) for own in reasons],
    }
    if found.truth is not None:
        columns["true"] = pd.array([one.true for one in rows], bool)
    if found.grades is not None:
        columns["grade"] = pd.array([one.grade for one in rows], int)
    return TextFrame(columns)


def _run_and_data(
    run: Run | None, where: Competition | DataOptions, out: Path
) -> tuple[Run | None, Competition]:
    """The run defaults to the latest in `out` for the data. Data that has none needs no run."""
    if run:
        return run, where if isinstance(where, Competition) else run.competition(*where)
    runs = (Run.of(replace(one, opened_in=out)) for one in reversed(list_runs(out)))
    if isinstance(where, Competition):
        data = where
    elif where.data:
        data = load(where.data, where.competition, where.encoding, out=out)
    elif latest := next(runs, None):
        return latest, latest.competition(*where)
    else:
        raise InputError(
            f"{out} holds no run. Make one with `track`, or name the data with --data."
        )
    return next((one for one in runs if one.record.fingerprint == data.fingerprint), None), data
