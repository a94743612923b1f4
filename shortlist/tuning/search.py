"""An Optuna study that is kept on disk, so that a later search goes on from it."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import optuna
from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from shortlist.cache import Cache
from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError, suggest
from shortlist.competition.fingerprint import fingerprint
from shortlist.ensembles.ensemble import RANKER
from shortlist.models.registry import GENERATORS
from shortlist.pipeline.inner import inner_folds, inner_precisions
from shortlist.pipeline.passes import pass_history
from shortlist.pipeline.recipe import Recipe
from shortlist.pipeline.training import Trainer
from shortlist.provenance import code_fingerprint
from shortlist.settings import Settings, parse_settings
from shortlist.terminal import quietly
from shortlist.tuning.spaces import SPACES

logger = logging.getLogger("shortlist")


@dataclass(frozen=True)
class Tuned:
    settings: Settings  # the starting ones, with the best trial's changes
    best: dict[str, Any]
    start_map: float
    best_map: float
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
        history = pass_history(Trainer(competition, start, cache), track, "validation")
        folds = inner_folds(history, track)
        identity = history.fingerprint, track.spec, start.key(), code_fingerprint()
        journal = folder / f"{model}-{fingerprint(identity)[:12]}.journal"
        study = _open_study(journal, start.seed)
        done, slowest = study.get_trials(states=[TrialState.COMPLETE]), 0.0
        if done:
            logger.info("resuming after %d trials", len(done))
        last = None if trials is None else len(done) + trials
        while not done or (len(done) != last and time.monotonic() + slowest < deadline):
            began, trial = time.monotonic(), study.ask(SPACES[model] if done else None)
            settings = parse_settings(changed(trial.params) | {"blend": {"weights": {RANKER: 1}}})
            trainer = Trainer(competition, replace(start, settings=settings), cache)
            with quietly():
                score = float(inner_precisions(trainer, folds, track).mean())
            done.append(study.tell(trial, score))
            slowest = max(slowest, time.monotonic() - began)
            logger.info("trial %d: %.4f (best %.4f)", len(done), score, study.best_value)
    best = study.best_params
    return Tuned(
        parse_settings(changed(best)), best, done[0].values[0], study.best_value, len(done), journal
    )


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
