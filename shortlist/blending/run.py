"""A blend, from its members' files to a checked run."""

import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from shortlist.blending.panel import Panel
from shortlist.blending.weights import search
from shortlist.competition.arrays import Ints
from shortlist.competition.competition import Competition, Track
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.scoring import score_lists
from shortlist.competition.splits import validation_truth
from shortlist.ensembles.ensemble import BLEND
from shortlist.runs.entries import Entry, shared_competition, shared_tracks
from shortlist.runs.folder import Run, new_run
from shortlist.runs.record import ModelScore, RunRecord, TrackRecord
from shortlist.submissions.check import require_acceptable
from shortlist.submissions.write import open_submission

logger = logging.getLogger("shortlist")

BLOCK_SLOTS = 1_000_000


def blend_entries(
    members: Sequence[Entry],
    weights: list[float] | None,
    *,
    out: Path,
    track: str | None,
    data: Path | None,
    competition_file: str | None,
    encoding: str | None = None,
    seed: int,
    note: str,
) -> Run:
    """Without `weights`, each track's are searched on the members' validation predictions."""
    started, clock = datetime.now(UTC), time.perf_counter()
    names = [member.name for member in members]
    if len(members) < 2 or len(set(names)) < len(names):
        raise InputError(f"a blend needs two or more different members, not: {' '.join(names)}")
    tracks = shared_tracks(members, track)
    competition = shared_competition(members, data, competition_file, encoding)

    with new_run(out) as draft:
        records = {
            name: _blend_track(draft.path, members, weights, competition, name, seed)
            for name in tracks
        }
        record = RunRecord.of(
            competition,
            kind="blend",
            started=started,
            note=note,
            seed=seed,
            settings={"members": names, "weights": weights},
            seconds={"total": time.perf_counter() - clock},
            tracks=records,
        )
        return draft.finish(record)


def _blend_track(
    folder: Path,
    members: Sequence[Entry],
    weights: list[float] | None,
    competition: Competition,
    name: str,
    seed: int,
) -> TrackRecord:
    logger.info("blending %s", name)
    track = competition.track(name)
    truth = validation_truth(competition, track)
    validations = [file for member in members if (file := member.validation(name))]
    submissions = [file for member in members if (file := member.submission(name))]
    record = TrackRecord(
        k=track.spec.k,
        metric=track.metric.name,
        kaggle=track.spec.kaggle,
        model=BLEND,
        submission=len(submissions) == len(members),
    )

    if truth is not None and len(validations) == len(members):
        panel = Panel.read(validations, competition, track, "validation", truth.users)
        record.tuned = weights is None or any(member.tuned(name) for member in members)
        if weights is None:
            found = search(panel, truth, track.metric, seed)
            weights, parts = found.weights, found.held_out
        else:
            parts = [(np.arange(len(truth)), weights)]
        top = _write(folder / "validation" / f"{name}.csv", track, panel, parts)
        names = [member.name for member in members]
        for model, lists in zip([*names, BLEND], [*panel.tops, top], strict=True):
            predicted = IdLists.from_top(panel.users, lists, panel.ids)
            score = score_lists(predicted, truth, track.metric, track.spec.skip_empty)
            record.scores[model] = ModelScore.of(score.per_user)
        record.validation_users = len(score.users)
    elif weights is None or not record.submission:
        raise InputError(_no_validation(members, name, record.submission))
    else:
        logger.warning(
            "%s: not every member has validation predictions, so there is no score", name
        )

    record.weights["all"] = {m.name: weight for m, weight in zip(members, weights, strict=True)}
    if record.submission:
        file = folder / f"{name}.csv"
        panel = Panel.read(submissions, competition, track, "test", track.users)
        _write(file, track, panel, [(np.arange(len(track.users)), weights)])
        require_acceptable(file, competition, track)
    else:
        logger.warning("%s: not every member has a submission, so the blend has none", name)
    return record


def _write(
    file: Path, track: Track, panel: Panel, parts: Sequence[tuple[Ints, list[float]]]
) -> Ints:
    """(users, k) Each part's rows are fused with its own weights."""
    step = BLOCK_SLOTS // (panel.k * len(panel.tops)) + 1
    top = np.empty_like(panel.tops[0])
    for rows, weights in parts:
        for block in np.split(rows, range(step, len(rows), step)):
            top[block] = panel.fused(block, weights)
    with open_submission(file, track.header, panel.ids) as writer:
        for start in range(0, len(top), step):
            writer.write(panel.users[start : start + step], top[start : start + step])
    return top


def _no_validation(members: Sequence[Entry], track: str, submittable: bool) -> str:
    lacking = [member.name for member in members if member.validation(track) is None]
    problem = (
        f"{track}: there are no validation predictions for {', '.join(lacking)}. "
        "Pair a CSV with its own as SUBMISSION.csv,VALIDATION.csv."
        if lacking
        else f"{track}: this data has no validation labels."
    )
    return problem + " To blend without them, give --weights." * submittable
