"""Is one set of validation predictions better than another, and where?"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from shortlist.comparing.segments import segments
from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.competition.metrics.scoring import Score, score_lists
from shortlist.competition.purchases import purchases_before
from shortlist.competition.splits import validation_truth
from shortlist.intervals import interval
from shortlist.runs.entries import Entry
from shortlist.runs.vetting import require_known_ids, require_validation
from shortlist.submissions.read import (
    looks_like_placeholders,
    read_against,
    read_pair,
    warn_if_unrelated,
)
from shortlist.submissions.slots import known_ids

logger = logging.getLogger("shortlist")

# Among fewer users, a bootstrap has too few distinct resamples to be believed.
FEWEST_USERS = 10


@dataclass(frozen=True)
class Difference:
    """Of MAP@k, B less A, with a 95% interval that resamples users in pairs."""

    users: int
    a: float
    b: float
    difference: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class Comparison:
    track: str | None
    k: int
    overall: Difference
    segments: Mapping[str, Difference]
    tuned: list[str]  # of "A" and "B", those whose weights were chosen on these labels


def difference(a: Score, b: Score, seed: int) -> Difference:
    gains = b.per_user - a.per_user
    low, high = interval(gains)
    if not gains.any():
        verdict = "no difference"
    elif len(gains) < FEWEST_USERS:
        verdict = "too few users to tell"
    else:
        verdict = "B is better" if low > 0 else "A is better" if high < 0 else "no clear difference"
    return Difference(len(gains), a.value, b.value, b.value - a.value, low, high, verdict)


def compare_on_track(
    entries: list[Entry], competition: Competition, name: str, k: int | None, seed: int
) -> Comparison:
    track = competition.track(name)
    if (truth := validation_truth(competition, track)) is None:
        raise InputError(f"{name} has no validation labels in this data to compare on.")
    files = [_validation_file(entry, name) for entry in entries]
    ids = known_ids(competition, track)
    a, b = predictions = [read_against(file, truth.users, ids) for file in files]
    k = k or track.spec.k
    scores = []
    for file, lists in zip(files, predictions, strict=True):
        require_validation(file, lists, truth.users, track)
        require_known_ids(file, lists, ids)
        scores.append(_score(file, lists, truth, k, track.spec.skip_empty))
    parts = segments(truth, purchases_before(competition, "validation"), track)
    by_segment = {
        segment: difference(
            score_lists(a, part, AveragePrecision(k)),
            score_lists(b, part, AveragePrecision(k)),
            seed,
        )
        for segment, part in parts.items()
    }
    return Comparison(
        name, k, difference(scores[0], scores[1], seed), by_segment, _tuned(entries, name)
    )


def compare_on_file(
    entries: list[Entry],
    truth_file: Path,
    track: str | None,
    k: int,
    skip_empty: bool,
    seed: int,
    encoding: str | None = None,
) -> Comparison:
    """A truth file alone tells nothing of histories, so there are no segments."""
    scores = []
    for entry in entries:
        file = _validation_file(entry, track or "")
        lists, truth = read_pair(file, truth_file, encoding=encoding)
        require_validation(file, lists, truth.users)
        warn_if_unrelated(file, lists, truth_file, truth)
        scores.append(_score(file, lists, truth, k, skip_empty))
    if looks_like_placeholders(truth):
        logger.warning("every user in %s has the same list, so these are no labels", truth_file)
    return Comparison(
        track, k, difference(scores[0], scores[1], seed), {}, _tuned(entries, track or "")
    )


def _validation_file(entry: Entry, track: str) -> Path:
    if entry.run and entry.file and entry.file.absolute() == entry.run.submission(track):
        raise InputError(
            f"{entry.file} is a submission, and only Kaggle has its labels. "
            f"Give the run, {entry.run.id}, to compare its validation predictions."
        )
    file = entry.validation(track) if entry.run else entry.paired or entry.file
    if file is None:
        raise InputError(f"run {entry.name} has no validation predictions for {track}.")
    return file


def _score(file: Path, lists: IdLists, truth: IdLists, k: int, skip_empty: bool | None) -> Score:
    score = score_lists(lists, truth, AveragePrecision(k), skip_empty)
    if score.missing:
        logger.warning("%s lacks %d validation users, who score 0", file, score.missing)
    return score


def _tuned(entries: list[Entry], track: str) -> list[str]:
    return [side for side, entry in zip("AB", entries, strict=True) if entry.tuned(track)]
