"""An Optuna study that is kept on disk, so that a later search goes on from it."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import optuna
from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from shortlist.cache import Cache
from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.fingerprint import fingerprint
from shortlist.competition.splits import history_before
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.evaluation import evaluate
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.stored import StoredStages
from shortlist.provenance import code_fingerprint
from shortlist.settings import Settings, parse_settings
from shortlist.terminal import quietly
from shortlist.tuning.spaces import SPACES

INNER_FOLDS = 1, 2
MOST_ROWS = 5000  # of each fold

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Tuned:
    settings: Settings  # the starting ones, with the best trial's changes
    best: dict[str, Any]
    start_score: float
    best_score: float
    trials: int  # earlier searches' included
    journal: Path


def search(
    competition: Competition,
    track: Track,
    model: str,
    start: Recipe,
    folder: Path,
    seconds: float,
    trials: int | None = None,
) -> Tuned:
    """The first trial is `start` itself. No later one begins unless it should end in time."""
    if model not in SPACES:
        raise InputError(f"there is no model {model!r} to tune. {suggest(model, SPACES)}")
    deadline = time.monotonic() + seconds
    start = replace(start, model=model if model in GENERATORS else None)

    def changed(values: dict[str, Any]) -> dict[str, Any]:
        settings = start.settings.as_dict()
        return settings | {model: settings[model] | values}

    # Most trials' stages are never wanted again, so they stay out of the real cache.
    with TemporaryDirectory() as scratch:
        cache = Cache(Path(scratch))
        history = history_before(competition, "validation", track)
        identity = history.fingerprint, track.spec, start.key(), code_fingerprint()
        journal = folder / f"{model}-{fingerprint(identity)[:12]}.journal"
        study = _open_study(journal, start.seed)
        done, slowest = study.get_trials(states=[TrialState.COMPLETE]), 0.0
        if done:
            logger.info("resuming after %d trials", len(done))
        last = None if trials is None else len(done) + trials
        while not done or (len(done) != last and time.monotonic() + slowest < deadline):
            began, trial = time.monotonic(), study.ask(SPACES[model] if done else None)
            settings = parse_settings(changed(trial.params))
            with quietly():
                score = inner_score(
                    StoredStages(competition, replace(start, settings=settings), cache), track
                )
            done.append(study.tell(trial, score))
            slowest = max(slowest, time.monotonic() - began)
            logger.info("trial %d: %.4f (best %.4f)", len(done), score, study.best_value)
    best = study.best_params
    return Tuned(
        parse_settings(changed(best)), best, done[0].values[0], study.best_value, len(done), journal
    )


def inner_score(stages: StoredStages, track: Track) -> float:
    """The recipe's score on the folds before the validation fold, which plays no part."""
    folds = [evaluate(stages, [track], fold, most_rows=MOST_ROWS) for fold in INNER_FOLDS]
    if not (values := [f[track.name].per_user[stages.recipe.final] for f in folds if f]):
        raise InputError(
            f"the log holds no inner fold with {track.name}'s users. "
            "It is too short to cut one before the validation fold."
        )
    return float(np.concatenate(values).mean())


def _open_study(journal: Path, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    journal.parent.mkdir(parents=True, exist_ok=True)
    # Optuna's own locks outlive a killed search. The system releases this one.
    lock: Any = FileLock(journal.with_suffix(".lock"))
    with lock, journal.open("a+b") as file:
        # A last line that a kill cut short would spoil the next one.
        file.truncate(journal.read_bytes().rfind(b"\n") + 1)
    storage = JournalStorage(JournalFileBackend(str(journal), lock))
    study = optuna.create_study(
        storage=storage, study_name="tune", direction="maximize", load_if_exists=True
    )
    # With the first search's seed, a resumed one would repeat its trials.
    study.sampler = optuna.samplers.TPESampler(seed=seed + len(study.trials))
    return study
