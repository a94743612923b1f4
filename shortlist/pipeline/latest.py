"""The ensembles of the latest submission, cached whole so that `explain` needn't fit anything."""

from collections.abc import Mapping

from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.fold import Fold
from shortlist.competition.inputs import Inputs
from shortlist.competition.spec import Audience
from shortlist.pipeline.fit import Fitted
from shortlist.pipeline.job import Job

STAGE = "ensembles"


def keep_ensembles(job: Job, test: Fold, fitted: Mapping[Audience, Fitted]) -> None:
    """They replace those of any other recipe, as they are large."""
    if not job.has_own_code:
        made = fingerprint(job.recipe.key()), fitted
        job.cache.keep(STAGE, _key(job, test), Inputs(), made, test.history)


def kept_ensembles(job: Job, fold: Fold, track: str) -> dict[Audience, Fitted]:
    """Those that this job's recipe would fit for the track. None are kept for validation."""
    if job.has_own_code or fold.number is not None:
        return {}
    recipe, fitted = job.cache.recall(STAGE, _key(job, fold), fold.history) or (None, {})
    if recipe != fingerprint(job.recipe.key()):
        return {}
    return {audience: own for audience, own in fitted.items() if track in own.levels}


def _key(job: Job, test: Fold) -> object:
    return job.data_key, test.task, test.history.fingerprint
