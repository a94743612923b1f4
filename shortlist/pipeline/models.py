"""What is fitted on one history, without labels: generators, the demand forecast and features."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from shortlist.competition.arrays import NO_ITEM, Floats
from shortlist.competition.history import History
from shortlist.competition.spec import Audience
from shortlist.competition.task import Task
from shortlist.competition.track import Track
from shortlist.ensembles.demand import forecast_demand
from shortlist.ensembles.ensemble import BASELINE
from shortlist.ensembles.pool import DEMAND, Pool
from shortlist.ensembles.rollup import RollUp
from shortlist.execution.memory import smaller_model, within_memory
from shortlist.features.feature import Columns, Feature
from shortlist.features.item_columns import item_columns
from shortlist.models.generator import Generator
from shortlist.outputs.level import GroupLevel, Level
from shortlist.pipeline.job import Job


def fit_pool(job: Job, history: History, task: Task, audience: Audience) -> Pool:
    """Fit the audience's candidate sources: its generators, and the demand forecast."""

    def fit(name: str) -> Any:
        return fit_demand(job, history) if name == DEMAND else fit_generator(job, history, name)

    demand, *sources = job.workers.each(fit, [DEMAND, *job.recipe.sources_for(history, audience)])
    return Pool(history, demand[audience], sources, job.recipe.settings.pool, task.depth)


def fit_demand(job: Job, history: History) -> dict[Audience, Floats]:
    inputs, latest = (job.recipe.settings.demand, job.recipe.seed), own_item_columns(job, history)

    def own_columns(then: History) -> Columns:
        families = latest
        if then is not history:
            families = {n: item_columns(job.recipe.families[n](None).fit(then)) for n in latest}
        return {f"{n}.{c}": values for n, own in families.items() for c, values in own.items()}

    fit = partial(forecast_demand, history, *inputs, own_columns)
    return job.fitted("demand", (inputs, [*latest]), history, fit, cached=not latest)


def own_item_columns(job: Job, history: History) -> dict[str, Columns]:
    """By family, the user's features that depend only on the item. The forecast uses these."""
    if not history.has_calendar or history.roles.has_context:
        return {}
    just_users = all(track.rows_are_users for track in job.competition.tracks.values())
    names = [*filter(job.recipe.is_own, job.recipe.families_for(history, "seen"))]

    def find() -> dict[str, Columns]:
        features = {name: fit_feature(job, history, name) for name in names}
        found = {
            n: item_columns(f) for n, f in features.items() if just_users or not f.reads_context
        }
        return {name: columns for name, columns in found.items() if columns}

    return job.remember("item columns", (history.fingerprint, names), find, own=True)


def own_forecast(job: Job, history: History) -> dict[Audience, Floats] | None:
    """For a cache key: the demand forecast if the user's features feed it, and otherwise None."""
    return fit_demand(job, history) if own_item_columns(job, history) else None


def fit_generator(job: Job, history: History, name: str) -> Generator:
    recipe, fit = job.recipe, partial(new_generator, job, history, name)
    starts = [older.fingerprint for older in warm_starts(job, history, [name])]
    cached = recipe.generators[name].worth_caching and not recipe.is_own(name)
    return job.fitted(
        "generators", (recipe.generator_key(name), starts), history, fit, cached=cached
    )


def new_generator(job: Job, history: History, name: str) -> Generator:
    """Fit a generator without caching it."""
    recipe, settings = job.recipe, job.recipe.settings.of(name)
    store = None if recipe.is_own(name) else job.cache
    with within_memory(smaller_model(name, type(settings).model_fields)):
        generator = recipe.generators[name](settings, seed=recipe.seed, store=store)
        generator.device = recipe.settings.hardware.device
        if older := warm_starts(job, history, [name]):
            generator.start_from(fit_generator(job, older[0], name))
        return generator.fit(history)


def warm_starts(job: Job, history: History, sources: Sequence[str]) -> list[History]:
    """The older histories whose fits warm-start any of these sources on `history`."""
    warm = any(job.recipe.generators[name].starts_warm for name in sources)
    return job.competition.histories_before(history) if warm else []


def fit_features(
    job: Job, history: History, audience: Audience, names: list[str] | None = None
) -> list[Feature]:
    """The families with these `names`, or all that serve the audience."""
    names = job.recipe.families_for(history, audience) if names is None else names
    families = job.workers.each(partial(fit_feature, job, history), names)
    # The trial judges columns on seen users. Unseen ones have few others, and may need them.
    return [f.without(job.recipe.unused) if audience == "seen" else f for f in families]


def fit_feature(job: Job, history: History, name: str) -> Feature:
    kind, own = job.recipe.families[name], job.recipe.is_own(name)

    def fit() -> Feature:
        return kind(None if own else job.cache).fit(history)

    return job.fitted("features", name, history, fit, cached=kind.worth_caching and not own)


def fit_level(job: Job, history: History, track: Track) -> Level:
    """The popularity baseline of a track's ids and, if those are groups, the roll-up to them."""
    key = track.name, [*map(job.recipe.generator_key, job.recipe.sources)]
    return job.fitted("levels", key, history, partial(_level, job, history, track), cached=False)


def _level(job: Job, history: History, track: Track) -> Level:
    spec, recipe = track.spec, job.recipe
    if spec.groups is None:
        none = len(history.items) if spec.none else NO_ITEM
        return Level(fit_generator(job, history, BASELINE), none)
    groups = job.competition.groups[spec.groups]
    grouped = history.rolled_up(groups, repeats=job.competition.folds(track).repeats)
    direct = {
        name: fit_generator(job, grouped, name)
        for name in recipe.sources_for(history, "seen")
        if recipe.generators[name].fits_groups
    }
    roll_up = RollUp.of(history, groups.members(history.items), recipe.settings.groups)
    return GroupLevel(fit_generator(job, grouped, BASELINE), roll_up=roll_up, direct=direct)
