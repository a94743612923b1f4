"""A run: validate, then submit, then keep it all in the run history."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from shortlist.competition.arrays import NO_ITEM
from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.spec import Split
from shortlist.competition.splits import track_repeats, validation_truth
from shortlist.execution.cache import Cache
from shortlist.execution.workers import Workers, one_blas_thread
from shortlist.pipeline.audit import audit
from shortlist.pipeline.evaluation import blank_record, evaluate, sharing_a_task
from shortlist.pipeline.idle import warn_of_idle_settings
from shortlist.pipeline.passes import Pass
from shortlist.pipeline.prediction import Prediction, Request, data_key
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.stored import StoredStages
from shortlist.store.folder import Run, UnfinishedRun, new_run
from shortlist.store.record import RunRecord, TrackRecord
from shortlist.submissions.check import require_acceptable, require_submittable
from shortlist.submissions.read import looks_like_placeholders

MAX_ALIKE = 50  # more validation users than this never all buy the same

logger = logging.getLogger("shortlist")


class Running:
    """A run in the making: its draft folder, its stages and its clock."""

    def __init__(self, draft: UnfinishedRun, stages: StoredStages, note: str) -> None:
        self.draft, self.stages, self.note = draft, stages, note
        self.started, self.clock = datetime.now(UTC), time.monotonic()
        self.seconds: dict[str, float] = {}
        self.leaks: dict[str, list[str]] = {}  # by track

    def lap(self, step: str) -> None:
        self.seconds[step] = time.monotonic() - self.clock - sum(self.seconds.values())

    def finish(self, tracks: dict[str, TrackRecord], **fields: Any) -> Run:
        recipe = self.stages.recipe
        for name, leaks in self.leaks.items():
            tracks[name].leaks = leaks
        record = RunRecord.of(
            self.stages.competition,
            started=self.started,
            note=self.note,
            seed=recipe.seed,
            settings=recipe.settings.as_dict(),
            seconds=self.seconds | {"total": time.monotonic() - self.clock},
            tracks=tracks,
            **fields,
        )
        return self.draft.finish(record)


@contextmanager
def running(
    competition: Competition, recipe: Recipe, out: Path, note: str, workers: Workers | None
) -> Iterator[Running]:
    warn_of_idle_settings(recipe, competition)
    with new_run(out) as draft, one_blas_thread():
        yield Running(draft, StoredStages(competition, recipe, Cache(out / "cache"), workers), note)


def run_tracks(
    competition: Competition,
    names: Sequence[str],
    recipe: Recipe,
    out: Path,
    *,
    validate_only: bool = False,
    note: str = "",
    workers: Workers | None = None,
) -> Run:
    tracks = choose_tracks(competition, names)
    with running(competition, recipe, out, note, workers) as run:
        scored = [track for track in tracks if can_validate(competition, track, validate_only)]
        run.leaks = audit(run.stages, tracks, submitting=not validate_only)
        records = _pass(run.stages, "validation", scored, run.draft.path / "validation")
        run.lap("validation")
        if not validate_only:
            records = _pass(run.stages, "test", tracks, run.draft.path) | records
            run.lap("submission")
        for record in records.values():
            record.submission = not validate_only
        return run.finish({track.name: records[track.name] for track in tracks})


def choose_tracks(competition: Competition, names: Sequence[str]) -> list[Track]:
    if not competition.tracks:
        raise InputError(f"{competition.spec.name} has no track. Add a [tracks.NAME] table.")
    if not names:
        raise InputError(f"no track is named. {suggest('', [*competition.tracks, 'all'])}")
    chosen = competition.tracks if "all" in names else dict.fromkeys(names)
    tracks = [competition.track(name) for name in chosen]
    for track in tracks:
        require_submittable(competition, track)
        if track.spec.repeats is None and not track.spec.only_repeats:
            _say_whether_items_repeat(competition, track)
    return tracks


def can_validate(competition: Competition, track: Track, required: bool) -> bool:
    if truth := validation_truth(competition, track):
        if track.validation and len(truth) > MAX_ALIKE and looks_like_placeholders(truth):
            raise InputError(
                f"{track.spec.validation}: every user has the same list, as in a sample "
                "submission. Put the real labels there, or remove the file."
            )
        return True
    cause = "the log is too short to hide a part of it as the competition did"
    if competition.spec.splits:
        cause = "the data has no validation file for it, or one with no users"
    elif competition.spec.windows:
        days = competition.spec.windows.days
        cause = (
            f"the log needs purchases before its last {days} days, and some by its users in them"
        )
    if required:
        raise InputError(f"{track.name} can't be validated: {cause}.")
    logger.warning("%s gets no score: %s", track.name, cause)
    return False


def _say_whether_items_repeat(competition: Competition, track: Track) -> None:
    if track_repeats(competition, track):
        logger.info("%s: users come back to what they have, so repeats = true", track.name)
    else:
        logger.info("%s: users seldom come back to what they have, so repeats = false", track.name)


def _pass(
    stages: StoredStages, split: Split, tracks: Sequence[Track], folder: Path
) -> dict[str, TrackRecord]:
    """Write and check each track's file, unless the cache has it."""
    competition, recipe, cache = stages.competition, stages.recipe, stages.cache
    shared, records = (data_key(competition), recipe.key(), split), {}
    for track in tracks:
        file = folder / f"{track.name}.csv"
        if stages.cacheable and (kept := cache.restore_file((shared, track.name), file)):
            logger.info("%s: %s pass found in the cache", track.name, split)
            records[track.name] = kept
    missing = [track for track in tracks if track.name not in records]
    if split == "test":
        records |= _submit(stages, missing, folder)
        stages.release()  # Checking a file of millions of lists takes gigabytes of its own.
    else:
        records |= {n: e.record for n, e in evaluate(stages, missing, folder=folder).items()}
    for track in missing:
        require_acceptable(file := folder / f"{track.name}.csv", competition, track, split)
        if stages.cacheable:
            cache.keep_file((shared, track.name), file, records[track.name])
    return records


def _submit(stages: StoredStages, tracks: Sequence[Track], folder: Path) -> dict[str, TrackRecord]:
    """Fit on all that is known, and predict the test's rows."""
    model, unserved = stages.recipe.model, dict.fromkeys((track.name for track in tracks), 0)
    for alike in sharing_a_task(stages.competition, tracks):
        requests = [Request(track, track.users, folder / f"{track.name}.csv") for track in alike]
        now = Pass.of(stages.competition, alike[0], None)
        for answer in Prediction(stages, now, requests).answers():
            if model:
                firsts = answer.part.members.rankings[model].items[:, 0]
                unserved[answer.track] += int(np.count_nonzero(firsts == NO_ITEM))
    for name, count in unserved.items():
        if count:
            logger.info("%s: %s test users got popularity", name, f"{count:,}")
    return {track.name: blank_record(stages, track) for track in tracks}
