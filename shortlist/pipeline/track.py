"""A run: validate, write the submissions, and store the run's folder. Start reading here.

The recipe is fitted for each validation fold (`evaluate`), and for the test (`submit`, which
uploads nothing). Both call `predict.predict`. The steps, in order:

    read the files        competition/load.py, then competition/reading/assemble.py
    cut the folds         competition/holdouts/, then competition/labels.py and folds.py
    prune the recipe      pipeline/trial.py
    find candidates       models/, merged in ensembles/pool.py
    compute features      features/, listed in features/families.py
    train the rankers     pipeline/fit.py and training.py, with ensembles/rankers/
    rank and blend        pipeline/predict.py, with ensembles/ensemble.py and outputs/
    write and check       submissions/write.py, then outputs/check.py
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from shortlist.competition.atomic import atomic
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError, require_whole, suggest
from shortlist.competition.folds import MAX_FOLDS
from shortlist.competition.lists import IdLists
from shortlist.competition.spec import Split
from shortlist.competition.table import TEST_IMPRESSIONS
from shortlist.competition.track import Track
from shortlist.execution.cache import Cache
from shortlist.execution.workers import Mapper, one_blas_thread
from shortlist.outputs.check import require_acceptable, require_submittable
from shortlist.outputs.level import Level
from shortlist.outputs.registry import output_of
from shortlist.pipeline.audit import audit
from shortlist.pipeline.evaluate import Evaluation, blank_record, evaluate, grouped_by_task
from shortlist.pipeline.job import Job
from shortlist.pipeline.latest import keep_ensembles
from shortlist.pipeline.predict import Block, ScoresFile, predict
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.unused import warn_of_unused_settings
from shortlist.store.draft import UnfinishedRun, new_run
from shortlist.store.folder import Run
from shortlist.store.frames import write_own_layout
from shortlist.store.record import FoldScore, RunRecord, TrackRecord
from shortlist.store.scores import scores_beside, submission_file
from shortlist.submissions.truth import looks_like_placeholders

DEFAULT_FOLDS = 3  # of a backtest
MAX_IDENTICAL = 50  # more validation users than this with identical labels are placeholders

logger = logging.getLogger("shortlist")


def run_tracks(
    competition: Competition,
    names: Sequence[str],
    recipe: Recipe,
    out: Path,
    *,
    validate_only: bool = False,
    submit_only: bool = False,
    note: str = "",
    workers: Mapper | None = None,
    cache: Path | None = None,
) -> Run:
    tracks = choose_tracks(competition, names)
    with _running(competition, recipe, out, workers, cache) as (job, run):
        to_score = [] if submit_only else tracks
        scored = [track for track in to_score if can_validate(competition, track, validate_only)]
        leaks = audit(job, tracks, submitting=not validate_only)
        records = {track.name: blank_record(job, track) for track in tracks}

        for name, evaluation in evaluate(job, scored).items():
            track, file = competition.track(name), run.folder.validation(name)
            _write(file, track, evaluation.lists, evaluation.scores, "validation")
            require_acceptable(file, competition, track, "validation")
            records[name] = evaluation.record
        run.lap("validation")

        if not validate_only:
            files = submit(job, tracks, run.folder.path)
            job.release()  # Checking a file of millions of lists takes gigabytes of its own.
            for name, file in files.items():
                require_acceptable(file, competition, track := competition.track(name))
                records[name].submission = True
                records[name].written = write_own_layout(file, competition, track)
            run.lap("submission")
        return run.finish(records, leaks, note=note)


def submit(job: Job, tracks: Sequence[Track], folder: Path) -> dict[str, Path]:
    """Fit on all the training data, and write each track's submission file into `folder`."""
    files = {track.name: submission_file(folder, track) for track in tracks}
    for group in grouped_by_task(job.competition, tracks):
        key = job.data_key, job.recipe.key(), [track.name for track in group]
        compute = partial(_test_lists, job, group)
        lists, scores = job.remember("submissions", key, compute, own=job.has_own_code)
        for track in group:
            _write(files[track.name], track, lists[track.name], scores.get(track.name), "test")
    return files


def _write(
    path: Path, track: Track, lists: IdLists, scores: ScoresFile | None, split: Split
) -> None:
    output_of(track).write(path, track, lists, split)
    if scores is not None:
        with atomic(scores_beside(path)) as file:
            file.write(scores.data)


def _test_lists(job: Job, tracks: list[Track]) -> tuple[dict[str, IdLists], dict[str, ScoresFile]]:
    tests = {track.name: job.competition.folds(track).to_predict(None) for track in tracks}
    outputs, unserved = {track.name: output_of(track) for track in tracks}, Counter[str]()

    def watch(block: Block, level: Level, answer: Any) -> None:
        unserved[block.track] += outputs[block.track].unserved(block.members, job.recipe.final)

    prediction = predict(job, tests, watch)
    keep_ensembles(job, tests[tracks[0].name], prediction.fitted)
    for name, count in (+unserved).items():
        logger.info("%s: %s test users got popularity", name, f"{count:,}")
    return prediction.lists, prediction.scores


