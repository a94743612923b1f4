"""An Optuna study that is kept on disk, so that a later search goes on from it."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import optuna
from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState
from scipy.special import ndtri

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.track import Track
from shortlist.execution.cache import Cache
from shortlist.execution.progress import quietly, with_progress
from shortlist.execution.provenance import code_fingerprint
from shortlist.execution.workers import one_blas_thread
from shortlist.pipeline.audit import audit
from shortlist.pipeline.job import Job
from shortlist.pipeline.settings_files import write_settings
from shortlist.pipeline.settings_layers import changes_from_defaults
from shortlist.runs.tuning.inner import InnerScore
from shortlist.runs.tuning.outcome import Outcome
from shortlist.runs.tuning.plan import Plan
from shortlist.store.intervals import CONFIDENCE

LUCK = "luck"  # kept with each trial: half the 95% interval of its gain over the start
PERCENT = 100

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Budget:
    seconds: float
    trials: int | None = None  # beyond those of earlier searches

    def __post_init__(self) -> None:
        if not self.seconds >= 0 or (self.trials is not None and self.trials < 1):
            raise InputError("a search needs 0 seconds or more, and 1 trial or more.")


@one_blas_thread()
def search(
    competition: Competition, track: Track, plan: Plan, folder: Path, budget: Budget
) -> Outcome:
    """Trial 0 has the starting settings. A later one begins only if it should end in time."""
    started = time.monotonic()
    # Most trials' stages are never wanted again, so they stay out of the real cache.
    with TemporaryDirectory() as scratch:
        store = Cache(Path(scratch, "cache"))
        first = Job(competition, plan.recipe({}), store)
        with quietly():
            audit(first, [track], submitting=False)
        journal = folder / _journal_name(first, track, plan)
        study = _open_study(journal, plan.start.seed, track.metric.lower_is_better)
        done = study.get_trials(states=[TrialState.COMPLETE])
        if earlier := len(done):
            logger.info("resuming after %d trials", earlier)
        start_score = cache(lambda: InnerScore.of(first, track))

        def run_trial() -> FrozenTrial:
            trial = study.ask(plan.space if done else None)
            with quietly():
                job = Job(competition, plan.recipe(trial.params), store)
                score = InnerScore.of(job, track) if done else start_score()
                trial.set_user_attr(LUCK, score.luck(start_score()))
            told = study.tell(trial, score.value)
            logger.info("trial %d: %.4f (best %.4f)", len(done) + 1, score.value, study.best_value)
            return told

        def percents() -> Iterator[int]:
            """Run the trials, and count off the budget as it is spent."""
            slowest, counted = 0.0, 0
            while not done or (
                len(done) - earlier != budget.trials
                and _different(done) < plan.size
                and time.monotonic() + slowest < started + budget.seconds
            ):
                began = time.monotonic()
                done.append(run_trial())
                slowest = max(slowest, time.monotonic() - began)
                by_time = (time.monotonic() - started) / budget.seconds if budget.seconds else 1
                by_trials = (len(done) - earlier) / budget.trials if budget.trials else 0
                spent = int(PERCENT * min(max(by_time, by_trials), 1))
                yield from range(counted, counted := spent)

        for _ in with_progress(percents(), PERCENT, "tuning"):
            pass

    best = max(done, key=lambda trial: track.metric.gain(trial.values[0]))
    found = Outcome(
        metric=track.metric,
        scores=[trial.values[0] for trial in done],
        tried=[plan.values(trial.params) for trial in done],
        best=plan.values(best.params),
        luck=_luck_of_the_best(best, _different(done)),
        settings={},
        file=journal.with_suffix(".toml"),
    )
    advised = best.params if found.improved else {}
    settings = changes_from_defaults(plan.settings(advised), competition)
    # Kept even if they equal the defaults, which another effort would change.
    for key, value in plan.changes(advised).items():
        settings[key] = sorted({*settings.get(key, []), *value}) if key == "sources+" else value
    write_settings(settings, found.file)
    return replace(found, settings=settings)


def _different(trials: list[FrozenTrial]) -> int:
    """The number of distinct trials, apart from the start."""
    return len({str(sorted(trial.params.items())) for trial in trials if trial.params})


def _luck_of_the_best(best: FrozenTrial, tried: int) -> float:
    """The margin that the best of many trials must beat, with Bonferroni's correction."""
    tail = (1 - CONFIDENCE) / 2
    return float(best.user_attrs[LUCK] * ndtri(tail / max(tried, 1)) / ndtri(tail))


def _journal_name(job: Job, track: Track, plan: Plan) -> str:
    """An edit to the user's own code can't be seen, so a search that has any starts afresh."""
    history = job.competition.folds(track).history("validation")
    space = plan.keys, repr(plan.space)
    own = uuid4().hex if job.has_own_code else None
    identity = history.fingerprint, track.spec, job.recipe.key(), space, own, code_fingerprint()
    return f"{plan.alone or 'ensemble'}-{fingerprint(identity)[:12]}.journal"


def _open_study(journal: Path, seed: int, lower_is_better: bool) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    journal.parent.mkdir(parents=True, exist_ok=True)
    # Optuna's own locks outlive a killed search. The system releases this one.
    lock: Any = FileLock(journal.with_suffix(".lock"))
    with lock, journal.open("a+b") as file:
        # A last line that a kill cut short would spoil the next one.
        file.truncate(journal.read_bytes().rfind(b"\n") + 1)
    storage = JournalStorage(JournalFileBackend(str(journal), lock))
    study = optuna.create_study(
        storage=storage,
        study_name="tune",
        direction="minimize" if lower_is_better else "maximize",
        load_if_exists=True,
    )
    # With the first search's seed, a resumed one would repeat its trials.
    study.sampler = optuna.samplers.TPESampler(seed=seed + len(study.trials))
    return study
