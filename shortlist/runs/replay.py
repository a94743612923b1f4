"""The models of an earlier run, made again from its record or found in the cache."""

import logging
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.spec import Split
from shortlist.competition.text import text_index
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import BASELINE, BLEND
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.execution.cache import Cache
from shortlist.features.families import FAMILIES
from shortlist.models.registry import GENERATORS
from shortlist.outputs.registry import output_of
from shortlist.pipeline.job import Job
from shortlist.pipeline.own_code import OwnCode
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import LISTS
from shortlist.pipeline.settings_layers import parse_settings, restore_settings
from shortlist.pipeline.track import choose_tracks
from shortlist.runs.explanation import Explanation, explain_user, place_of
from shortlist.runs.outdated import validation_for, why_outdated
from shortlist.runs.tracing import Suggestion
from shortlist.store.folder import Run
from shortlist.submissions.read import read_predictions

ROUNDING = 1e-4  # of a probability in a file

logger = logging.getLogger("shortlist")


class MissingCode(InputError):
    """A run used code of the user's that wasn't given, or was made of others' predictions."""


@dataclass(frozen=True)
class _Stored:
    """A user's list in one of a run's files."""

    track: Track
    split: Split
    file: Path
    items: list[str]
    probabilities: list[float] | None  # on a track that is scored pair by pair

    def is_given_by(self, suggestions: list[Suggestion]) -> bool:
        if self.probabilities is None:
            return [one.item for one in suggestions] == self.items
        given = {one.item: one.probability or 0.0 for one in suggestions}
        again = [given.get(item, np.nan) for item in self.items]
        return np.allclose(again, self.probabilities, atol=ROUNDING)

    def without_reasons(self, competition: Competition, ids: list[str]) -> list[Suggestion]:
        places = {item: place for place, item in enumerate(self.items, 1)}
        chances = dict(zip(self.items, self.probabilities or (), strict=False))
        return [
            Suggestion(
                item,
                title,
                {},
                probability=chances.get(item),
                stage="listed" if item in places else "not listed",
                place=places.get(item),
            )
            for item, title in zip(
                ids, competition.titles(ids, self.track.spec.groups), strict=True
            )
        ]


def replay_user(
    competition: Competition,
    recipe: Recipe | MissingCode,
    run: Run | None,
    out: Path,
    user: str,
    track: str | None,
    split: Split | None,
    n: int,
    items: Sequence[str] = (),
) -> Explanation:
    """The list in the run's file if there is one, with reasons only if the models give it again."""
    tracks = choose_tracks(competition, [track or "all"])
    tracks.sort(key=lambda one: run is None or one.name not in run.record.tracks)
    missing = None
    if isinstance(recipe, MissingCode):  # any model will do to describe the user
        missing, recipe = recipe, Recipe(parse_settings({}), model=BASELINE)
    job = Job(competition, recipe, Cache(out / "cache"))
    stored = next(_stored_lists(run, competition, user, tracks, split), None) if run else None
    if stored is None:
        if missing:
            raise InputError(f"{user!r} isn't in the run's files, and {missing}")
        found = explain_user(job, user, *place_of(competition, user, tracks, split), items)
        if run:
            where = f"{user!r} in {found.track} for {found.window}"
            logger.warning(
                "run %s has no list for %s. This is a new one, by its recipe", run.id, where
            )
        return found.showing(found.suggestions[:n], found.traced)
    found = explain_user(job, user, stored.track, stored.split, items)
    if not missing and stored.is_given_by(found.suggestions):
        return found.showing(found.suggestions[:n], found.traced)
    cause = missing or (
        "the run's recipe now gives another list, as Shortlist, a library, the code, the data or "
        "the file has changed. For reasons, make the run again."
    )
    logger.warning(
        "these are the items in %s, but their reasons can't be shown: %s", stored.file, cause
    )
    if found.truth is not None and why_outdated(
        stored.file, competition, validation_for([stored.file], competition, stored.track)
    ):  # The file's list is for other labels.
        found = replace(found, truth=None, traced=found.traced if items else [])
    return found.showing(
        stored.without_reasons(competition, stored.items[:n]),
        stored.without_reasons(competition, [one.item for one in found.traced]),
    )


def _stored_lists(
    run: Run, competition: Competition, user: str, tracks: list[Track], split: Split | None
) -> Iterator[_Stored]:
    """The submissions' before the validation files'."""
    files: dict[Split, Callable[[str], Path]] = {
        "test": partial(Run.predicted, run),
        "validation": partial(Run.validation, run),
    }
    for own, track in product([split] if split else files, tracks):
        if not (file := files[own](track.name)).is_file():
            continue
        if user in (lists := read_predictions(file, competition, track)).users:
            row = lists.reindex(text_index([user]))
            scores = (
                row.scores.tolist()
                if row.scores is not None and output_of(track).scores_every_pair
                else None
            )
            yield _Stored(track, own, file, row.to_dict()[user], scores)


def recipe_of(run: Run, own: OwnCode | None = None) -> Recipe:
    """`own` stands for the code that the run used, and whatever else it holds is left out."""
    record, own = run.record, own or OwnCode()
    if record.kind == "blend":
        members = ", ".join(record.settings.get("members", ()))
        raise MissingCode(
            f"run {run.id} is a blend of files ({members}). For reasons, name a run that was "
            "trained, with --run."
        )
    lists = {key: record.settings[key] for key in LISTS if key in record.settings}
    used = {*record.own, *(name for names in lists.values() for name in names)}
    if missing := sorted(used - {*GENERATORS, *FAMILIES, *RANKERS, *own.names}):
        if own.kept.file:
            raise InputError(f"{own.kept.file.path} lacks {missing[0]!r}, which run {run.id} used.")
        raise MissingCode(_how_to_give(run, missing))
    model = next(iter(record.tracks.values())).model
    settings = restore_settings(record.settings, f"run {run.id}", own).model_copy(update=lists)
    return Recipe(settings, record.seed, None if model == BLEND else model, own)


def _how_to_give(run: Run, names: list[str]) -> str:
    parts = run.record.own
    if not (unkept := [name for name in names if not (name in parts and parts[name].in_recipe)]):
        return (
            f"run {run.id} has code of its own, which is run only if you name it. Read it and "
            f"what is beside it, then add --recipe {shlex.quote(str(run.recipe_copy))}"
        )
    return (
        f"run {run.id} used your own {unkept[0]!r} from Python, and has no copy to run. Pass the "
        "Run that Python returned, or give that code in a file with --recipe."
    )
