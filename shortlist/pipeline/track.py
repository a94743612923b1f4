"""A run: validate, then submit, then keep it all in the run history."""

import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from threadpoolctl import threadpool_limits

from shortlist.cache import Cache
from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.spec import Split
from shortlist.competition.splits import validation_truth, window_of
from shortlist.parallel.workers import Workers
from shortlist.pipeline.passes import blank_record, items_repeat, submit, validate
from shortlist.pipeline.prediction import Request
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.training import Trainer
from shortlist.runs.folder import Run, new_run
from shortlist.runs.record import RunRecord, TrackRecord
from shortlist.submissions.check import require_acceptable, require_submittable
from shortlist.submissions.read import looks_like_placeholders

MAX_ALIKE = 50  # more validation users than this never all buy the same

logger = logging.getLogger("shortlist")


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
    for name in recipe.idle_generators():
        logger.warning("%s's settings do nothing until `--model` or `sources` names it", name)
    trainer = Trainer(competition, recipe, Cache(out / "cache"), workers)
    started, clock = datetime.now(UTC), time.monotonic()
    # Blocks run side by side, and threads that wait for a busy core only slow them.
    with new_run(out) as draft, threadpool_limits(1, "blas"):
        requests = _validation_requests(competition, tracks, draft.path, validate_only)
        scored = _run_pass(trainer, "validation", requests)
        seconds = {"validation": time.monotonic() - clock}
        if not validate_only:
            requests = [
                Request(track, track.users, draft.path / f"{track.name}.csv") for track in tracks
            ]
            _run_pass(trainer, "test", requests)
            seconds["submission"] = time.monotonic() - clock - seconds["validation"]
        records = {
            track.name: scored.get(track.name) or blank_record(trainer, track) for track in tracks
        }
        for record in records.values():
            record.submission = not validate_only
        return draft.finish(
            RunRecord.of(
                competition,
                started=started,
                note=note,
                seed=recipe.seed,
                settings=recipe.settings.as_dict(),
                seconds=seconds | {"total": time.monotonic() - clock},
                tracks=records,
            )
        )


def choose_tracks(competition: Competition, names: Sequence[str]) -> list[Track]:
    if not competition.tracks:
        raise InputError(f"{competition.spec.name} has no track. Add a [tracks.NAME] table.")
    if not names:
        raise InputError(f"no track is named. {suggest('', [*competition.tracks, 'all'])}")
    chosen = competition.tracks if "all" in names else dict.fromkeys(names)
    tracks = [competition.track(name) for name in chosen]
    for track in tracks:
        require_submittable(competition, track)
    return tracks


def _validation_requests(
    competition: Competition, tracks: Sequence[Track], folder: Path, required: bool
) -> list[Request]:
    requests, window = [], window_of(competition, "validation")
    for track in tracks:
        if truth := validation_truth(competition, track):
            if track.validation and len(truth) > MAX_ALIKE and looks_like_placeholders(truth):
                raise InputError(
                    f"{track.spec.validation}: every user has the same list, as in a sample "
                    "submission. Put the real labels there, or remove the file."
                )
            path = folder / "validation" / f"{track.name}.csv"
            requests.append(Request(track, truth.users.sort_values(), path))
            continue
        cause = (
            "the data has no validation file for it, or one with no users"
            if competition.spec.splits
            else f"the log needs purchases before {window}, and some by its users on those days"
        )
        if required:
            raise InputError(f"{track.name} can't be validated: {cause}.")
        logger.warning("%s gets no score: %s", track.name, cause)
    return requests


def _run_pass(
    trainer: Trainer, split: Split, requests: Sequence[Request]
) -> dict[str, TrackRecord]:
    """Write and check each request's file, unless the cache has it."""
    competition, recipe, cache = trainer.competition, trainer.recipe, trainer.cache
    records, batches = {}, dict[bool, list[Request]]()
    data = competition.fingerprint, competition.spec, competition.groups
    tracks = [request.track for request in requests]
    keys = {track.name: (data, recipe.key(), split, track.name, track.header) for track in tracks}
    for request in requests:
        name = request.track.name
        if recipe.cacheable and (kept := cache.restore_file(keys[name], request.path)):
            logger.info("%s: %s pass found in the cache", name, split)
            records[name] = kept
        else:
            batches.setdefault(items_repeat(competition, request.track), []).append(request)
    for batch in batches.values():
        results = list((validate if split == "validation" else submit)(trainer, batch))
        trainer.release_parts()
        for request, record in zip(batch, results, strict=True):
            require_acceptable(request.path, competition, request.track, split)
            records[request.track.name] = record
            if recipe.cacheable:
                cache.keep_file(keys[request.track.name], request.path, record)
    return records
