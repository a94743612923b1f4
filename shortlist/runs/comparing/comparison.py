"""Is one set of validation predictions better than another, and where?"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

from shortlist.competition.competition import Competition
from shortlist.competition.errors import InputError
from shortlist.competition.lists import IdLists
from shortlist.competition.metrics.metric import PAIRS, Metric
from shortlist.competition.metrics.registry import METRICS, choose_metric
from shortlist.competition.metrics.scoring import Score
from shortlist.competition.reading.ids import among
from shortlist.competition.track import Track
from shortlist.competition.validation import Validation
from shortlist.outputs.registry import output_for
from shortlist.runs.comparing.columns import By, find_columns
from shortlist.runs.comparing.luck import (
    Difference,
    advice_if_unclear,
    as_one_item,
    difference,
    mean_difference,
    seed_noise_of,
)
from shortlist.runs.comparing.segments import NEW_ITEMS, score_parts, segments
from shortlist.runs.outdated import require_current, validation_for
from shortlist.runs.predictions import Predictions, competition_for, shared_tracks
from shortlist.store.record import TrackRecord
from shortlist.submissions.read import read_predictions
from shortlist.submissions.slots import ListRules
from shortlist.submissions.sources import FileOrTable
from shortlist.submissions.truth import (
    looks_like_placeholders,
    read_with_truth,
    require_users_of,
    warn_if_unrelated,
)

logger = logging.getLogger("shortlist")

# A run or a file, or several that differ only in their seed.
Side: TypeAlias = list[Predictions]
Sides: TypeAlias = tuple[Side, Side]


@dataclass(frozen=True)
class Comparison:
    track: str | None
    metric: str
    metric_label: str  # such as "NDCG@10"
    k: int
    folds: Mapping[str, Difference]  # for two backtests, latest first
    overall: Difference  # for two backtests, the mean over their folds
    segments: Mapping[str, Difference]  # likewise the mean over the folds that have each
    advice: str | None  # how to settle an unclear verdict
    tuned: list[str]  # of "A" and "B", those whose weights were chosen on these labels
    leaks: Mapping[str, list[str]]  # for "A" or "B", the features that give the labels away
    caveats: list[str] = field(default_factory=list)  # of the validation fold


def compare_runs(
    a: Side,
    b: Side,
    competition: Competition,
    *,
    track: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    by: By = None,
) -> list[Comparison]:
    """One comparison for each track that the sides share, by default in the track's metric."""
    sides, everyone = (_checked(a), _checked(b)), [*a, *b]
    names = shared_tracks(everyone, track)
    competition = competition_for(everyone, competition)
    return [
        _compare_track(sides, competition, own, choose_metric(metric, k, own.metric), by)
        for own in map(competition.track, names)
    ]


def compare_on_truth(
    a: Side,
    b: Side,
    truth_file: Path,
    *,
    track: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    skip_empty: bool = False,
    encoding: str | None = None,
) -> Comparison:
    """Against a file of labels. It tells nothing of histories, so there are no segments."""
    sides, everyone, recorded = (_checked(a), _checked(b)), [*a, *b], None
    if runs := [entry.run for entry in everyone if entry.run]:
        track, *others = shared_tracks(everyone, track)
        if others:
            raise InputError("--truth holds one track's labels. Name it with --track.")
        recorded = _recorded_metric(runs[0].track(track), metric)
    chosen = choose_metric(metric, k, recorded)

    def score(entry: Predictions) -> Score:
        file = _validation_file(entry, track or "")
        lists, truth = read_with_truth(
            file, truth_file, encoding=encoding, of_pairs=chosen.output == PAIRS
        )
        require_users_of(truth_file, file, lists, truth.users)
        if entry.run and entry.run.track(track or "").min_candidates:
            truth = truth.reindex(truth.users[among(truth.users, lists.users)])
        warn_if_unrelated(file, lists, truth_file, truth)
        if entry is everyone[0] and looks_like_placeholders(truth):
            logger.warning("every user in %s has the same list, so these are no labels", truth_file)
        return _score(file, output_for(chosen).as_submitted(file, lists), truth, chosen, skip_empty)

    overall = difference([*map(score, a)], [*map(score, b)])
    return _comparison(sides, track, chosen, overall, {}, {})


def _compare_track(
    sides: Sides, competition: Competition, track: Track, metric: Metric, by: By
) -> Comparison:
    names = _shared_folds(sides, track.name)
    folds = [*map(competition.folds(track).require_validation, range(len(names)))]
    if not folds:
        files = [_validation_file(entry, track.name) for side in sides for entry in side]
        folds = [validation_for(files, competition, track)]
    parts = segments(folds, metric, find_columns(by, folds[0]))
    wholes, found = [], {name: list[Difference]() for name in parts}
    for number, fold in enumerate(folds):
        filled = {name: own[number] for name, own in parts.items() if own[number]}
        whole, others = _compare_fold(sides, competition, fold, metric, filled)
        wholes.append(whole)
        for name, other in others.items():
            found[name].append(other)
    overall = mean_difference(wholes, metric.lower_is_better)
    by_segment = {
        name: mean_difference(own, metric.lower_is_better) for name, own in found.items() if own
    }
    by_fold = dict(zip(names, wholes, strict=False))
    result = _comparison(sides, track.name, metric, overall, by_fold, by_segment)
    return replace(result, caveats=folds[0].caveats)


