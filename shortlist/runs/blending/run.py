"""A blend, from its members' files to a checked run."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.competition.atomic import atomic
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.spec import Split
from shortlist.competition.track import Track
from shortlist.ensembles.ensemble import BLEND
from shortlist.outputs.check import require_acceptable, require_submittable
from shortlist.outputs.file_blend import FileBlend, RowWeights
from shortlist.outputs.registry import output_of
from shortlist.runs.blending.members import read_members
from shortlist.runs.blending.weights import as_shares, search
from shortlist.runs.outdated import validation_for, why_outdated
from shortlist.runs.predictions import Predictions, competition_for, shared_tracks
from shortlist.store.draft import UnfinishedRun, new_run
from shortlist.store.folder import Run
from shortlist.store.frames import write_own_layout
from shortlist.store.record import ModelScore, RunRecord, TrackRecord
from shortlist.store.scores import ScoreWriter, scores_beside, submission_file
from shortlist.submissions.slots import ListRules
from shortlist.submissions.sources import FileOrTable

logger = logging.getLogger("shortlist")

OUTSIDE = "outside"  # what `submit` calls the model of its run


def blend_runs(
    members: list[Predictions],
    competition: Competition,
    *,
    out: Path,
    weights: Sequence[float] | None = None,
    track: str | None = None,
    seed: int = 0,
    note: str = "",
) -> Run:
    """Fuse runs or files into a new run, for each track that they share.

    Without `weights`, each track's are searched on the members' validation predictions.
    """
    names = [member.name for member in members]
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(f"a blend needs two or more different members, not: {' '.join(names)}")
    shares = None if weights is None else as_shares(weights, len(members))
    return make_blend(members, competition, out, shares, track, seed, note)


def make_blend(
    members: list[Predictions],
    competition: Competition,
    out: Path,
    weights: list[float] | None,
    track: str | None,
    seed: int,
    note: str,
) -> Run:
    """`weights` sum to 1, or are to be searched."""
    started, clock = datetime.now(UTC), time.perf_counter()
    names = shared_tracks(members, track)
    competition = competition_for(members, competition)
    with new_run(out) as draft:
        records = {
            name: _TrackBlend(members, competition, competition.track(name), draft).make(
                weights, seed
            )
            for name in names
        }
        record = RunRecord.of(
            competition,
            kind="blend",
            started=started,
            note=note,
            seed=seed,
            settings={"members": [member.name for member in members], "weights": weights},
            members=[member.place for member in members],
            seconds={"total": time.perf_counter() - clock},
            tracks=records,
        )
        draft.keep(competition)
        return draft.finish(record)


@dataclass(frozen=True)
class _TrackBlend:
    members: list[Predictions]
    competition: Competition
    track: Track
    draft: UnfinishedRun

    def make(self, weights: list[float] | None, seed: int) -> TrackRecord:
        """Write the validation predictions and the submission, as far as the members have them."""
        members, name = self.members, self.track.name
        require_submittable(self.competition, self.track)
        validations = [file for member in members if (file := member.validation(name))]
        submissions = [file for member in members if (file := member.submission(name))]
        record = TrackRecord.of(
            self.track,
            model=BLEND if len(members) > 1 else OUTSIDE,
            submission=len(submissions) == len(members),
            repeats=self.competition.folds(self.track).repeats,
        )

        validation = self.competition.folds(self.track).validation()
        if validation:
            validation = validation_for(validations, self.competition, self.track)
        problems = (
            (why_outdated(file, self.competition, validation) for file in validations)
            if validation
            else ()
        )
        if outdated := next(filter(None, problems), None):
            if not record.submission:
                raise InputError(outdated)
            if weights is None:
                raise InputError(f"{outdated} To blend without a score, give --weights.")
            logger.warning("%s gets no score, as %s", name, outdated)
        elif validation and len(validations) == len(members):
            record.scored_on(validation)
            record.tuned = weights is None or any(member.tuned(name) for member in members)
            weights = self._validate(record, validations, validation.truth, weights, seed)
        elif weights is None or not record.submission:
            raise InputError(self._why_no_validation(record.submission))
        else:
            logger.warning("%s gets no score without validation predictions for each file", name)

        shares = {member.name: weight for member, weight in zip(members, weights, strict=True)}
        record.weights["all"] = shares
        leaks = {leak for member in members if shares[member.name] for leak in member.leaks(name)}
        record.leaks = sorted(leaks)
        if record.submission:
            file = self._submit(submissions, weights)
            record.written = write_own_layout(file, self.competition, self.track)
        else:
            logger.warning("%s: not every member has a submission, so the blend has none", name)
        return record

    def _validate(
        self,
        record: TrackRecord,
        files: list[FileOrTable],
        truth: IdLists,
        weights: list[float] | None,
        seed: int,
    ) -> list[float]:
        """Put the members' scores and the blend's in `record`, and return the weights."""
        track = self.track
        blend = self._read(files, "validation", truth.users)

        def score(lists: IdLists) -> Score:
            return output_of(track).score(lists, truth, track.spec.skip_empty)

        if weights is None:
            users = self.competition.folds(track).users_of(truth.users, "validation")
            found = search(blend, truth, users, seed)
            weights, parts = found.weights, found.held_out
        else:
            parts = [(np.arange(len(truth)), weights)]
        blended = score(self._write(self.draft.validation(track.name), blend, parts, "validation"))
        if len(files) > 1:
            for entry, own in zip(self.members, blend.alone(), strict=True):
                alone = score(own)
                record.scores[entry.name] = ModelScore.of(alone.per_user, alone.clusters)
        record.scores[record.model] = ModelScore.of(blended.per_user, blended.clusters)
        record.validation_users = len(blended.users)
        return weights

    def _submit(self, files: list[FileOrTable], weights: list[float]) -> Path:
        users, path = self.track.rows, submission_file(self.draft.path, self.track)
        blend = self._read(files, "test", users)
        self._write(path, blend, [(np.arange(len(users)), weights)], "test")
        del blend  # Checking a large file takes memory of its own.
        require_acceptable(path, self.competition, self.track)
        return path

    def _read(self, files: list[FileOrTable], split: Split, users: pd.Index) -> FileBlend:
        scores = [
            scores_beside(file)
            if isinstance(file, Path) and member.has_scores(self.track.name)
            else None
            for member, file in zip(self.members, files, strict=True)
        ]
        return read_members(files, ListRules(self.competition, self.track, split), users, scores)

    def _write(self, path: Path, blend: FileBlend, weights: RowWeights, split: Split) -> IdLists:
        lists = blend.blended(weights)
        output_of(self.track).write(path, self.track, lists, split)
        if (blocks := blend.kept_scores(weights, lists)) is not None:
            with (
                atomic(scores_beside(path)) as file,
                ScoreWriter(file, blend.users, blend.ids) as writer,
            ):
                for rows, best in blocks:
                    writer.add(rows, best)
        return lists

    def _why_no_validation(self, submittable: bool) -> str:
        name = self.track.name
        lacking = [member.name for member in self.members if member.validation(name) is None]
        problem = (
            f"{name}: there are no validation predictions for {', '.join(lacking)}. "
            "Pair a CSV with its own as SUBMISSION.csv,VALIDATION.csv, "
            "and a table as Outside(test, validation)."
            if lacking
            else f"{name}: this data has no validation labels."
        )
        return f"{problem} To blend without them, give --weights." if submittable else problem
