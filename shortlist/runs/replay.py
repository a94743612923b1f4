"""The models of an earlier run, made again from its record or found in the cache."""

from collections.abc import Sequence
from pathlib import Path

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.competition.validation import validation_truth
from shortlist.ensembles.ensemble import BLEND
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.execution.cache import Cache
from shortlist.features.families import FAMILIES
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.job import Job
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import restore_settings
from shortlist.pipeline.track import choose_tracks
from shortlist.runs.explanation import Explanation, explain_user, place_of
from shortlist.store.folder import Run


def replay_user(
    competition: Competition,
    recipe: Recipe,
    out: Path,
    user: str,
    track: str | None,
    preferred: Sequence[str],
    split: Split | None,
    n: int,
) -> Explanation:
    """Without `track`, on one that lists the user: if possible, one of the `preferred`."""
    tracks = choose_tracks(competition, [track or "all"])
    tracks.sort(key=lambda one: one.name not in preferred)
    listing = [one for one in tracks if one.name in preferred and _lists(competition, one, user)]
    job = Job(competition, recipe, Cache(out / "cache"))
    return explain_user(job, user, *place_of(competition, user, listing or tracks, split), n)


def _lists(competition: Competition, track: Track, user: str) -> bool:
    truth = validation_truth(competition, track)
    return user in track.rows or (truth is not None and user in truth.users)


def recipe_of(run: Run) -> Recipe:
    record = run.record
    if record.kind == "blend":
        raise InputError(f"run {run.id} is a blend of files. Explain one of its members instead.")
    used = {
        *record.settings["sources"],
        *record.settings["features"],
        *record.settings.get("rankers", []),
    }
    if own := sorted(used - {*GENERATORS, *FAMILIES, *RANKERS}):
        raise InputError(
            f"run {run.id} used your own {own[0]!r} from Python, which isn't stored with "
            "it. Pass the Run that Python returned to `shortlist.explain`, or name another run."
        )
    model = next(iter(record.tracks.values())).model
    settings = restore_settings(record.settings, f"run {run.id}")
    return Recipe(settings, record.seed, None if model == BLEND else model)