def run_backtest(
    competition: Competition,
    names: Sequence[str],
    recipe: Recipe,
    out: Path,
    *,
    folds: int = DEFAULT_FOLDS,
    note: str = "",
    workers: Mapper | None = None,
    cache: Path | None = None,
) -> Run:
    """The validation fold and those before it, each predicted from what came before it alone."""
    require_whole("folds", folds, 1, MAX_FOLDS)
    tracks = choose_tracks(competition, names)
    for track in tracks:
        can_validate(competition, track, required=True)
    found: dict[str, list[Evaluation]] = {track.name: [] for track in tracks}
    with _running(competition, recipe, out, workers, cache) as (job, run):
        leaks = audit(job, tracks, submitting=False)
        for number in range(folds):
            # A track stops at its first missing fold, so that `found[name][n]` is fold n.
            alive = [track for track in tracks if len(found[track.name]) == number]
            for name, evaluation in evaluate(job, alive, number).items():
                file = run.folder.validation(name, number)
                track = competition.track(name)
                _write(file, track, evaluation.lists, evaluation.scores, "validation")
                found[name].append(evaluation)
        for name, own in found.items():
            if len(own) < folds:
                logger.warning("%s: the log holds only %d of %d folds", name, len(own), folds)
        records = {name: _with_folds(own) for name, own in found.items()}
        return run.finish(records, leaks, note=note, kind="backtest")


def _with_folds(evaluations: list[Evaluation]) -> TrackRecord:
    folds = [
        FoldScore(name=one.fold, users=one.record.validation_users, scores=one.record.scores)
        for one in evaluations
    ]
    return evaluations[0].record.model_copy(update={"folds": folds})


def choose_tracks(competition: Competition, names: Sequence[str]) -> list[Track]:
    if not competition.tracks:
        raise InputError(f"{competition.spec.name} has no track. Add a [tracks.NAME] table.")
    if not names:
        raise InputError(f"no track is named. {suggest('', [*competition.tracks, 'all'])}")
    chosen = competition.tracks if "all" in names else dict.fromkeys(names)
    tracks = [competition.track(name) for name in chosen]
    for track in tracks:
        require_submittable(competition, track)
        is_given = track.spec.only_repeats or TEST_IMPRESSIONS in competition.tables
        if track.spec.repeats is None and not is_given:
            _log_inferred_repeats(competition, track)
    return tracks


def can_validate(competition: Competition, track: Track, required: bool) -> bool:
    """Whether the track has validation labels. If not, raise when `required`, or else warn."""
    if truth := competition.folds(track).truth():
        if track.validation and len(truth) > MAX_IDENTICAL and looks_like_placeholders(truth):
            raise InputError(
                f"{track.spec.validation}: every user has the same list, as in a sample "
                "submission. Put the real labels there, or remove the file."
            )
        return True
    cause = competition.holdout(track).why_no_validation
    if required:
        raise InputError(f"{track.name} can't be validated: {cause}.")
    logger.warning("%s gets no score: %s", track.name, cause)
    return False


def _log_inferred_repeats(competition: Competition, track: Track) -> None:
    if competition.folds(track).repeats:
        logger.info("%s: users come back to what they have, so repeats = true", track.name)
    else:
        logger.info("%s: users seldom come back to what they have, so repeats = false", track.name)


class _Running:
    """A run in progress: its folder and its timings."""

    def __init__(self, job: Job, folder: UnfinishedRun) -> None:
        self.job, self.folder = job, folder
        self.started, self.clock = datetime.now(UTC), time.monotonic()
        self.seconds: dict[str, float] = {}

    def lap(self, step: str) -> None:
        self.seconds[step] = time.monotonic() - self.clock - sum(self.seconds.values())

    def finish(
        self, tracks: dict[str, TrackRecord], leaks: dict[str, list[str]], **fields: Any
    ) -> Run:
        for name, found in leaks.items():
            tracks[name].leaks = found
        self.folder.keep(self.job.competition, code := self.job.recipe.own.kept)
        record = RunRecord.of(
            self.job.competition,
            code,
            started=self.started,
            seed=self.job.recipe.seed,
            settings=self.job.recipe.settings.as_dict(),
            seconds=self.seconds | {"total": time.monotonic() - self.clock},
            tracks=tracks,
            **fields,
        )
        return self.folder.finish(record)


@contextmanager
def _running(
    competition: Competition, recipe: Recipe, out: Path, cluster: Mapper | None, cache: Path | None
) -> Iterator[tuple[Job, _Running]]:
    warn_of_unused_settings(recipe, competition)
    with new_run(out) as folder, one_blas_thread():
        job = Job(competition, recipe, Cache(cache or out / "cache"), cluster)
        yield job, _Running(job, folder)
        job.release()
