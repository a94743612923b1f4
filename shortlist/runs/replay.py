"""The models of an earlier run, made again from its record or found in the cache."""

from pathlib import Path

from shortlist.competition.errors import InputError
from shortlist.competition.load import load_competition
from shortlist.ensembles.ensemble import BLEND
from shortlist.ensembles.rankers.registry import RANKERS
from shortlist.execution.cache import Cache
from shortlist.features.families import FAMILIES
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.settings import parse_settings, restore_settings
from shortlist.pipeline.stored import StoredStages
from shortlist.store.folder import Run, find_run, list_runs


def stages_for(
    name: str | None, data: Path | None, file: str | None, out: Path, encoding: str | None = None
) -> StoredStages:
    """With the named or latest run's recipe or, for data that has had no run, the default one."""
    cache = Cache(out / "cache")
    loaded = load_competition(data, file, encoding) if data and not name else None
    runs = [find_run(out, name)] if name else list_runs(out)
    runs = [run for run in runs if run.record.kind != "blend"]
    if loaded:
        runs = [run for run in runs if run.record.fingerprint == loaded.fingerprint]
    if runs:
        return StoredStages(
            loaded or runs[-1].competition(data, file, encoding), recipe_of(runs[-1]), cache
        )
    if loaded:
        return StoredStages(loaded, Recipe(parse_settings({}, competition=loaded)), cache)
    if name:
        raise InputError(f"run {name} is a blend of files. Explain one of its members instead.")
    raise InputError(f"{out} holds no `track` run. Make one, or name the data with --data.")


def recipe_of(run: Run) -> Recipe:
    record = run.record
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
