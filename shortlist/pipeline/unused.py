"""Errors and warnings for settings and models that the user asked for and a run won't use."""

import logging
from collections.abc import Collection

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.history import History
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import BASELINE, RANKER
from shortlist.features.device import AUTO
from shortlist.outputs.output import AnyOutput
from shortlist.outputs.registry import output_of
from shortlist.pipeline.recipe import Recipe

# The settings that only the ensemble reads.
ENSEMBLE_KEYS = "sources", "features", "rankers", "trial", "pool", "demand", "ranker", "blend"

logger = logging.getLogger("shortlist")


def warn_of_unused_settings(recipe: Recipe, competition: Competition) -> None:
    asked = recipe.settings.asked
    uses_torch = any(recipe.generators[name].neural_modules for name in recipe.sources)
    if recipe.settings.hardware.device != AUTO and not uses_torch:
        logger.warning("hardware.device does nothing, as no source uses PyTorch")
    if "groups" in asked and not any(track.spec.groups for track in competition.tracks.values()):
        logger.warning("the `groups` settings do nothing, as no track asks for groups")
    for name in sorted(asked & recipe.generators.keys() - {BASELINE, *recipe.sources}):
        logger.warning("%s's settings do nothing until `--model` or `sources` names it", name)
    if recipe.model:
        keys = {key.rstrip("+-") for key in asked}
        unused = [*(key for key in ENSEMBLE_KEYS if key in keys), *sorted(recipe.own.names)]
        if unused := [name for name in unused if name != recipe.model]:
            logger.warning("%s runs alone, without %s", recipe.model, ", ".join(unused))


def check_recipe_fits(
    recipe: Recipe, history: History, track: Track, *, list_skipped: bool = True
) -> None:
    """Warn of parts that this track can't use. Raise if one runs alone or has a blend weight."""
    settings, output = recipe.settings, output_of(track)
    if output.needs_probabilities and recipe.model not in (None, BASELINE):
        raise InputError(
            f"{recipe.model} alone gives no probabilities, which {track.metric} needs. "
            f"Leave out --model, or use {BASELINE}."
        )
    skipped: dict[str, list[str]] = {}  # by what they need
    for name in recipe.sources:
        if lack := recipe.generators[name].lacks(history):
            if recipe.model or settings.blend.weights.get(name):
                owner = f"the item log behind {track.name}" if track.spec.groups else track.name
                raise InputError(f"{name} needs {lack}, which {owner} doesn't have.")
            if settings.asked & {"sources", name} or recipe.is_own(name):
                logger.warning("skipping %s, which needs %s", name, lack)
            else:
                skipped.setdefault(lack, []).append(name)
    if skipped and list_skipped:
        each = (f"{lack} ({', '.join(names)})" for lack, names in skipped.items())
        logger.info("skipping the sources that need %s", "; ".join(each))
    feeds_rankers = BASELINE in recipe.sources and not recipe.model
    if output.scores_every_pair and BASELINE in settings.asked and not feeds_rankers:
        logger.warning("%s's settings do nothing under %s", BASELINE, track.metric)
    if recipe.model:
        return
    if output.scores_every_pair:
        _require_members_for_pairs(recipe, output)
    # The items behind a track of groups are ranked as top-k lists, whatever its metric.
    learns_weights = output.learns_weights or track.spec.groups
    if "blend" in settings.asked and not settings.blend.weights and not learns_weights:
        logger.warning("blend.users is of no use, as no weights are learned under %s", track.metric)
    if track.candidates is not None or track.spec.only_repeats:
        for key in filter(settings.at, ("pool.size", "pool.keep_repeats")):
            logger.warning("%s does nothing, as %s's candidates are given", key, track.name)
    for name in settings.features:
        named = settings.asked & {"features", name} or recipe.is_own(name)
        if named and not recipe.families[name].applies(history):
            logger.warning("skipping the features %r, as this data has nothing for them", name)
    if "demand" in settings.asked and not history.has_calendar:
        logger.warning("the `demand` settings do nothing, as the forecast needs a calendar")


def _require_members_for_pairs(recipe: Recipe, output: AnyOutput) -> None:
    """Where every pair is scored, only the rankers and the baseline can be blend members."""
    settings, weights, metric = recipe.settings, recipe.settings.blend.weights, output.metric
    rankers = dict(zip([RANKER, *settings.rankers[1:]], settings.rankers, strict=True))
    for name, weight in weights.items():
        if weight and name not in (*rankers, BASELINE):
            raise InputError(
                f"blend.weights: {name} gives no probabilities, which a blend under {metric} "
                f"averages. Leave its weight out: the rankers learn from its scores."
            )
    for member, name in rankers.items():
        kind = recipe.rankers[name]
        if member != RANKER and not output.trains(kind):
            cause = f"only orders each list, and {metric} scores pairs across the lists"
        elif not output.weighs(kind):
            cause = f"gives no probabilities, which {metric} needs"
        else:
            continue
        if weights.get(member):
            raise InputError(f"blend.weights: {name} {cause}. Leave its weight out.")
        if name in settings.trial.keep or recipe.is_own(name):
            logger.warning("%s has no part in the blend, as it %s", name, cause)


def check_dropped_columns(recipe: Recipe, columns: Collection[str]) -> None:
    dropped = recipe.settings.ranker.drop_columns
    if {*columns} <= {*dropped}:
        raise InputError("ranker.drop_columns: that leaves the rankers no column. Keep one.")
    for name in dropped:
        if name not in columns:
            hint = suggest(name, sorted(columns))
            logger.warning("ranker.drop_columns: the table has no column %r. %s", name, hint)