def _compare_fold(
    sides: Sides,
    competition: Competition,
    fold: Validation,
    metric: Metric,
    parts: Mapping[str, IdLists],
) -> tuple[Difference, dict[str, Difference]]:
    """On the whole truth, and on each of its `parts` that has a score."""
    track, truth = fold.track, fold.truth
    rules = None if fold.number else ListRules(competition, track, "validation")
    output = output_for(metric, track)
    pairs = fold.candidates if output.scores_every_pair else None

    def scores(entry: Predictions) -> dict[str | None, Score]:
        """One file is in memory at a time."""
        file = _validation_file(entry, track.name, fold.number or 0)
        require_current(file, competition, fold)
        lists = read_predictions(file, competition, track, "validation", fold=fold.number)
        lists = output.as_submitted(file, lists, rules, pairs)
        whole = _score(file, lists, truth, metric, track.spec.skip_empty)
        by_part = score_parts(lists, parts, metric)
        if NEW_ITEMS in by_part:  # one demand forecast moves them all together
            by_part[NEW_ITEMS] = as_one_item(by_part[NEW_ITEMS])
        return dict([(None, whole), *by_part.items()])

    a, b = ([*map(scores, side)] for side in sides)

    def on(part: str | None) -> Difference:
        return difference([one[part] for one in a], [one[part] for one in b], seed_noise_of(track))

    return on(None), {name: on(name) for name in parts if all(name in one for one in a + b)}


def _comparison(
    sides: Sides,
    track: str | None,
    metric: Metric,
    overall: Difference,
    folds: dict[str, Difference],
    by_segment: dict[str, Difference],
) -> Comparison:
    tuned, leaks = [], {}
    for letter, side in zip("AB", sides, strict=True):
        if any(entry.tuned(track or "") for entry in side):
            tuned.append(letter)
        if features := {name for entry in side for name in entry.leaks(track or "")}:
            leaks[letter] = sorted(features)
    advice = advice_if_unclear(overall, sum(map(len, sides)), len(folds))
    return Comparison(
        track, metric.name, str(metric), metric.k, folds, overall, by_segment, advice, tuned, leaks
    )


def _checked(side: Side) -> Side:
    """A side's spread estimates seed variance, so its runs' seeds must differ."""
    if not side:
        raise InputError("each side of a comparison needs a run or a file.")
    for position, entry in enumerate(side):
        for earlier in side[:position]:
            _require_another_seed(earlier, entry)
    return side


def _require_another_seed(first: Predictions, second: Predictions) -> None:
    if first.name == second.name:
        raise InputError(f"{first.name} is on one side twice. Keep one.")
    if not (first.run and second.run) or "blend" in (first.run.record.kind, second.run.record.kind):
        return
    pair = f"runs {first.name} and {second.name} are on the same side"
    if first.run.record.seed == second.run.record.seed:
        raise InputError(f"{pair} and have the same seed. Give each of them another --seed.")
    if first.run.record.settings != second.run.record.settings:
        logger.warning("%s but differ in more than their seed", pair)


def _shared_folds(sides: Sides, track: str) -> list[str]:
    """The names of the folds that every run has, or none unless they are all backtests."""
    backtests = [
        [fold.name for fold in entry.run.track(track).folds] if entry.run and not entry.file else []
        for side in sides
        for entry in side
    ]
    shared = min(backtests, key=len)
    if max(map(len, backtests)) > max(len(shared), 1):
        logger.warning("%s: only the folds that every run has are compared", track)
    return shared if len(shared) > 1 else []


def _recorded_metric(record: TrackRecord, asked: str | None) -> Metric:
    if asked is None and record.metric not in METRICS:
        raise InputError(f"the run's metric, {record.metric}, isn't built in. Give --metric.")
    return METRICS.get(record.metric, METRICS["map"])(record.k, record.targets)


def _validation_file(entry: Predictions, track: str, fold: int = 0) -> FileOrTable:
    file = entry.paired or entry.file or entry.validation(track, fold)
    if file is None:
        raise InputError(f"run {entry.name} has no validation predictions for {track}.")
    return file


def _score(
    file: FileOrTable, lists: IdLists, truth: IdLists, metric: Metric, skip_empty: bool | None
) -> Score:
    score = output_for(metric).score(lists, truth, skip_empty)
    if score.missing:
        logger.warning("%s lacks %d validation users, who score 0", file, score.missing)
    return score
